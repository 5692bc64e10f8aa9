"""Parses a search term or a review's question into a Boolean expression of phrases.

"With" binds more loosely than "or", and "or" than "and". So "children with asthma or eczema" is children
with either, but "children with asthma or adults with COPD" is one or the other.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from inference.concepts.linking import AnalysedPhrase
from inference.concepts.mesh import STATED_AGE
from inference.concepts.word_lists import is_modifier


class Operator(Enum):
    """Joins phrases. WITH and COMMA exist only during parsing, which turns them into AND or OR."""

    AND = "and"
    OR = "or"
    NOT = "not"
    WITH = "with"
    COMMA = "comma"


@dataclass(frozen=True)
class Operation:
    """All of the parts, any of them, or none of them. A part is a phrase or another operation."""

    operator: Operator
    parts: tuple["Expression", ...]


Expression = Operation | str
Symbol = Expression | Operator

OPERATOR_WORDS = re.compile(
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


def parse_term(typed: AnalysedPhrase, element: str) -> Expression:
    """Parses a search term: "and" needs both sides, and brackets group."""
    stack: list[list[Symbol]] = [[]]

    def close() -> None:
        inner = stack.pop()
        stack[-1].append(_parse(inner))

    for kind, text in _scan(typed, element):
        if kind == "open":
            stack.append([])
        elif kind == "close":
            if len(stack) > 1:
                close()
        elif kind:
            stack[-1].append({"example": Operator.COMMA, "versus": Operator.WITH}.get(kind) or Operator(kind))
        else:
            stack[-1].append(text)
    while len(stack) > 1:
        close()
    return _parse(stack[0])


def parse_question(typed: AnalysedPhrase, element: str) -> Expression:
    """Parses one part of a review's question: a list gives alternatives, and a comparator is dropped."""
    symbols: list[Symbol] = []
    for kind, text in _scan(typed, element):
        if kind == "versus":
            break
        symbols.append(
            Operator.OR if kind in ("example", "open", "close", "comma") else Operator(kind) if kind else text
        )
    # Outside a list, "diabetes and hypertension" and "diet and exercise" mean both.
    is_list = element == "outcome" or Operator.OR in symbols or re.search(r"\band other\b", typed.text, re.I)
    first_with = symbols.index(Operator.WITH) if Operator.WITH in symbols else len(symbols)
    for at, symbol in enumerate(symbols):
        if symbol is Operator.AND and (is_list or (element == "population" and at < first_with)):
            symbols[at] = Operator.OR
    return _parse(symbols)


def phrases_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, str):
        yield expression
    else:
        for part in expression.parts:
            yield from phrases_in(part)


def _scan(typed: AnalysedPhrase, element: str) -> Iterator[tuple[str, str]]:
    """Yields an operator's kind or else a phrase. "Wounds and Injuries" and "aged 6 and 12" stay whole."""
    text, last = typed.text, 0
    whole = [(name.start, name.end) for name in typed.names]
    whole += [age.span() for age in STATED_AGE.finditer(text)]
    for found in OPERATOR_WORDS.finditer(text):
        kind = str(found.lastgroup)
        # No outcome is negated, so "survival without relapse" is one.
        is_outcome_name = kind == "without" and element == "outcome"
        if is_outcome_name or any(start < found.start() and found.end() < end for start, end in whole):
            continue
        if re.search(r"[^\W_]", phrase := text[last : found.start()].strip(" .")):
            yield "", phrase
        yield {"without": "not", "either": "with"}.get(kind, kind), ""
        last = found.end()
    if re.search(r"[^\W_]", phrase := text[last:].strip(" .")):
        yield "", phrase


def _parse(symbols: Sequence[Symbol]) -> Expression:
    """Builds the expression. An "or" binds most loosely where each of its sides has its own "with"."""
    sides: list[list[Symbol]] = []
    for side in _split(symbols, Operator.OR):
        if sides and not (Operator.WITH in side and Operator.WITH in sides[-1]):
            sides[-1] += [Operator.OR, *side]
        else:
            sides.append(side)
    return _combine(Operator.OR, [_parse_clauses(side) for side in sides])


def _parse_clauses(symbols: Sequence[Symbol]) -> Expression:
    clauses: list[Expression] = []
    for clause in _split(symbols, Operator.WITH):
        wanted, *unwanted = _split(clause, Operator.NOT)
        clauses.append(_parse_list(wanted))
        # "Without diabetes and hypertension" has neither.
        neither = (
            _parse_list([Operator.OR if symbol is Operator.AND else symbol for symbol in one], Operator.OR)
            for one in unwanted
        )
        clauses += [Operation(Operator.NOT, (one,)) for one in neither if any(phrases_in(one))]
    return _combine(Operator.AND, clauses)


def _parse_list(symbols: Sequence[Symbol], comma: Operator = Operator.AND) -> Expression:
    comma = Operator.OR if Operator.OR in symbols else comma
    symbols = _with_shared_words([comma if symbol is Operator.COMMA else symbol for symbol in symbols])
    return _combine(Operator.OR, [_combine(Operator.AND, side) for side in _split(symbols, Operator.OR)])


def _with_shared_words(symbols: list[Symbol]) -> list[Symbol]:
    """Gives back the words that "breast or lung cancer" and "arthritis of the hip or knee" leave out."""
    phrases = [(at, symbol) for at, symbol in enumerate(symbols) if isinstance(symbol, str)]
    for place, (at, phrase) in enumerate(phrases):
        if not is_modifier(phrase):
            continue
        before = next((one for _, one in reversed(phrases[:place]) if not is_modifier(one)), "")
        following = next((one for _, one in phrases[place:] if not is_modifier(one)), "")
        after = following.removeprefix("other ").split()
        if " of " in before and is_modifier(before.rpartition(" of ")[2]):
            symbols[at] = f"{before.rpartition(' of ')[0]} of {phrase}"
        elif len(after) > 1:
            symbols[at] = " ".join([phrase, *after[2 if is_modifier(" ".join(after[:2])) else 1 :]])
    return symbols


def _split(symbols: Sequence[Symbol], operator: Operator) -> list[list[Symbol]]:
    sides: list[list[Symbol]] = [[]]
    for symbol in symbols:
        if symbol is operator:
            sides.append([])
        else:
            sides[-1].append(symbol)
    return sides


def _combine(operator: Operator, symbols: Sequence[Symbol]) -> Expression:
    parts = [symbol for symbol in symbols if not isinstance(symbol, Operator) and any(phrases_in(symbol))]
    return parts[0] if len(parts) == 1 else Operation(operator, tuple(parts))
