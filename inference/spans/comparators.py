"""Keeps comparators out of the interventions, wherever the two are told apart.

To a model, a comparator is an intervention as well, so a project with no comparator element finds its
placebos there. Where there is one, its spans take the place of those interventions.
"""

import re
from collections.abc import Iterable

INTERVENTION, COMPARATOR = "intervention", "comparator"
NAMES_ANOTHER = re.compile(r"[,;]|\b(?:and|or|versus|vs|plus|compared|than)\b", re.IGNORECASE)


def is_only_a_comparator(text: str, span: tuple[int, int], comparators: Iterable[tuple[int, int]]) -> bool:
    """Whether an intervention overlaps a comparator and, unlike "aspirin or placebo", names nothing else."""
    start, end = span
    return any(
        not NAMES_ANOTHER.search(text, start, left) and not NAMES_ANOTHER.search(text, right, end)
        for left, right in comparators
        if left < end and start < right
    )
