"""Imports, and the documents and sentences that they bring."""
