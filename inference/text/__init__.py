"""Plain text as sentences and words, and how alike two sentences are."""
