"""Writes exports: CSV, JSON Lines, RIS and Excel."""
