"""`icontains` and `iexact` for every alphabet, alike on SQLite and PostgreSQL.

SQLite's LIKE knows only ASCII's cases, and PostgreSQL's UPPER only those of its locale. A value with other
letters therefore becomes a regular expression that lists their cases. An ASCII one keeps the quicker LIKE.
"""

import json
import re
from collections import defaultdict
from functools import cache
from typing import Any

from django.db.models import Field, JSONField, Lookup
from django.db.models.lookups import IContains, IExact, Regex

# No later character has a case.
LAST_CASED = 0x1E943


class AnyCase(Lookup):
    frame = "{}"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not isinstance(self.rhs, str) or self.rhs.isascii():
            return super().as_sql(compiler, connection)
        choices = ("|".join(map(re.escape, sorted(self.spellings(letter)))) for letter in self.rhs)
        pattern = self.frame.format("".join(f"(?:{one})" for one in choices))
        return compiler.compile(Pattern(self.lhs, pattern))

    def spellings(self, letter: str) -> set[str]:
        return {letter, letter.upper(), _folded(letter), *_cases().get(_folded(letter), "")}


class Pattern(Regex):
    # Or a JSON field would be given the pattern as JSON.
    prepare_rhs = False


class Contains(AnyCase, IContains):
    pass


class Equals(AnyCase, IExact):
    frame = r"\A{}\Z"


class JSONContains(Contains):
    def get_prep_lookup(self) -> Any:
        """Or a quote would find the JSON's own."""
        value = super().get_prep_lookup()
        return json.dumps(value, ensure_ascii=False)[1:-1] if isinstance(value, str) else value

    def spellings(self, letter: str) -> set[str]:
        """SQLite keeps JSON with its accents escaped, and PostgreSQL does not."""
        plain = super().spellings(letter)
        return plain | {json.dumps(one)[1:-1] for one in plain}


def register() -> None:
    Field.register_lookup(Contains)
    Field.register_lookup(Equals)
    JSONField.register_lookup(JSONContains)


def _folded(letter: str) -> str:
    """Turkish İ and ı count as i, since names are written both ways."""
    return letter.upper().casefold().removesuffix("\u0307") or letter


@cache
def _cases() -> dict[str, str]:
    """By their folded form, since σ, ς and Σ cannot all be reached from one of them."""
    cases: dict[str, str] = defaultdict(str)
    for letter in map(chr, range(LAST_CASED + 1)):
        if letter.swapcase() != letter:
            cases[_folded(letter)] += letter
    return cases
