"""What an operator needs: probes and metrics, the doctor, and plain words for an outage or a full disk."""
