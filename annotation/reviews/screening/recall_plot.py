"""The plot of relevant records against screened ones."""

from collections.abc import Sequence
from itertools import accumulate

from reviewapp.plots import WIDTH, polyline


def recall_line(relevant: Sequence[bool], records: int) -> str:
    """One point for each unit of width at most, and the last."""
    found = [0, *accumulate(map(int, relevant))]
    places = [*range(0, len(relevant), records // WIDTH + 1), len(relevant)]
    return polyline(((at, found[at]) for at in places), records, max(found[-1], 1))
