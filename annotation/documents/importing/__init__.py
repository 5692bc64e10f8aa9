"""Importing a file of citations or votes, from its upload and preview to its report, and undoing that."""
