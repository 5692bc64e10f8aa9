"""Where the line of relevant records against screened ones falls in its SVG."""

from collections.abc import Sequence
from itertools import accumulate

WIDTH, HEIGHT = 600, 160


def recall_line(relevant: Sequence[bool], records: int) -> str:
    """One point for each unit of width at most, and the last."""
    found = [0, *accumulate(map(int, relevant))]
    places = [*range(0, len(relevant), records // WIDTH + 1), len(relevant)]
    top = max(found[-1], 1)
    return " ".join(f"{WIDTH * at / records:.1f},{HEIGHT * (1 - found[at] / top):.1f}" for at in places)
