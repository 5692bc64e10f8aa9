"""What spans mean: vocabularies, and the links to them."""
