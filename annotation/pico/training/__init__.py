"""Model versions: making them, and running them over a project."""
