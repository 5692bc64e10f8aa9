"""Endless RIS records from ebm-nlp's abstracts, of which no two are duplicates."""

import random
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

SYLLABLES = [first + second for first in "bdfghklmnprstvz" for second in "aeiou"]


def ris_records(originals: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Each repeat has its own citation. Its title's words are shuffled, which moves no offset after them."""
    chance = random.Random(0)
    for number, original in enumerate(cycle(originals), 1):
        title, _, abstract = original["text"].partition("\n\n")
        words = title.split()
        tags = [
            ("TY", "JOUR"),
            ("TI", " ".join(chance.sample(words, len(words)))),
            *(("AU", f"{_name(chance)}, {_name(chance)[0]}.") for _ in range(4)),
            ("PY", chance.randrange(1980, 2025)),
            ("JO", f"Journal of {_name(chance)}"),
            ("VL", chance.randrange(1, 300)),
            ("SP", chance.randrange(2, 3000)),
            ("DO", f"10.5555/{number}"),
            ("AB", " ".join(abstract.split())),
            ("ER", ""),
        ]
        yield "".join(f"{tag}  - {value}\n" for tag, value in tags)


def _name(chance: random.Random) -> str:
    return "".join(chance.choices(SYLLABLES, k=3)).capitalize()
