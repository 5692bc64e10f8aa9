"""Finds the words that a text negates, as "diabetes" in "adults without diabetes".

The scope of a cue, such as "without", is only the noun or list beside it, since abstracts are full of
"no difference between aspirin and placebo", which negates neither.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# How many characters on each side of a span are searched for a cue.
NEGATION_WINDOW = 200
HISTORY = r"(?:history|evidence|signs?|symptoms|diagnosis|presence|use) of "
CUE_BEFORE = re.compile(
    r"\b(?:without|no|(?:with|had|received) neither|free (?:of|from)|absence of|negative for"
    r"|other than|excluding|except(?: for)?"
    r"|exclusion criteri\w+(?: were| was| included|:)|(?:we )?excluded(?: \w+){0,4}? with|we excluded"
    r"|(?:not|never|\w+n['’]t)(?: (?:yet|previously|currently|been))*"
    r" (?:ha(?:ve|d|ving)|receiv\w+|tak\w+|us(?:e|ed|ing)|on|suffer\w* from|(?:treated|diagnosed) with)"
    r"|(?:was|were|is|are) not(?= [a-z]+(?:ic|ive|ese|ant)\b))"
    rf" (?:(?:patients|subjects|participants|people|those) with |(?:\w+ ){{0,4}}?{HISTORY})?",
    re.IGNORECASE,
)
# Both kinds took part, or else "no treatment" is an arm in its own right.
FALSE_CUES = re.compile(
    r"\bwith,? (?:\w+ ){0,3}?(?:and/or|and|or|versus|vs\.?) without|\bpresence (?:and|or) absence"
    r"|\bno[ -](?:\w+ )?(?:treatment|intervention|therapy|differences?|effects?|changes?|significant)\b"
    r"|(?-i:\bNO\b)",
    re.IGNORECASE,
)
SCOPE_END = re.compile(
    r"[;:()\[\]\n]|(?<!\b[A-Z])\.(?!\d)|$"
    r"|\b(?:with|who|whom|whose|which|that|but|in|on|at|to|for|from|by|of|as|than|between|among|after|before"
    r"|during|over|versus|vs|compared|aged?|was|were|is|are|had|have|has|did|will|can|receiv\w+|under\w+|taking"
    r"|using|treated|random\w+|given|took|when|while|if)\b(?!-)"
    r"|(?:,|\band|\bor) (?:\d|(?:their|the|healthy|matched|controls?|placebo|patients|subjects|those"
    r"|adults|children|women|men)\b)",
    re.IGNORECASE,
)
CUE_AFTER = re.compile(
    r"(?P<negated>(?:\bH\.? |\bHelicobacter )?[^\W_]+)[- ](?P<cue>free(?! of| from)|negative|na[iï]ve)\b"
    r"|\b(?:with|who had) (?P<list>(?:(?!with |who |were )[^\s.;:()]+ ){1,12})(?:was|were) (?P<out>excluded)",
    re.IGNORECASE,
)
NON = re.compile(r"\b(?:non[-‐ ]|never[-‐])([^\W_]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Negation:
    """The negated stretch of a text."""

    start: int
    end: int
    # Where the cue starts. A name that contains it, as Migraine without Aura does, is not negated.
    cue: int


def negations_in(text: str, element: str) -> Iterator[Negation]:
    """What the text negates for this element. In an outcome, only "non-" and "never-" count."""
    yield from (Negation(*found.span(1), found.start()) for found in NON.finditer(text))
    # "No deaths" and "pain-free" report on an outcome as much as any number does.
    if element == "outcome":
        return
    for found in CUE_AFTER.finditer(text):
        negated, cue = ("negated", "cue") if found["cue"] else ("list", "out")
        yield Negation(*found.span(negated), found.start(cue))
    for cue_found in CUE_BEFORE.finditer(FALSE_CUES.sub(lambda found: "_" * len(found[0]), text)):
        yield Negation(cue_found.end(), _scope_end(text, cue_found.end()), cue_found.start())


def _scope_end(text: str, start: int) -> int:
    """Where a cue's scope ends. A comma ends it, unless an "or" or "and" further on makes a list."""
    end = next(SCOPE_END.finditer(text, start)).start()
    last_conjunction = max(text.rfind(conjunction, start, end) for conjunction in (" or ", " nor ", " and "))
    comma = text.find(",", max(last_conjunction, start), end)
    return end if comma < 0 else comma
