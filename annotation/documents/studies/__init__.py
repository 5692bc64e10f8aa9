"""Linking the reports of one trial."""
