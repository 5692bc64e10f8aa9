"""Finds trial registration numbers of ClinicalTrials.gov and the WHO's registries, in one spelling each."""

import re
from collections.abc import Iterator
from typing import Any

from annotation.formats.cleaning import name_key

# How a registry's numbers begin -> the rest, in capitals
REGISTRIES = {
    "NCT": r"\d{8}",
    "ISRCTN": r"\d{8}",
    "ACTRN": r"0?126\d{11}",
    "ChiCTR": r"\d{10}|[A-Z]{3,4}-? ?\d{8}",
    "CTRI/": r"20\d\d/\d{2,3}/\d{6}",
    "DRKS": r"\d{8}",
    "IRCT": r"\d{11,15}N\d{1,3}",
    "ITMCTR": r"\d{10}",
    "JapicCTI-": r"\d{6}",
    "JMA-IIA": r"\d{5}",
    "jRCT": r"\d{10}|[A-Z]\d{9}",
    "KCT": r"\d{7}",
    "LBCTR": r"\d{10}",
    "NL-OMON": r"\d{5}",
    "NTR": r"\d{3,4}",
    "PACTR": r"\d{15,16}",
    "PER-": r"\d{3}-\d\d",
    "RBR-": r"\d[0-9A-Z]{5,7}",
    "RPCEC": r"\d{8}",
    "SLCTR/": r"20\d\d/\d{3}",
    "TCTR": r"\d{11}",
    "UMIN": r"\d{9}",
    "NL": r"\d{4}",
    # The serials of CTIS, which follows EudraCT, begin with 5.
    "EudraCT ": r"20\d\d-[05]\d{5}-\d\d",
}
GAP = r"[\s:=#.,/()-]{0,4}(?:(?:NUMBER|NO|ID|IDENTIFIER)[\s:=#.]{0,3})?"
# What may come before the rest, where it is not the registry's prefix and a gap.
LEADS = {
    # With a gap, these would be "per 100-20" and a Dutch postcode.
    "PER-": "PER-",
    "NL": "NL",
    "EudraCT ": rf"(?:EUDRACT|EUCTR|CTIS){GAP}|(?<![./-])",
}
PATTERNS = {
    prefix: re.compile(
        rf"(?<![A-Z0-9])(?:{LEADS.get(prefix, prefix.upper().rstrip('/-') + GAP)})({rest})(?![A-Z0-9])"
    )
    for prefix, rest in REGISTRIES.items()
}
# Looking for plain text first saves running most patterns over most records.
CLUES = {prefix: "-" if prefix == "EudraCT " else prefix.upper().rstrip("/-") for prefix in REGISTRIES}
DASHES = re.compile("[\u2010-\u2015\u2212]")
# Lists of cited works, whose numbers are other trials'.
REFERENCE_FIELDS = {"cr", "references", "citedreferences", "referencesmodule"}


def registry_numbers(text: str, fields: Any = None) -> set[str]:
    """The registration numbers in a record's text and original fields."""
    # No pattern reaches across a bar.
    capitals = DASHES.sub("-", "|".join([text, *_strings(fields)]).upper())
    return {
        prefix + _usual(prefix, rest)
        for prefix, pattern in PATTERNS.items()
        if CLUES[prefix] in capitals
        for rest in pattern.findall(capitals)
        if rest.strip("0")
    }


def registry_of(number: str) -> str:
    """The prefix that says which registry gave out a number."""
    return next((prefix for prefix in REGISTRIES if number.startswith(prefix)), "")


def _usual(prefix: str, rest: str) -> str:
    if prefix == "ChiCTR" and not rest.isdigit():
        return f"-{rest[:-8].rstrip('- ')}-{rest[-8:]}"
    if prefix == "ACTRN":
        return rest.removeprefix("0")
    return rest.lower() if prefix in ("RBR-", "jRCT") else rest


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name_key(name) not in REFERENCE_FIELDS:
                yield from _strings(item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    # Scopus puts its list in a note.
    elif isinstance(value, str) and not value.startswith("References:"):
        yield value
