"""From the ids that rows have in an archive to those that they get here."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby


class IdMap:
    """Held as runs that are consecutive on both sides, so millions of rows take little memory."""

    def __init__(self) -> None:
        self._firsts, self._lasts, self._shifts = array("q"), array("q"), array("q")

    def add(self, old: int, new: int) -> None:
        if type(old) is not int or old <= (self._lasts[-1] if self._lasts else 0):
            raise ValueError("the ids do not rise")
        if self._lasts and old == self._lasts[-1] + 1 and new - old == self._shifts[-1]:
            self._lasts[-1] = old
        else:
            self._firsts.append(old)
            self._lasts.append(old)
            self._shifts.append(new - old)

    def get(self, old: int) -> int | None:
        run = bisect_right(self._firsts, old) - 1
        return old + self._shifts[run] if run >= 0 and old <= self._lasts[run] else None

    def require(self, old: object) -> int:
        if type(old) is not int or (new := self.get(old)) is None:
            raise ValueError("it points at a row that the archive lacks")
        return new

    def newest_up_to(self, old: int) -> int:
        """The new id of the last row at or before `old`, or 0."""
        run = bisect_right(self._firsts, old) - 1
        return min(old, self._lasts[run]) + self._shifts[run] if run >= 0 else 0


def runs_of(ids: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each stretch of consecutive ids."""
    for _, stretch in groupby(enumerate(ids), key=lambda pair: pair[1] - pair[0]):
        run = list(stretch)
        yield run[0][1], run[-1][1]
