"""Finding, merging and separating copies of one publication."""
