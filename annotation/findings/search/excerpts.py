"""The passage of a text in which a search's words stand."""

import re
import unicodedata
from dataclasses import dataclass

from annotation.findings.search.full_text import WORD
from annotation.findings.search.spellings import spellings

CHARS_BEFORE, CHARS = 60, 220
# The databases stem in their own ways, and this only has to find the words again.
ENDING = re.compile(
    r"(?<=\w{3})(?:i[sz](?:ations?|e[ds]?|ing)|at(?:ions?|e[ds]?|ing)|ings?|ie[ds]|e[ds]?|l?y|s)$"
)
SURE_PREFIX = 6


@dataclass(frozen=True)
class Piece:
    text: str
    matches: bool = False


def excerpt(text: str, typed: str) -> list[Piece]:
    """Where most of the different words are. Empty if none is found."""
    roots = {ENDING.sub("", _plain(one)) for word in WORD.findall(typed) for one in spellings(word)}
    starts = {root[:3] for root in roots}
    hits = [
        (found, root)
        for found in (WORD.finditer(text) if roots else ())
        if (word := _plain(found[0]))[:3] in starts
        for root in roots
        if _is_form_of(word, root)
    ]
    if not hits:
        return []

    def variety(first: int) -> int:
        limit = hits[first][0].start() + CHARS - CHARS_BEFORE
        return len({root for found, root in hits[first : first + 20] if found.end() <= limit})

    best = hits[max(range(len(hits)), key=variety)][0]
    start = max(best.start() - CHARS_BEFORE, 0)
    start = start and (text.find(" ", start, best.start()) + 1 or start)
    end = max(start + CHARS, best.end())
    end = max(text.rfind(" ", best.end(), end), best.end()) if end < len(text) else len(text)

    pieces, at = [Piece("…")] if start else [], start
    for found, _ in hits:
        if at <= found.start() and found.end() <= end:
            pieces += [Piece(text[at : found.start()]), Piece(found[0], matches=True)]
            at = found.end()
    return [*pieces, Piece(text[at:] if end == len(text) else text[at:end].rstrip(".,;") + "…")]


def _plain(word: str) -> str:
    if word.isascii():
        return word.lower()
    return "".join(c for c in unicodedata.normalize("NFD", word.lower()) if not unicodedata.combining(c))


def _is_form_of(word: str, root: str) -> bool:
    start = root[: max(SURE_PREFIX, len(root) - 1)]
    return root in (word, ENDING.sub("", word)) or (len(root) >= SURE_PREFIX and word.startswith(start))
