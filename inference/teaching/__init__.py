"""Teaching a new element: first guesses, what to ask a person next, and how good the model has become.

The model itself is `spans.taught`. Only `guessing` imports torch.
"""
