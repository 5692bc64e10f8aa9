"""Span review: the spans that models suggest, and what reviewers decide about them."""
