"""The forward-backward algorithm (Rabiner 1989) for a chain of hidden yes/no answers.

Each sentence brings three probabilities of a yes: given a no before it, given a yes before it, and
given its own votes alone. The first two must lie strictly between 0 and 1, and the chain starts from
a no. Only probabilities of one sentence are ever kept, so no length of chain can underflow.
"""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from inference.aggregation.dawid_skene import Floats, Indices

Chance = TypeVar("Chance", float, Floats)


def smooth(sentences: Iterable[tuple[float, float, float]]) -> list[float]:
    """One chain's probabilities of yes. In plain floats, which beat numpy on a dozen sentences."""
    steps, so_far = [], 0.0
    for after_no, after_yes, own in sentences:
        expected, so_far = _forward(so_far, after_no, after_yes, own)
        steps.append((so_far, after_yes, expected))
    beliefs = [so_far for so_far, _, _ in steps]
    for index in range(len(steps) - 1, 0, -1):
        _, after_yes, expected = steps[index]
        both, this_only = _backward(beliefs[index - 1], after_yes, expected, beliefs[index])
        beliefs[index - 1] = min(both + this_only, 1.0)
    return beliefs


class Chains:
    """Many chains laid end to end, and smoothed together one position at a time, without padding."""

    def __init__(self, lengths: Sequence[int]) -> None:
        sizes = np.array(lengths, dtype=np.int64)
        position = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        self._first, *self._later = np.split(
            np.argsort(position, kind="stable"), np.bincount(position).cumsum()[:-1]
        )

    def smooth(self, after_no: Floats, after_yes: Floats, own: Floats) -> tuple[Floats, Floats, Floats]:
        """For each sentence, the probability of a yes: here, on the sentence before, and on both."""
        expected, belief, before, both = np.zeros((4, len(own)))
        at: Indices = self._first
        _, belief[at] = _forward(before[at], after_no[at], after_yes[at], own[at])
        for at in self._later:
            expected[at], belief[at] = _forward(belief[at - 1], after_no[at], after_yes[at], own[at])
        for at in reversed(self._later):
            both[at], before_only = _backward(belief[at - 1], after_yes[at], expected[at], belief[at])
            belief[at - 1] = before[at] = both[at] + before_only
        return belief, before, both


def _forward(before: Chance, after_no: Chance, after_yes: Chance, own: Chance) -> tuple[Chance, Chance]:
    """The probability of a yes from the sentences before, and then with this one's votes too."""
    expected = after_no + before * (after_yes - after_no)
    yes = expected * own
    return expected, yes / (yes + (1 - expected) * (1 - own))


def _backward(before: Chance, after_yes: Chance, expected: Chance, belief: Chance) -> tuple[Chance, Chance]:
    """Given every vote, the probability that a yes on the sentence before leads to a yes, and to a no."""
    return before * after_yes * belief / expected, before * (1 - after_yes) * (1 - belief) / (1 - expected)
