"""Breaks text into lines for SVG, which does not wrap by itself."""

import unicodedata
from collections.abc import Iterator

# In ems, no less than in Arial or Helvetica. Other scripts get room for any font that stands in.
WIDTHS = {
    **dict.fromkeys(map(chr, range(32, 127)), 0.6),
    **dict.fromkeys("abcdeghknopqsuvxyz0123456789", 0.56),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZ&w", 0.78),
    **dict.fromkeys(" ijlft.,:;!'|/I[]", 0.28),
    **dict.fromkeys("r()-", 0.34),
    **dict.fromkeys("mMW%@", 1.02),
}


def width_of(text: str) -> float:
    return sum(WIDTHS.get(letter) or _foreign_width(letter) for letter in text)


def _foreign_width(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0
    if plain := WIDTHS.get(unicodedata.normalize("NFD", letter)[0]):
        return plain
    return 0.75 if letter.islower() else 1.25


def wrap(text: str, ems: float, ending: str = "") -> list[str]:
    """`ending` stays in one piece. What cannot be printed goes, since XML forbids some of it."""
    words = ("".join(filter(str.isprintable, word)) for word in text.split())
    lines: list[str] = []
    for piece in filter(None, [*(piece for word in words for piece in _pieces(word, ems)), ending]):
        if lines and width_of(joined := f"{lines[-1]} {piece}") <= ems:
            lines[-1] = joined
        else:
            lines.append(piece)
    return lines


def _pieces(word: str, ems: float) -> Iterator[str]:
    piece = ""
    for letter in word:
        if width_of(piece + letter) > ems:
            yield piece
            piece = ""
        piece += letter
    yield piece
