"""Turns the LaTeX in a BibTeX value into plain text.

Databases leave %, &, $ and ~ unescaped, and a full LaTeX parser would drop the text around them.
So commands are converted one at a time, and all else is kept.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from pylatexenc.latex2text import LatexNodes2Text

from annotation.formats.notation import Level, TextRun, fraction, join_runs, root

CONVERTER = LatexNodes2Text()
# Dollars that enclose a formula, and not those in "$5 to $10".
FORMULA = re.compile(
    r"\$(?<!\\\$)(?:([\\^_{<>=][^$]{0,200})(?<!\\)\$|([^\s$][^$]{0,200})(?<![\s\\])\$(?!\d))"
    r"|\\\((.{1,200}?)\\\)"
)
# A group in braces, with up to six levels inside it.
GROUP = r"\{(?:[^{}]++|" * 6 + r"\{[^{}]*+\}" + r")*+\}" * 6
ARGUMENT = rf"\s*+(?:{GROUP}|\\[A-Za-z]++(?:{GROUP})?|[^\s\\{{}}])"
# TeX would raise only the 1 of 10^12, which no writer means.
SCRIPT = re.compile(rf"(?<!\\)([_^])([-+]?\d+(?:\.\d+)?|(?={ARGUMENT}))")
SCRIPT_COMMANDS = {"^": r"\textsuperscript", "_": r"\textsubscript"}
NOTATION = re.compile(
    rf"\\text(?:(?P<raised>super)|sub)script(?![A-Za-z])(?P<script>{ARGUMENT})"
    rf"|\\(?:[cdst]|nice)?frac(?![A-Za-z])(?P<above>{ARGUMENT})(?P<below>{ARGUMENT})"
    r"|\{(?P<over>[^{}]{0,200})\\over(?![A-Za-z])(?P<under>[^{}]{0,200})\}"
    rf"|\\sqrt(?![A-Za-z])(?:\[(?P<index>[^][]{{0,20}})\])?(?P<radicand>{ARGUMENT})"
)
# Between two numbers that a command takes, as in \binom{5}{2}.
BETWEEN_ARGUMENTS = re.compile(r"(\\[A-Za-z]+\{[^{}]*\d\})(?=\{\d)")
LETTER = r"(?:\\[ij]\b ?|[A-Za-z])"
MARKUP = re.compile(
    r"(?=[\\{}`'~-])(?:"
    rf"""(?P<accented>\\(?:["'`^~=.]|[bcdHkruv](?![A-Za-z]))\s?(?:\{{{LETTER}\}}|{LETTER}))"""
    r"|\\(?P<command>[A-Za-z]{1,40})(?P<after>\{\}| |(?=(?P<argument>\{))|)"
    r"|\\(?P<escaped>[^A-Za-z])"
    r"|[{}]|---?|``|''|(?<=[^\s\d(])~)"
)
PLAIN = {"{": "", "}": "", "--": "–", "---": "—", "``": "“", "''": "”", "~": " "}
ESCAPED = {**dict.fromkeys("\\,;:", " "), **dict.fromkeys("-/!()", "")}
STYLES = {"it", "em", "bf", "sc", "rm", "sl", "sf", "tt", "itshape", "bfseries", "relax", "protect"}
# Those that the converter lacks, or gives as look-alikes.
SYMBOLS = {
    **{"textless": "<", "textgreater": ">", "lt": "<", "gt": ">", "le": "≤", "ge": "≥", "textbar": "|"},
    **{"textbackslash": "\\", "textasciitilde": "~", "textasciicircum": "^", "textunderscore": "_"},
    **{"copyright": "©", "circ": "°", "textperiodcentered": "·"},
    **{"textquotesingle": "'", "textquotedbl": '"', "textmu": "µ", "par": " "},
}


def plain_text(latex: str) -> str:
    if "$" in latex or r"\(" in latex:
        latex = FORMULA.sub(_without_dollars, latex)
    return _text(latex)


def _without_dollars(formula: re.Match[str]) -> str:
    def command(script: re.Match[str]) -> str:
        return SCRIPT_COMMANDS[script[1]] + (f"{{{script[2]}}}" if script[2] else " ")

    return "{" + SCRIPT.sub(command, formula[1] or formula[2] or formula[3]) + "}"


def _text(latex: str) -> str:
    return join_runs(_runs(latex)) if "\\" in latex else _symbols(latex)


def _runs(latex: str) -> Iterator[TextRun]:
    at = 0
    for found in NOTATION.finditer(latex):
        yield TextRun(_symbols(latex[at : found.start()]))
        part = {name: _text(given.lstrip()) for name, given in found.groupdict().items() if given is not None}
        if "script" in part:
            yield TextRun(part["script"], Level.RAISED if "raised" in part else Level.LOWERED)
        elif "radicand" in part:
            yield root(part["radicand"], part.get("index", ""))
        else:
            yield fraction(*part.values())
        # A closing brace is read again, since a ~ is a space only after something.
        at = found.end() - found[0].endswith("}")
    yield TextRun(_symbols(latex[at:]))


def _symbols(latex: str) -> str:
    return MARKUP.sub(_replacement, BETWEEN_ARGUMENTS.sub(r"\1 ", latex))


def _replacement(found: re.Match[str]) -> str:
    if found["accented"]:
        return _accented(re.sub(r"\\([ij])\b ?", r"{\1}", found["accented"]))
    if found["escaped"]:
        return ESCAPED.get(found["escaped"], found["escaped"])
    if not (command := found["command"]):
        return PLAIN[found[0]]
    if symbol := _symbol(command):
        # The space after \ss or \mu only ends the command. After \pm, the writer meant it.
        joins_on = symbol.isalpha() and (symbol < "\u0250" or command == "mu")
        return symbol + " " if found["after"] == " " and not joins_on else symbol
    return "" if found["argument"] or command in STYLES else found[0]


@lru_cache(maxsize=1024)
def _accented(latex: str) -> str:
    return CONVERTER.latex_to_text(latex)


@lru_cache(maxsize=1024)
def _symbol(command: str) -> str:
    """The one character that a command stands for, if it does."""
    for name in (command, command.removeprefix("text")):
        symbol = SYMBOLS.get(name) or getattr(
            CONVERTER.latex_context.get_macro_spec(name), "simplify_repl", ""
        )
        if isinstance(symbol, str) and len(symbol) == 1:
            return symbol
    return ""
