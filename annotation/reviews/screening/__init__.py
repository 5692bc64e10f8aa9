"""Deciding which records belong in a review."""
