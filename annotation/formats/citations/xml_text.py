"""The text of an element that holds PubMed's inline tags, MathML or EndNote's styles."""

import re
from collections.abc import Iterator
from itertools import cycle
from xml.etree.ElementTree import Element

from annotation.formats.citations.notation import Piece, Place, fraction, root, written

UP, DOWN = Place.RAISED, Place.LOWERED
# By its tag, or by a word in the face of an EndNote style.
SCRIPTS = {"sup": UP, "sub": DOWN, "superscript": UP, "subscript": DOWN}
# The places of the children that follow a base.
MATH_SCRIPTS = {
    **{"msup": [UP], "msub": [DOWN], "msubsup": [DOWN, UP], "mmultiscripts": [DOWN, UP]},
    **{"mover": [UP], "munder": [DOWN], "munderover": [DOWN, UP]},
}
UNSEEN = {"annotation", "annotation-xml", "mphantom"}
# MathML's operators that are not drawn: applying a function, times, a comma and plus.
TIMES_BETWEEN_NUMBERS = re.compile("(?<=\\d)\u2062(?=\\d)")
INVISIBLE_OPERATORS = str.maketrans({"\u2061": " ", "\u2062": "", "\u2063": ",", "\u2064": " "})


def text_of(element: Element) -> str:
    if not len(element):
        return element.text or ""
    return TIMES_BETWEEN_NUMBERS.sub("×", written(_inline(element))).translate(INVISIBLE_OPERATORS)


def _inline(element: Element) -> Iterator[Piece]:
    yield Piece(element.text or "")
    for child in element:
        styles = [_name(child), *re.findall(r"\w+", child.get("face", ""))]
        if place := next((SCRIPTS[style] for style in styles if style in SCRIPTS), None):
            yield Piece(text_of(child), place)
        else:
            yield from _math(child) if styles[0] == "math" else _inline(child)
        yield Piece(child.tail or "")


def _math(element: Element) -> list[Piece]:
    """White space between MathML's elements is only the file's layout."""
    name, children = _name(element), [_math(child) for child in element]
    row = [piece for child in children for piece in child]
    match name, children:
        case _ if name in UNSEEN:
            return []
        case "mspace", _:
            return [Piece(" ")]
        case _, []:
            return [Piece(element.text or "" if name == "mtext" else (element.text or "").strip("\t\r\n "))]
        case "mfrac", [above, below]:
            # With no bar, it is a stack such as a binomial coefficient.
            if re.fullmatch(r"[0.]+[a-z]*", element.get("linethickness", "")):
                return [*above, Piece(" "), *below]
            return [fraction(written(above), written(below))]
        case "msqrt", _:
            return [root(written(row))]
        case "mroot", [under, index]:
            return [root(written(under), written(index))]
        case "mfenced", _:
            separator = element.get("separators", ",").strip()[:1]
            inside = separator.join(map(written, children))
            return [Piece(element.get("open", "(") + inside + element.get("close", ")"))]
        case "mtable" | "mtr" | "mlabeledtr", _:
            return [Piece(" ".join(map(written, children)), Place.APART)]
        case _, [base, *scripts] if name in MATH_SCRIPTS:
            names = [_name(child) for child in element[1:]]
            cut = names.index("mprescripts") if "mprescripts" in names else len(scripts)
            return [*_placed(scripts[cut + 1 :], name), *base, *_placed(scripts[:cut], name)]
    return row


def _placed(scripts: list[list[Piece]], parent: str) -> Iterator[Piece]:
    return map(Piece, map(written, scripts), cycle(MATH_SCRIPTS[parent]))


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
