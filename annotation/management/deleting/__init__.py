"""Deleting an element or a whole project."""
