"""The files that a team can export: one module for each export, and the `registry` that lists them."""
