"""A fictional project to try things on."""
