"""Words, the unit in which spans are measured."""

from collections.abc import Sequence

import regex

# "double-blind", "2.5%", "1,200" and "Crohn's" are one word each. So is any other whole character as a
# reader sees it, so that no span parts an emoji or a letter from its accent.
WORD = regex.compile(r"\w+(?:[-'’.]\w+|(?<=\d),\d{3}\b)*%?|(?!\s)\X")


def word_offsets(text: str) -> list[tuple[int, int]]:
    """The half-open code point offsets of each word and punctuation mark."""
    return [match.span() for match in WORD.finditer(text)]


def touched_words(words: Sequence[tuple[int, int]], spans: Sequence[tuple[int, int]]) -> list[int]:
    """The numbers of the words that overlap any of the spans."""
    return [
        n
        for n, (start, end) in enumerate(words)
        if any(left < end and start < right for left, right in spans)
    ]


def touched_runs(words: Sequence[tuple[int, int]], spans: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The half-open range of words that each span touches, for the spans that touch any."""
    runs = (touched_words(words, [span]) for span in spans)
    return [(run[0], run[-1] + 1) for run in runs if run]
