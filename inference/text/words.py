"""Words, the unit in which spans are measured."""

import regex

# "double-blind", "2.5%", "1,200" and "Crohn's" are one word each. So is any other whole character as a
# reader sees it, so that no span parts an emoji or a letter from its accent.
WORD = regex.compile(r"\w+(?:[-'’.]\w+|(?<=\d),\d{3}\b)*%?|(?!\s)\X")


def word_offsets(text: str) -> list[tuple[int, int]]:
    """The half-open code point offsets of each word and punctuation mark."""
    return [match.span() for match in WORD.finditer(text)]
