"""The evidence table, and the files that a team leaves with."""
