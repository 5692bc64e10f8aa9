"""Searches titles and abstracts by the database's full-text index, and picks the excerpt to show.

This app's migration makes the index, `search_text`. It imports this module, so import no models here.
"""

import re
import unicodedata
from dataclasses import dataclass
from itertools import product

import regex
from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from annotation.findings.search.id_arrays import Ids, parse_ids

WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")

CHARS_BEFORE, EXCERPT_CHARS = 60, 220
# The databases stem in their own ways, and this only has to find the words again.
ENDING = re.compile(
    r"(?<=\w{3})(?:i[sz](?:ations?|e[ds]?|ing)|at(?:ions?|e[ds]?|ing)|ings?|ie[ds]|e[ds]?|l?y|s)$"
)
# A root this long is enough by itself to find a word.
SURE_PREFIX = 6

# They keep SQLite's index in step. A document's text never changes, so none is needed for updates.
TRIGGERS = {
    "search_text_insert": """AFTER INSERT ON corpus_document BEGIN
        INSERT INTO search_text (rowid, text) VALUES (new.id, new.text);
    END""",
    "search_text_delete": """AFTER DELETE ON corpus_document BEGIN
        INSERT INTO search_text (search_text, rowid, text) VALUES ('delete', old.id, old.text);
    END""",
}

# What comes before, the British and the American spelling, and what follows. A word that nobody writes,
# such as "epidaemic", finds nothing. So a rule need only avoid making a real word, as "for" from "four".
SPELLING_RULES = [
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
SPELLING_PATTERNS = [
    (re.compile(f"(?:{before})({british}|{american})(?={after})"), (british, american))
    for before, british, american, after in SPELLING_RULES
]
# How many places in one word or phrase may vary, since each doubles its spellings.
MOST_PLACES = 4


@dataclass(frozen=True)
class ExcerptPart:
    text: str
    matches: bool = False


def documents_with(text: str) -> Ids:
    """The documents of any project that have all of the text's words, in British or American spelling.

    The parts of "double-blind" must be neighbours. Only letters and digits reach the database, so nothing
    that was typed can act as an operator.
    """
    phrases = [_spellings(" ".join(words)) for chunk in text.split() if (words := WORD.findall(chunk))]
    if not phrases:
        return parse_ids("")
    if connection.vendor == "sqlite":
        joined, rows = "group_concat(id)", "SELECT rowid AS id FROM search_text WHERE search_text MATCH %s"
        values = [" AND ".join('("' + '" OR "'.join(either) + '")' for either in phrases)]
    else:
        phrase = "phraseto_tsquery('search_english', search_plain(%s))"
        wanted = " && ".join(f"({' || '.join([phrase] * len(either))})" for either in phrases)
        values = [one for either in phrases for one in either]
        joined = "string_agg(id::text, ',')"
        rows = f"SELECT document_id AS id FROM search_text WHERE words @@ ({wanted})"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {joined} FROM ({rows}) matches", values)
        return parse_ids(cursor.fetchone()[0])


def excerpt(text: str, typed: str) -> list[ExcerptPart]:
    """The passage of a text that has the most different words of those typed. Empty if it has none."""
    roots = {ENDING.sub("", _plain(one)) for word in WORD.findall(typed) for one in _spellings(word)}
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
        limit = hits[first][0].start() + EXCERPT_CHARS - CHARS_BEFORE
        return len({root for found, root in hits[first : first + 20] if found.end() <= limit})

    best = hits[max(range(len(hits)), key=variety)][0]
    start = max(best.start() - CHARS_BEFORE, 0)
    start = start and (text.find(" ", start, best.start()) + 1 or start)
    end = max(start + EXCERPT_CHARS, best.end())
    end = max(text.rfind(" ", best.end(), end), best.end()) if end < len(text) else len(text)

    pieces, at = [ExcerptPart("…")] if start else [], start
    for found, _ in hits:
        if at <= found.start() and found.end() <= end:
            pieces += [ExcerptPart(text[at : found.start()]), ExcerptPart(found[0], matches=True)]
            at = found.end()
    return [*pieces, ExcerptPart(text[at:] if end == len(text) else text[at:end].rstrip(".,;") + "…")]


def mend_sqlite_index(connection: BaseDatabaseWrapper) -> None:
    """Creates any missing triggers of SQLite's index, and then rebuilds it.

    Django alters a SQLite table by making it anew, which silently drops its triggers.
    """
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        present = {name for (name,) in cursor.execute("SELECT name FROM sqlite_master").fetchall()}
        if "search_text" not in present or not (missing := TRIGGERS.keys() - present):
            return
        with transaction.atomic(connection.alias):
            for name in missing:
                cursor.execute(f"CREATE TRIGGER {name} {TRIGGERS[name]}")
            # Documents may have come or gone while nothing watched.
            cursor.execute("INSERT INTO search_text (search_text) VALUES ('rebuild')")


def _plain(word: str) -> str:
    if word.isascii():
        return word.lower()
    return "".join(c for c in unicodedata.normalize("NFD", word.lower()) if not unicodedata.combining(c))


def _is_form_of(word: str, root: str) -> bool:
    start = root[: max(SURE_PREFIX, len(root) - 1)]
    return root in (word, ENDING.sub("", word)) or (len(root) >= SURE_PREFIX and word.startswith(start))


def _spellings(words: str) -> list[str]:
    """Every British and American spelling of the words, since the index keeps each as it was written."""
    lower = "".join(letter.lower() if letter.isascii() else letter for letter in words)
    places = sorted(
        (found.span(1), both) for pattern, both in SPELLING_PATTERNS for found in pattern.finditer(lower)
    )
    pieces: list[tuple[str, ...]] = []
    at = 0
    for (start, end), both in places[:MOST_PLACES]:
        if start >= at:
            pieces += [(lower[at:start],), both]
            at = end
    return ["".join(one) for one in product(*pieces, (lower[at:],))]
