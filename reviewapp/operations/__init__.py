"""What an operator sees: probes, metrics, logs and the doctor."""
