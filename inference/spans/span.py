from dataclasses import dataclass


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    # One pass: the mean probability of its words. Masked: the fall in the positive logit.
    score: float
