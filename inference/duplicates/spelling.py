"""Makes two databases' copies of a text comparable.

Case, accents and punctuation are dropped. Signs that change the meaning are kept, as in HER2+ and HER2-, or
<65 and >65.
"""

import re
import unicodedata
from collections.abc import Iterator

from rapidfuzz.distance import Indel

GREEK = {chr(code): unicodedata.name(chr(code)).split()[-1].lower() for code in range(ord("α"), ord("ω") + 1)}
# Letters that Unicode does not take apart into a plain letter and an accent.
UNACCENTED = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"}
ACCENTS = dict.fromkeys(map(chr, range(0x300, 0x370)), "")
PLAIN_LETTERS = str.maketrans(GREEK | UNACCENTED | ACCENTS)
WORD = re.compile(r"[^\W\d_]+|\d+")


# Each sign, with the number of its title's letters that come before it.
Signs = tuple[tuple[int, str], ...]

# Only MINUS is surely a minus. A HYPHEN may be too, so it opposes a plus, but a title may freely lack it.
MINUS, HYPHEN = "−", "-"
LOOK_ALIKES = {"+": "⁺₊＋﹢", MINUS: "⁻₋", HYPHEN: "−‐‑‒–—―－﹣", "<": "＜", ">": "＞→", "≤": "≦⩽", "≥": "≧⩾"}
PLAIN_SIGNS = str.maketrans({alike: sign for sign, alikes in LOOK_ALIKES.items() for alike in alikes})
OR_EQUAL = r" ?(?:/|or)? ?="
SIGN_SPELLINGS = {
    "±": r"\+ ?(?:/|or) ?[-−]|[-−] ?/ ?\+|\+-(?= ?\d)|∓",
    "≤": rf"<{OR_EQUAL}|= ?<|less.than.or.equal.to",
    "≥": rf">{OR_EQUAL}|= ?>|greater.than.or.equal.to",
    MINUS: r"(?<![\w)\]+-])-(?=\d)|(?<=\()-(?=\))",
}
SIGN_SPELLING = re.compile(
    "(?=[-−+∓<>=lg])(?:" + "|".join(f"({one})" for one in SIGN_SPELLINGS.values()) + ")"
)
SIGN = re.compile("([-−+±<>≤≥])")
OPPOSITES = [{*pair} for pair in ("+−", "+-", "+±", "±−", "±-", "<>", "≤≥", "<≥", "≤>")]


def plain_words(text: str) -> list[str]:
    """A text's runs of letters and runs of digits, so that "IL-6" and "IL6" are the same two words."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).casefold().translate(PLAIN_LETTERS)
    return WORD.findall(text.lower())


def respell_signs(text: str) -> str:
    """Each sign of a lower-case text as one character of SIGN, so that "> or =" is "≥"."""
    plain = text if text.isascii() else text.translate(PLAIN_SIGNS)
    return SIGN_SPELLING.sub(lambda found: list(SIGN_SPELLINGS)[(found.lastindex or 0) - 1], plain)


def are_opposite(own: set[str], other: set[str]) -> bool:
    return any({a, b} in OPPOSITES for a in own - other for b in other - own)


def are_alike(own: set[str], other: set[str]) -> bool:
    differing = own ^ other
    return differing <= {HYPHEN} or differing == {MINUS, HYPHEN}


def facing_signs(
    letters: str, signs: Signs, other_letters: str, other_signs: Signs
) -> Iterator[tuple[set[str], set[str]]]:
    """The signs that two titles have in the same place, wherever either has one."""
    if all(sign == HYPHEN for _, sign in signs + other_signs):
        return
    for block in Indel.opcodes(letters, other_letters):
        if block.tag != "equal":
            continue
        # At the edge of a change, the hyphen of "HER2-positive" would face the plus of "HER2+".
        first = block.src_start + (0 not in (block.src_start, block.dest_start))
        last = block.src_end - (block.src_end < len(letters) and block.dest_end < len(other_letters))
        shift = block.dest_start - block.src_start
        for at in {at for at, _ in signs} | {at - shift for at, _ in other_signs}:
            if first <= at <= last:
                yield _signs_at(signs, at), _signs_at(other_signs, at + shift)


def _signs_at(signs: Signs, place: int) -> set[str]:
    found = {sign for at, sign in signs if at == place}
    # The hyphen of "CD4+-cells" is only a hyphen.
    return found - {HYPHEN} if found & {"+", "±", MINUS} else found
