"""What a search's term or a review's question asks for: its phrases, and how they are joined.

"With" joins more loosely than "or", and "or" than "and". So "children with asthma or eczema" is children
with either, but "children with asthma or adults with COPD" is one or the other.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from inference.concepts.ages import STATED
from inference.concepts.everyday import is_modifier
from inference.concepts.linking import Reading


class Joint(Enum):
    AND = "and"
    OR = "or"
    NOT = "not"
    WITH = "with"
    COMMA = "comma"


@dataclass(frozen=True)
class Joined:
    """All of the parts, any of them, or none of them."""

    joint: Joint
    parts: tuple["Asked", ...]


Asked = Joined | str
Piece = Asked | Joint

JOINTS = re.compile(
    r"(?P<either>\bwith (?:and|or) without\b[^,;()]*)"
    r"|(?P<or>\b(?:and/or|or|nor)\b)"
    r"|(?P<example>\b(?:such as|including|e\.g)\b|:)"
    r"|(?P<versus>\b(?:versus|vs|compared (?:with|to))\b)"
    r"|(?P<not>\b(?:(?:and|but) )?(?:not|excluding|except|other than)\b)"
    r"|(?P<without>\b(?:(?:and|but) )?(?:without|with no|free of|who (?:do not|don't) have)\b)"
    r"|(?P<with>\b(?:with|who have|having|suffering from|undergoing|receiving|taking|plus)\b|\+)"
    r"|(?P<and>\band\b|&)|(?P<comma>,(?!\d)|;)|(?P<open>[(\[])|(?P<close>[)\]])",
    re.IGNORECASE,
)


def read_term(reading: Reading, element: str) -> Asked:
    """As a search means it: "and" needs both, and brackets group."""
    stack: list[list[Piece]] = [[]]

    def close() -> None:
        inner = stack.pop()
        stack[-1].append(_whole(inner))

    for kind, text in _pieces(reading, element):
        if kind == "open":
            stack.append([])
        elif kind == "close":
            if len(stack) > 1:
                close()
        elif kind:
            stack[-1].append({"example": Joint.COMMA, "versus": Joint.WITH}.get(kind) or Joint(kind))
        else:
            stack[-1].append(text)
    while len(stack) > 1:
        close()
    return _whole(stack[0])


def read_question(reading: Reading, element: str) -> Asked:
    """As a protocol means it: a list gives alternatives, and what they are compared with is not asked."""
    pieces: list[Piece] = []
    for kind, text in _pieces(reading, element):
        if kind == "versus":
            break
        pieces.append(
            Joint.OR if kind in ("example", "open", "close", "comma") else Joint(kind) if kind else text
        )
    # Outside a list, "diabetes and hypertension" and "diet and exercise" mean both.
    is_list = element == "outcome" or Joint.OR in pieces or re.search(r"\band other\b", reading.text, re.I)
    first_with = pieces.index(Joint.WITH) if Joint.WITH in pieces else len(pieces)
    return _whole(
        [
            Joint.OR
            if piece is Joint.AND and (is_list or (element == "population" and at < first_with))
            else piece
            for at, piece in enumerate(pieces)
        ]
    )


def phrases_in(asked: Asked) -> Iterator[str]:
    if isinstance(asked, str):
        yield asked
    else:
        for part in asked.parts:
            yield from phrases_in(part)


def _pieces(reading: Reading, element: str) -> Iterator[tuple[str, str]]:
    """Each joint's kind, or else a phrase. "Wounds and Injuries" and "aged 6 and 12" stay whole."""
    text, last = reading.text, 0
    whole = [(name.start, name.end) for name in reading.names] + [one.span() for one in STATED.finditer(text)]
    for found in JOINTS.finditer(text):
        kind = str(found.lastgroup)
        # No outcome is denied, so "survival without relapse" is one.
        if any(start < found.start() and found.end() < end for start, end in whole) or (kind, element) == (
            "without",
            "outcome",
        ):
            continue
        if re.search(r"[^\W_]", phrase := text[last : found.start()].strip(" .")):
            yield "", phrase
        yield {"without": "not", "either": "with"}.get(kind, kind), ""
        last = found.end()
    if re.search(r"[^\W_]", phrase := text[last:].strip(" .")):
        yield "", phrase


def _whole(pieces: Sequence[Piece]) -> Asked:
    """An "or" starts afresh where both of its sides have a "with" of their own."""
    sides: list[list[Piece]] = []
    for side in _split(pieces, Joint.OR):
        if sides and not (Joint.WITH in side and Joint.WITH in sides[-1]):
            sides[-1] += [Joint.OR, *side]
        else:
            sides.append(side)
    return _joined(Joint.OR, [_clauses(side) for side in sides])


def _clauses(pieces: Sequence[Piece]) -> Asked:
    clauses: list[Asked] = []
    for clause in _split(pieces, Joint.WITH):
        wanted, *unwanted = _split(clause, Joint.NOT)
        clauses.append(_list(wanted))
        # "Without diabetes and hypertension" has neither.
        neither = (
            _list([Joint.OR if piece is Joint.AND else piece for piece in one], Joint.OR) for one in unwanted
        )
        clauses += [Joined(Joint.NOT, (one,)) for one in neither if any(phrases_in(one))]
    return _joined(Joint.AND, clauses)


def _list(pieces: Sequence[Piece], comma: Joint = Joint.AND) -> Asked:
    comma = Joint.OR if Joint.OR in pieces else comma
    pieces = _completed([comma if piece is Joint.COMMA else piece for piece in pieces])
    return _joined(Joint.OR, [_joined(Joint.AND, side) for side in _split(pieces, Joint.OR)])


def _completed(pieces: list[Piece]) -> list[Piece]:
    """Gives back the words that "breast or lung cancer" and "arthritis of the hip or knee" leave out."""
    phrases = [(at, piece) for at, piece in enumerate(pieces) if isinstance(piece, str)]
    for place, (at, phrase) in enumerate(phrases):
        if not is_modifier(phrase):
            continue
        before = next((one for _, one in reversed(phrases[:place]) if not is_modifier(one)), "")
        after = (
            next((one for _, one in phrases[place:] if not is_modifier(one)), "")
            .removeprefix("other ")
            .split()
        )
        if " of " in before and is_modifier(before.rpartition(" of ")[2]):
            pieces[at] = f"{before.rpartition(' of ')[0]} of {phrase}"
        elif len(after) > 1:
            pieces[at] = " ".join([phrase, *after[2 if is_modifier(" ".join(after[:2])) else 1 :]])
    return pieces


def _split(pieces: Sequence[Piece], joint: Joint) -> list[list[Piece]]:
    sides: list[list[Piece]] = [[]]
    for piece in pieces:
        if piece is joint:
            sides.append([])
        else:
            sides[-1].append(piece)
    return sides


def _joined(joint: Joint, pieces: Sequence[Piece]) -> Asked:
    parts = [piece for piece in pieces if not isinstance(piece, Joint) and any(phrases_in(piece))]
    return parts[0] if len(parts) == 1 else Joined(joint, tuple(parts))
