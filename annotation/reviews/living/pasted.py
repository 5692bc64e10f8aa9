"""Queries and lists of ids, as people paste them."""

import re
import unicodedata

from django.core.exceptions import ValidationError

from annotation.formats.cleaning import THOUSANDS, clean, quoted, whole_number

MAX_QUERY_CHARS = 20_000
MAX_PASTED_IDS = 100_000
MAX_PMID = 99_999_999

# Word's quotation marks.
STRAIGHTENED = str.maketrans("“”„‟‘’", '""""\'\'')
LINK = (
    r"(?:https?://)?(?:pubmed\.ncbi\.nlm\.nih\.gov|(?:www\.)?(?:ncbi\.nlm\.nih\.gov/pubmed|pubmed\.gov))"
    r"/(\d+)/?(?:[?#]\S*)?"
)
LABEL = r"\b(?:pmids?|pubmed(?:[ _]?ids?)?)"
NAMED_ID = re.compile(rf"{LINK}|{LABEL}[\s:#=-]{{0,4}}(\d+)", re.IGNORECASE)
DECORATION = re.compile(rf"^\d{{1,4}}[.)] |\[(?:pmid|uid)\]|{LABEL}[:#=-]?|\bOR\b", re.IGNORECASE)
SEPARATORS = re.compile(r"""[\s,;|•"'()\[\]]+""")


def read_query(text: str) -> str:
    """PubMed forgives a stray bracket or quotation mark, but one would swallow the dates that we add."""
    if len(text) > MAX_QUERY_CHARS:
        raise ValidationError(f"A query can have at most {MAX_QUERY_CHARS:,} characters.")
    query = clean(text).translate(STRAIGHTENED)
    if not re.search(r"\w", query):
        raise ValidationError("Enter something to search for.")
    if query.lower().startswith(("http://", "https://")):
        raise ValidationError("That is a link. Paste the text from PubMed's search box instead.")
    if query.count('"') % 2:
        raise ValidationError("A quotation mark has no partner.")
    unquoted = re.sub(r'"[^"]*"', " ", query)
    if earlier := re.search(r"(?<![^\s(])#\d{1,4}\b", unquoted):
        raise ValidationError(f"{earlier[0]} is a search in your own PubMed history. Write it out in full.")
    for opening, closing in ("()", "[]"):
        if not _is_balanced(unquoted, opening, closing):
            raise ValidationError(f"The brackets {opening} and {closing} do not pair up.")
    return query


def _is_balanced(text: str, opening: str, closing: str) -> bool:
    depth = 0
    for character in text:
        depth += (character == opening) - (character == closing)
        if depth < 0:
            return False
    return depth == 0


def read_pmids(text: str) -> list[int]:
    """Each once, in order."""
    pmids: dict[int, None] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        for word in _words(clean(unicodedata.normalize("NFKC", line))):
            pmid = whole_number(word)
            if not pmid or pmid > MAX_PMID:
                raise ValidationError(
                    f"Line {number}: {quoted(word)} is not a PubMed id. "
                    "For a DOI or a PMC id, search by query instead."
                )
            pmids[pmid] = None
            if len(pmids) > MAX_PASTED_IDS:
                raise ValidationError(f"At most {MAX_PASTED_IDS:,} ids can be fetched at a time.")
    if not pmids:
        raise ValidationError("Enter at least one PubMed id.")
    return list(pmids)


def _words(line: str) -> list[str]:
    if THOUSANDS.fullmatch(line):
        return [line]
    bare = DECORATION.sub(" ", re.sub(LINK, r" \1 ", line, flags=re.IGNORECASE))
    words = [word for piece in SEPARATORS.split(bare) if (word := piece.strip(".:*-"))]
    if all(map(whole_number, words)):
        return words
    # In a whole citation the other numbers are years and pages.
    named = [linked or labelled for linked, labelled in NAMED_ID.findall(line)]
    return named or words
