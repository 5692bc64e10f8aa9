"""A project's citations: importing them, merging duplicates, linking studies, and what hangs on them."""
