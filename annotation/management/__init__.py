"""What concerns a whole project: its overview, archives, audit log, erasure, deletion and the demo."""
