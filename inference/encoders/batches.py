"""Groups sequences of similar length, since padding would otherwise double the work.

Both functions give the sequences' numbers, so that callers can keep anything they like beside them.
"""

import random
from collections.abc import Iterator, Sequence, Sized

BATCHES_SORTED_TOGETHER = 50


def shuffled_batches(sequences: Sequence[Sized], size: int, shuffler: random.Random) -> list[list[int]]:
    shuffled = shuffler.sample(range(len(sequences)), len(sequences))
    pool = size * BATCHES_SORTED_TOGETHER
    batches = []
    for start in range(0, len(shuffled), pool):
        ordered = sorted(shuffled[start : start + pool], key=lambda number: len(sequences[number]))
        batches += [ordered[first : first + size] for first in range(0, len(ordered), size)]
    shuffler.shuffle(batches)
    return batches


def passes(
    sequences: Sequence[Sized], max_pieces: int, among: Sequence[int] | None = None
) -> Iterator[list[int]]:
    """Groups that fit in `max_pieces` once padded, so that a long sentence cannot exhaust the memory."""
    numbers = range(len(sequences)) if among is None else among
    remaining = sorted(numbers, key=lambda number: len(sequences[number]))
    while remaining:
        count = max(1, max_pieces // len(sequences[remaining[-1]]))
        yield remaining[-count:]
        del remaining[-count:]
