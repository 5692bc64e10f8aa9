"""The signs that change what a title is about, as in HER2+ and HER2-, or <65 and >65."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import Indel

# Each sign, with the number of its title's letters that come before it.
Signs = tuple[tuple[int, str], ...]

# Only MINUS is surely one. A HYPHEN may be too, so it opposes a plus, but a title may freely lack it.
MINUS, HYPHEN = "−", "-"
LOOK_ALIKES = {"+": "⁺₊＋﹢", MINUS: "⁻₋", HYPHEN: "−‐‑‒–—―－﹣", "<": "＜", ">": "＞→", "≤": "≦⩽", "≥": "≧⩾"}
PLAIN = str.maketrans({alike: sign for sign, alikes in LOOK_ALIKES.items() for alike in alikes})
OR_EQUAL = r" ?(?:/|or)? ?="
SPELLINGS = {
    "±": r"\+ ?(?:/|or) ?[-−]|[-−] ?/ ?\+|\+-(?= ?\d)|∓",
    "≤": rf"<{OR_EQUAL}|= ?<|less.than.or.equal.to",
    "≥": rf">{OR_EQUAL}|= ?>|greater.than.or.equal.to",
    MINUS: r"(?<![\w)\]+-])-(?=\d)|(?<=\()-(?=\))",
}
SPELLING = re.compile("(?=[-−+∓<>=lg])(?:" + "|".join(f"({one})" for one in SPELLINGS.values()) + ")")
SIGN = re.compile("([-−+±<>≤≥])")
OPPOSITES = [{*pair} for pair in ("+−", "+-", "+±", "±−", "±-", "<>", "≤≥", "<≥", "≤>")]


def respell_signs(text: str) -> str:
    """Each sign of a lower-case text as one character of SIGN, so that "> or =" is "≥"."""
    plain = text if text.isascii() else text.translate(PLAIN)
    return SPELLING.sub(lambda found: list(SPELLINGS)[(found.lastindex or 0) - 1], plain)


def are_opposite(own: set[str], other: set[str]) -> bool:
    return any({a, b} in OPPOSITES for a in own - other for b in other - own)


def are_alike(own: set[str], other: set[str]) -> bool:
    differing = own ^ other
    return differing <= {HYPHEN} or differing == {MINUS, HYPHEN}


def facing_signs(
    letters: str, signs: Signs, other_letters: str, other_signs: Signs
) -> Iterator[tuple[set[str], set[str]]]:
    """What two titles have in the same place, wherever either has a sign."""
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
