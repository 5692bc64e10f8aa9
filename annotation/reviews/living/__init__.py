"""Keeping reviews up to date from PubMed."""
