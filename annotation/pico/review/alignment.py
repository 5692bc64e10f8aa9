"""Finds a span of one document in a merged copy, whose text may differ a little."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cached_property, lru_cache

import regex

WORD = regex.compile(r"\w+")
# How many words on each side tell one occurrence of a phrase from another.
CONTEXT = 20
# A word with more is looked up with its neighbours.
FEW_PLACES = 20


class WordIndex:
    """A text's words and where each occurs, ignoring case, spacing and punctuation."""

    def __init__(self, text: str) -> None:
        found = list(WORD.finditer(text))
        self.words = [word[0].casefold() for word in found]
        self.starts, self.ends = [word.start() for word in found], [word.end() for word in found]
        self.places: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(self.words):
            self.places[word].append(place)

    @cached_property
    def by_context(self) -> dict[tuple[str, ...], list[int]]:
        """Each word's places, by the words on both sides of it."""
        places = defaultdict(list)
        for place in range(len(self.words)):
            places[self.context(place)].append(place)
        return places

    def find(self, source: "WordIndex", first: int, count: int) -> int | None:
        """Where some of another text's words are in this one. Of several places, the most alike."""
        phrase = source.words[first : first + count]
        places = self.places.get(phrase[0], [])
        if len(places) > FEW_PLACES:
            # No place can share more neighbours than all of them, so the nearest such one wins.
            alike = self.by_context.get(source.context(first), [])
            middle, whole = bisect_left(alike, first), source.words[first : first + count + CONTEXT]
            nearest = min(
                alike[max(0, middle - 1) : middle + 1], key=lambda at: abs(at - first), default=None
            )
            is_inside = first >= CONTEXT and len(whole) == count + CONTEXT
            if nearest is not None and is_inside and self.words[nearest : nearest + len(whole)] == whole:
                return nearest
        found = [at for at in places if self.words[at : at + count] == phrase]

        def likeness(at: int) -> tuple[int, int]:
            before = _shared(source.before(first), self.before(at))
            return before + _shared(source.after(first + count), self.after(at + count)), -abs(at - first)

        return max(found, key=likeness, default=None)

    def context(self, place: int) -> tuple[str, ...]:
        return tuple(self.words[max(0, place - CONTEXT) : place + CONTEXT + 1])

    def before(self, place: int) -> list[str]:
        return self.words[max(0, place - CONTEXT) : place][::-1]

    def after(self, place: int) -> list[str]:
        return self.words[place : place + CONTEXT]


def place_in(text: str, source: str, start: int, end: int) -> tuple[int, int] | None:
    """The offsets in `text` of `source[start:end]`, if it has those words. No two spans get one place."""
    if text == source:
        return start, end
    here, there = _words(text), _words(source)
    first = bisect_right(there.ends, start)
    count = bisect_left(there.starts, end) - first
    at = here.find(there, first, count) if count > 0 else None
    if at is None or there.find(here, at, count) != first:
        return None
    left, right = here.starts[at], here.ends[at + count - 1]
    # Such as the brackets of "(n = 20)".
    opening, closing = source[start : there.starts[first]], source[there.ends[first + count - 1] : end]
    return (
        left - len(opening) * text.endswith(opening, 0, left),
        right + len(closing) * text.startswith(closing, right),
    )


_words = lru_cache(32)(WordIndex)


def _shared(one: list[str], other: list[str]) -> int:
    """How many words they begin with in common."""
    pairs = list(zip(one, other, strict=False))
    return next((count for count, (own, theirs) in enumerate(pairs) if own != theirs), len(pairs))
