"""Writes powers, indices, fractions and roots as plain text in which every number keeps its meaning.

PubMed's tags, MathML, EndNote's and Excel's styles and LaTeX all come through `join_runs`.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import cycle, groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element


class Level(Enum):
    """Where text stands in relation to its line."""

    LINE = auto()
    RAISED = auto()
    LOWERED = auto()
    # A fraction or a root, which must not touch its neighbours.
    APART = auto()


class TextRun(NamedTuple):
    """A stretch of text on one level."""

    text: str
    level: Level = Level.LINE


SCRIPTS = {
    Level.RAISED: ("^", str.maketrans("0123456789+-−–‐‑", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁻⁻")),
    Level.LOWERED: ("_", str.maketrans("0123456789+-−–‐‑", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₋₋")),
}
HAS_OWN_CHARACTERS = re.compile(r"[-+−–‐‑]? ?[0-9]+[-+−–‐‑]?")
ONE_TERM = re.compile(r"[^\W\d]+|\d[\d.,]*|\([^()]*\)")
# What a raised number would change the value of: 10, (1+r), e and x, but not the m of kg/m2.
BASE = re.compile(r"(?:\d[.,]|\d\s*|[)\]]|(?<![^\W\d])[ex])$")
ENDS_IN_A_NUMBER = re.compile(r"\d(?:[.,]|\s*)$")
# Raised after a number, these are no power: 2nd, 1er, 37oC, CD4+ and CD56bright.
NO_POWER = re.compile(r"\W+|[oeº]|[A-Za-z]{2,}\W*")
UP, DOWN = Level.RAISED, Level.LOWERED
# By an XML tag, or by the name of a style in EndNote or Excel.
LEVELS = {"sup": UP, "sub": DOWN, "superscript": UP, "subscript": DOWN}
# The levels of the children that follow a base.
MATH_SCRIPTS = {
    **{"msup": [UP], "msub": [DOWN], "msubsup": [DOWN, UP], "mmultiscripts": [DOWN, UP]},
    **{"mover": [UP], "munder": [DOWN], "munderover": [DOWN, UP]},
}
UNSEEN = {"annotation", "annotation-xml", "mphantom"}
# MathML's operators that are not drawn: applying a function, times, a comma and plus.
TIMES_BETWEEN_NUMBERS = re.compile("(?<=\\d)\u2062(?=\\d)")
INVISIBLE_OPERATORS = str.maketrans({"\u2061": " ", "\u2062": "", "\u2063": ",", "\u2064": " "})


def text_of(element: Element) -> str:
    """The text of an XML element that holds PubMed's inline tags, MathML or EndNote's styles."""
    if not len(element):
        return element.text or ""
    return TIMES_BETWEEN_NUMBERS.sub("×", join_runs(_inline(element))).translate(INVISIBLE_OPERATORS)


def fraction(above: str, below: str) -> TextRun:
    return TextRun(f"{_as_one_term(above)}/{_as_one_term(below)}", Level.APART)


def root(under: str, index: str = "") -> TextRun:
    degree = _marked(index.strip(), Level.RAISED) if index else ""
    return TextRun(f"{degree}√{_as_one_term(under)}", Level.APART)


def join_runs(runs: Iterable[TextRun]) -> str:
    """The runs as one string. A script comes down to the line (CO2) unless that would change a number."""
    runs = list(runs)
    if all(run.level is Level.LINE for run in runs):
        return "".join(run.text for run in runs)
    runs = _merged(runs)
    parts, before = [], ""
    for (text, level), after in zip(runs, [*runs[1:], TextRun("")], strict=False):
        if level is Level.APART:
            text = f"({text})" if after.level is Level.RAISED else text + " " * after.text[:1].isalnum()
            text = " " * before[-1:].isalnum() + text
        elif level in SCRIPTS and (script := text.strip()):
            touches_next = text[-1].isdecimal() and after.level is Level.LINE and after.text[:1].isdecimal()
            if touches_next or _changes_a_number(before, script, level):
                text = text.replace(script, _marked(script, level, touches_next))
        parts.append(text)
        before = (before + text)[-40:]
    return "".join(parts)


def _merged(runs: Iterable[TextRun]) -> list[TextRun]:
    """Joins neighbours on one level, since an exponent's sign and its digits often come as two runs."""
    merged: list[TextRun] = []
    for level, group in groupby((run for run in runs if run.text), lambda run: run.level):
        texts = [run.text for run in group]
        merged += (TextRun(text, level) for text in (texts if level is Level.APART else ["".join(texts)]))
    return merged


def _changes_a_number(before: str, script: str, level: Level) -> bool:
    if level is Level.LOWERED:
        return bool(ENDS_IN_A_NUMBER.search(before) and re.match(r"\W?\d", script))
    return bool(BASE.search(before) and not NO_POWER.fullmatch(script))


def _marked(script: str, level: Level, touches_next: bool = False) -> str:
    sign, characters = SCRIPTS[level]
    if HAS_OWN_CHARACTERS.fullmatch(script):
        return script.replace(" ", "").translate(characters)
    return sign + (f"({script})" if touches_next else _as_one_term(script))


def _as_one_term(text: str) -> str:
    text = text.strip()
    return text if ONE_TERM.fullmatch(text) else f"({text})"


def _inline(element: Element) -> Iterator[TextRun]:
    yield TextRun(element.text or "")
    for child in element:
        styles = [_name(child), *re.findall(r"\w+", child.get("face", ""))]
        if level := next((LEVELS[style] for style in styles if style in LEVELS), None):
            yield TextRun(text_of(child), level)
        else:
            yield from _math(child) if styles[0] == "math" else _inline(child)
        yield TextRun(child.tail or "")


def _math(element: Element) -> list[TextRun]:
    """The runs of a MathML element. White space between its children is only the file's layout."""
    name, children = _name(element), [_math(child) for child in element]
    row = [run for child in children for run in child]
    match name, children:
        case _ if name in UNSEEN:
            return []
        case "mspace", _:
            return [TextRun(" ")]
        case _, []:
            return [TextRun(element.text or "" if name == "mtext" else (element.text or "").strip("\t\r\n "))]
        case "mfrac", [above, below]:
            # With no bar, it is a stack such as a binomial coefficient.
            if re.fullmatch(r"[0.]+[a-z]*", element.get("linethickness", "")):
                return [*above, TextRun(" "), *below]
            return [fraction(join_runs(above), join_runs(below))]
        case "msqrt", _:
            return [root(join_runs(row))]
        case "mroot", [under, index]:
            return [root(join_runs(under), join_runs(index))]
        case "mfenced", _:
            separator = element.get("separators", ",").strip()[:1]
            inside = separator.join(map(join_runs, children))
            return [TextRun(element.get("open", "(") + inside + element.get("close", ")"))]
        case "mtable" | "mtr" | "mlabeledtr", _:
            return [TextRun(" ".join(map(join_runs, children)), Level.APART)]
        case _, [base, *scripts] if name in MATH_SCRIPTS:
            names = [_name(child) for child in element[1:]]
            cut = names.index("mprescripts") if "mprescripts" in names else len(scripts)
            return [*_at_levels(scripts[cut + 1 :], name), *base, *_at_levels(scripts[:cut], name)]
    return row


def _at_levels(scripts: list[list[TextRun]], parent: str) -> Iterator[TextRun]:
    return map(TextRun, map(join_runs, scripts), cycle(MATH_SCRIPTS[parent]))


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
