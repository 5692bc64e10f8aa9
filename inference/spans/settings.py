"""The names of the span methods, for the command line."""

from inference.spans.registry import method_names

METHODS = method_names()
