"""Finding studies by their concepts and words."""
