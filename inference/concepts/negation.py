"""The words that a text denies, as "diabetes" in "adults without diabetes".

A denying word reaches only over the noun or list beside it, since abstracts are full of
"no difference between aspirin and placebo", which denies neither.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# Denial lies this near to the words that it is about.
REACH = 200
HISTORY = r"(?:history|evidence|signs?|symptoms|diagnosis|presence|use) of "
BEFORE = re.compile(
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
NO_DENIAL = re.compile(
    r"\bwith,? (?:\w+ ){0,3}?(?:and/or|and|or|versus|vs\.?) without|\bpresence (?:and|or) absence"
    r"|\bno[ -](?:\w+ )?(?:treatment|intervention|therapy|differences?|effects?|changes?|significant)\b"
    r"|(?-i:\bNO\b)",
    re.IGNORECASE,
)
REACH_ENDS = re.compile(
    r"[;:()\[\]\n]|(?<!\b[A-Z])\.(?!\d)|$"
    r"|\b(?:with|who|whom|whose|which|that|but|in|on|at|to|for|from|by|of|as|than|between|among|after|before"
    r"|during|over|versus|vs|compared|aged?|was|were|is|are|had|have|has|did|will|can|receiv\w+|under\w+|taking"
    r"|using|treated|random\w+|given|took|when|while|if)\b(?!-)"
    r"|(?:,|\band|\bor) (?:\d|(?:their|the|healthy|matched|controls?|placebo|patients|subjects|those"
    r"|adults|children|women|men)\b)",
    re.IGNORECASE,
)
AFTER = re.compile(
    r"(?P<denied>(?:\bH\.? |\bHelicobacter )?[^\W_]+)[- ](?P<cue>free(?! of| from)|negative|na[iï]ve)\b"
    r"|\b(?:with|who had) (?P<list>(?:(?!with |who |were )[^\s.;:()]+ ){1,12})(?:was|were) (?P<out>excluded)",
    re.IGNORECASE,
)
NON = re.compile(r"\b(?:non[-‐ ]|never[-‐])([^\W_]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Denial:
    start: int
    end: int
    # Where the denying word is. A name that takes it in, as Migraine without Aura does, is not denied.
    cue: int


def denials(text: str, element: str) -> Iterator[Denial]:
    yield from (Denial(*found.span(1), found.start()) for found in NON.finditer(text))
    # "No deaths" and "pain-free" report on an outcome as much as any number does.
    if element == "outcome":
        return
    for found in AFTER.finditer(text):
        denied, cue = ("denied", "cue") if found["cue"] else ("list", "out")
        yield Denial(*found.span(denied), found.start(cue))
    for cue_found in BEFORE.finditer(NO_DENIAL.sub(lambda found: "_" * len(found[0]), text)):
        yield Denial(cue_found.end(), _reach(text, cue_found.end()), cue_found.start())


def _reach(text: str, start: int) -> int:
    """A comma ends it, unless an "or" or "and" further on makes a list of it."""
    end = next(REACH_ENDS.finditer(text, start)).start()
    last_joint = max(text.rfind(joint, start, end) for joint in (" or ", " nor ", " and "))
    comma = text.find(",", max(last_joint, start), end)
    return end if comma < 0 else comma
