"""Documents and their sentences, and the registry of what other apps attach to them."""
