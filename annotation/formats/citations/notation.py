"""Powers, indices, fractions and roots as plain text in which every number keeps its meaning."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple


class Place(Enum):
    LINE = auto()
    RAISED = auto()
    LOWERED = auto()
    # A fraction or a root, which must not touch its neighbours.
    APART = auto()


class Piece(NamedTuple):
    text: str
    place: Place = Place.LINE


SCRIPTS = {
    Place.RAISED: ("^", str.maketrans("0123456789+-−–‐‑", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁻⁻")),
    Place.LOWERED: ("_", str.maketrans("0123456789+-−–‐‑", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₋₋")),
}
HAS_OWN_CHARACTERS = re.compile(r"[-+−–‐‑]? ?[0-9]+[-+−–‐‑]?")
ONE_TERM = re.compile(r"[^\W\d]+|\d[\d.,]*|\([^()]*\)")
# What a raised number would change the value of: 10, (1+r), e and x, but not the m of kg/m2.
BASE = re.compile(r"(?:\d[.,]|\d\s*|[)\]]|(?<![^\W\d])[ex])$")
ENDS_IN_A_NUMBER = re.compile(r"\d(?:[.,]|\s*)$")
# Raised after a number, these are no power: 2nd, 1er, 37oC, CD4+ and CD56bright.
NO_POWER = re.compile(r"\W+|[oeº]|[A-Za-z]{2,}\W*")


def fraction(above: str, below: str) -> Piece:
    return Piece(f"{_as_one_term(above)}/{_as_one_term(below)}", Place.APART)


def root(under: str, index: str = "") -> Piece:
    return Piece(
        f"{_marked(index.strip(), Place.RAISED) if index else ''}√{_as_one_term(under)}", Place.APART
    )


def written(pieces: Iterable[Piece]) -> str:
    """A script comes down to the line, as in CO2 and kg/m2, unless that would change a number."""
    pieces = list(pieces)
    if all(piece.place is Place.LINE for piece in pieces):
        return "".join(piece.text for piece in pieces)
    runs = _runs(pieces)
    parts, before = [], ""
    for (text, place), after in zip(runs, [*runs[1:], Piece("")], strict=False):
        if place is Place.APART:
            text = f"({text})" if after.place is Place.RAISED else text + " " * after.text[:1].isalnum()
            text = " " * before[-1:].isalnum() + text
        elif place in SCRIPTS and (script := text.strip()):
            touches_next = text[-1].isdecimal() and after.place is Place.LINE and after.text[:1].isdecimal()
            if touches_next or _changes_a_number(before, script, place):
                text = text.replace(script, _marked(script, place, touches_next))
        parts.append(text)
        before = (before + text)[-40:]
    return "".join(parts)


def _runs(pieces: Iterable[Piece]) -> list[Piece]:
    """An exponent's sign and its digits often come as two pieces."""
    runs: list[Piece] = []
    for place, run in groupby((piece for piece in pieces if piece.text), lambda piece: piece.place):
        texts = [piece.text for piece in run]
        runs += (Piece(text, place) for text in (texts if place is Place.APART else ["".join(texts)]))
    return runs


def _changes_a_number(before: str, script: str, place: Place) -> bool:
    if place is Place.LOWERED:
        return bool(ENDS_IN_A_NUMBER.search(before) and re.match(r"\W?\d", script))
    return bool(BASE.search(before) and not NO_POWER.fullmatch(script))


def _marked(script: str, place: Place, touches_next: bool = False) -> str:
    sign, characters = SCRIPTS[place]
    if HAS_OWN_CHARACTERS.fullmatch(script):
        return script.replace(" ", "").translate(characters)
    return sign + (f"({script})" if touches_next else _as_one_term(script))


def _as_one_term(text: str) -> str:
    text = text.strip()
    return text if ONE_TERM.fullmatch(text) else f"({text})"
