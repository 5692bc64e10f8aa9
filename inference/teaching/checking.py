"""How good a model is, from a small random sample of abstracts that a person has marked in full.

Words are counted, and the intervals come from a Bayesian bootstrap over abstracts (Rubin 1981), since the
words of one abstract are right or wrong together.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inference.spans.evaluation import Ranges, word_pairs

# With fewer, it is too early to tell.
LEAST_ABSTRACTS, LEAST_WITH_SPANS = 10, 5
DRAWS = 2000
# The share of draws that an interval holds, and that must agree before one model is called better.
CONFIDENCE = 0.9
SURE = 0.95
# Half of an imagined abstract of each kind keeps a faultless small sample from looking certain.
IMAGINED = 0.5


class Counts(NamedTuple):
    """One abstract's words that were rightly highlighted, wrongly highlighted, and missed."""

    right: int
    wrong: int
    missed: int

    @classmethod
    def of(cls, text: str, found: Ranges, true: Ranges) -> Self:
        pairs = list(word_pairs(text, found, true))
        return cls(*map(pairs.count, [(True, True), (True, False), (False, True)]))


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Accuracy(NamedTuple):
    # None if it highlighted nothing.
    precision: Estimate | None
    recall: Estimate
    f1: Estimate


def is_enough(true: Sequence[Ranges]) -> bool:
    """Whether a sample with these spans can tell anything."""
    return len(true) >= LEAST_ABSTRACTS and sum(map(bool, true)) >= LEAST_WITH_SPANS


def accuracy(sample: Sequence[Counts]) -> Accuracy:
    """Precision, recall and F1 with their intervals. The sample must have some true spans."""
    found, drawn = _measures(np.sum(sample, 0)), _measures(_drawn(sample))
    lows, highs = np.quantile(drawn, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=1)
    precision, recall, f1 = (
        Estimate(*(round(float(one), 3) for one in (value, min(low, value), max(high, value))))
        for value, low, high in zip(found, lows, highs, strict=True)
    )
    return Accuracy(precision if any(one.right + one.wrong for one in sample) else None, recall, f1)


def compare(new: Sequence[Counts], old: Sequence[Counts]) -> str:
    """Whether the new model's F1 on the same abstracts is "better" or "worse", or else "unclear"."""
    gain = _measures(_drawn(new))[2] - _measures(_drawn(old, imagined_seed=2))[2]
    return "better" if (gain > 0).mean() >= SURE else "worse" if (gain < 0).mean() >= SURE else "unclear"


def _drawn(sample: Sequence[Counts], imagined_seed: int = 1) -> NDArray[np.float64]:
    """Totals that the whole project might have.

    Two models' real abstracts get the same weights, so that they pair up. Their imagined ones must not, or a
    gain on a single abstract would look certain.
    """
    sizes = np.array([one.right + one.missed for one in sample])
    # Weighted by size, since a few long spans decide most of the count.
    typical = (sizes**2).sum() / sizes.sum()
    real = np.random.default_rng(0).gamma(1, size=(DRAWS, len(sample))) @ np.array(sample)
    return (real + typical * np.random.default_rng(imagined_seed).gamma(IMAGINED, size=(DRAWS, 3))).T


def _measures(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    right, wrong, missed = totals
    shares = [(right, right + wrong), (right, right + missed), (2 * right, 2 * right + wrong + missed)]
    return np.array([part / np.maximum(whole, 1e-9) for part, whole in shares])
