"""Reads and writes users' files: citations, tables and vocabularies. It needs no Django."""
