"""The evidence table, and the files that a team can export."""
