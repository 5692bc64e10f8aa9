"""Reads CSV, TSV and Excel, and the tables of votes, known answers and decisions that come in them."""
