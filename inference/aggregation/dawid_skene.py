"""Dawid and Skene's (1979) model of unreliable observers, for yes/no answers.

Each item has a hidden answer. Each worker has a sensitivity (how often they say yes to a true yes)
and a specificity. Expectation-maximisation estimates both from the votes alone.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# Every worker starts with these imagined answers for each class, so that a few votes cannot
# make anyone look perfect, and a newcomer counts as better than chance.
IMAGINED_RIGHT = 2.0
IMAGINED_WRONG = 1.0
MAX_ROUNDS = 200
TOLERANCE = 1e-6


def probability_of_yes(items: Indices, workers: Indices, answers: Floats) -> Floats:
    """Each item's probability of yes, from arrays with an entry for each vote.

    Items and workers are numbered from 0 without gaps.
    """
    belief = np.bincount(items, answers) / np.bincount(items)
    for _ in range(MAX_ROUNDS):
        prevalence = (belief.sum() + 1) / (len(belief) + 2)
        sensitivity = _accuracy(workers, belief[items], answers)
        specificity = _accuracy(workers, 1 - belief[items], 1 - answers)
        evidence = np.where(
            answers == 1,
            np.log(sensitivity / (1 - specificity))[workers],
            np.log((1 - sensitivity) / specificity)[workers],
        )
        log_odds = np.log(prevalence / (1 - prevalence)) + np.bincount(items, evidence)
        previous, belief = belief, (1 + np.tanh(log_odds / 2)) / 2
        if np.abs(belief - previous).max() < TOLERANCE:
            break
    return belief


def _accuracy(workers: Indices, in_class: Floats, said_class: Floats) -> Floats:
    right = np.bincount(workers, in_class * said_class) + IMAGINED_RIGHT
    return right / (np.bincount(workers, in_class) + IMAGINED_RIGHT + IMAGINED_WRONG)
