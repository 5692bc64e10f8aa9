"""A word's British and American spellings, since the full-text index keeps each as it was written."""

import re
from itertools import product

# What comes before, the two spellings, and what follows. A word that nobody writes, such as "epidaemic",
# finds nothing. So a rule need only be narrow enough to make no other real word, as "for" from "four".
RULES = [
    (r"\bh|[a-z]{2}h", "ae", "e", "m"),
    (r"[a-z]{2}", "ae", "e", "mi[ac]"),
    (r"p", "ae", "e", "di"),
    (r"[a-z]{2}", "ae", "e", "sth"),
    (r"gyn|\bf|\bc", "ae", "e", "c[aeou]|sar"),
    (r"\b", "ae", "e", "tiol|sth"),
    (r"", "oe", "e", "dem|soph|strog|strad|striol|strone"),
    (r"\bf", "oe", "e", "t[auo]"),
    (r"rrh|pn|\bc|\bam|hom", "oe", "e", r"a|ic|lia|b[ai]|opa"),
    (r"tum|behavi|lab|col|fav|flav|hum|od|vap|neighb|hon|rig|vig", "our", "or", ""),
    (r"[a-z]{2}[iy]", "s", "z", r"(?:e[dsr]?|ers|ing|ations?|able)\b"),
    (r"cent|met|lit|tit|fib|goit|theat", "re", "er", r"s?\b"),
    (r"cent", "r", "er", r"(?:ed|ing)\b"),
    (r"(?:couns|lab|mod|trav|canc|tunn)e|signa", "ll", "l", "ed|ing|[eo]r"),
    (r"enro|fulfi", "l", "ll", r"ment|s?\b"),
    (r"progra", "mme", "m", r"s?\b"),
    (r"anal|catal|homol", "ogue", "og", r"s?\b"),
    (r"sul", "ph", "f", ""),
    (r"leu", "c", "k", "[oae]"),
    (r"\b", "ageing", "aging", ""),
    (r"\bgr", "e", "a", r"y\b"),
    (r"defen|licen|offen", "c", "s", "e"),
]
PATTERNS = [
    (re.compile(f"(?:{before})({british}|{american})(?={after})"), (british, american))
    for before, british, american, after in RULES
]
# In one word or phrase. Each doubles its spellings.
MOST_PLACES = 4


def spellings(words: str) -> list[str]:
    """With the words as they were given, but in lower case."""
    lower = "".join(letter.lower() if letter.isascii() else letter for letter in words)
    places = sorted((found.span(1), both) for pattern, both in PATTERNS for found in pattern.finditer(lower))
    pieces: list[tuple[str, ...]] = []
    at = 0
    for (start, end), both in places[:MOST_PLACES]:
        if start >= at:
            pieces += [(lower[at:start],), both]
            at = end
    return ["".join(one) for one in product(*pieces, (lower[at:],))]
