"""Patterns for whole numbers, in digits or in English words, and their values."""

import re

UNITS = "one two three four five six seven eight nine"
TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
VALUES = {word: value for value, word in enumerate(f"{UNITS} {TEENS}".split(), 1)} | {
    word: 10 * value for value, word in enumerate(TENS.split(), 2)
}


def _any(words: str) -> str:
    return rf"(?:{words.replace(' ', '|')})\b"


GAP = r"[ \-‐‑]{1,3}"
AND = rf",?{GAP}(?:and{GAP})?"
TO_99 = rf"(?:{_any(TENS)}(?:{GAP}{_any(UNITS)})?|{_any(TEENS)}|{_any(UNITS)})"
TO_9999 = rf"(?:(?:{TO_99}|a){GAP}hundred\b(?:{AND}{TO_99})?|{TO_99})"
IN_WORDS = rf"(?:(?:{TO_9999}|a){GAP}thousand\b(?:{AND}{TO_9999})?|{TO_9999})"
IN_DIGITS = r"(?:\d{1,3}(?:[, \u00a0\u2009\u202f]\d{3}){1,2}|\d{1,8})(?![.,]?\d)"
# Not the end of a decimal, a range, a ratio or a name such as "IL-6".
NUMBER = rf"(?<![\w./–-])(?<!\d[,:])(?:{IN_DIGITS}|{IN_WORDS})"


def value_of(number: str) -> int:
    """The value of a match of NUMBER."""
    if digits := re.sub(r"\D", "", number):
        return int(digits)
    thousands = rest = 0
    for word in re.findall(r"[a-z]+", number.lower()):
        if word == "thousand":
            thousands, rest = 1000 * (rest or 1), 0
        elif word == "hundred":
            rest = 100 * (rest or 1)
        else:
            rest += VALUES.get(word, 0)
    return thousands + rest
