"""Agreement beyond chance: Krippendorff's nominal alpha (2011), and Cohen's kappa (1960)."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


def alpha(units: Iterable[Sequence[Hashable]]) -> float | None:
    """Krippendorff's alpha: 1 is perfect agreement and 0 is chance. Each unit lists the values that it got.

    None where no disagreement was possible: no unit has two values, or all those values are the same.
    """
    overall: Counter[Hashable] = Counter()
    observed = 0.0
    for unit in units:
        if len(unit) > 1:  # A lone value has nothing to agree with.
            overall.update(unit)
            observed += _unlike_pairs(Counter(unit)) / (len(unit) - 1)
    if len(overall) < 2:
        return None
    expected = _unlike_pairs(overall) / (overall.total() - 1)
    return 1 - observed / expected


def kappa(both: int, first: int, second: int, neither: int) -> float | None:
    """Cohen's kappa, from how often each alone, both or neither said yes. None if they had to agree."""
    by_chance = (both + first) * (first + neither) + (both + second) * (second + neither)
    return 2 * (both * neither - first * second) / by_chance if by_chance else None


def _unlike_pairs(counts: Counter[Hashable]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
