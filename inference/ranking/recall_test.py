"""Callaghan and Müller-Hansen's stopping test for ranked screening (Systematic Reviews 9:273, 2020).

Suppose that enough relevant records remain for recall to be under its target. A random draw from the
unscreened would then seldom find as few as the latest stretch of screening did, and a ranking that is no
worse than random more seldom still.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import hypergeom

from inference.ranking.settings import RECALL_TARGET_PERCENT


def p_value(relevant: Sequence[bool], unscreened: int, found_before: int = 0) -> float:
    """The chance of so few finds if recall were under its target: the lowest of all stretches that end now.

    `relevant` is in the order of screening. `found_before` counts the relevant records found in other ways.
    """
    latest_first = np.array(relevant[::-1], bool)
    found = found_before + int(latest_first.sum())
    fewest_missed = 100 * found // RECALL_TARGET_PERCENT + 1 - found
    if fewest_missed > unscreened:
        return 0.0
    if not found or not len(latest_first):
        return 1.0
    # Of the stretches with the same number of finds, the longest is the most telling.
    lengths = np.append(np.flatnonzero(latest_first), len(latest_first))
    finds = np.arange(len(lengths))
    return float(hypergeom.cdf(finds, unscreened + lengths, fewest_missed + finds, lengths).min())
