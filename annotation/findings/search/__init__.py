"""Finds records by their concepts and words.

`query` reads a search and resolves its terms, `results` finds the records, and `facets` counts their concepts
for the facets and the evidence map. `free_text` is the full-text index.
"""
