"""The model's spans, and reviewers' decisions on them."""
