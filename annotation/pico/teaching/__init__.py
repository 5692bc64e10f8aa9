"""The Teach page: one element, from its wording to live highlights."""
