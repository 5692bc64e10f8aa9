"""What is asked of PubMed: queries and ids as people paste them, and the limits added to a query."""

import re
import unicodedata
from datetime import date, timedelta
from itertools import accumulate
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.utils import timezone

from annotation.formats.cleaning import THOUSANDS, clean, quoted, whole_number

MAX_QUERY_CHARS = 20_000
MAX_PASTED_IDS = 100_000
MAX_PMID = 99_999_999

# The curly quotation marks that word processors put in.
STRAIGHTENED = str.maketrans("“”„‟‘’", '""""\'\'')
LINK = (
    r"(?:https?://)?(?:pubmed\.ncbi\.nlm\.nih\.gov|(?:www\.)?(?:ncbi\.nlm\.nih\.gov/pubmed|pubmed\.gov))"
    r"/(\d+)/?(?:[?#]\S*)?"
)
LABEL = r"\b(?:pmids?|pubmed(?:[ _]?ids?)?)"
NAMED_ID = re.compile(rf"{LINK}|{LABEL}[\s:#=-]{{0,4}}(\d+)", re.IGNORECASE)
DECORATION = re.compile(rf"^\d{{1,4}}[.)] |\[(?:pmid|uid)\]|{LABEL}[:#=-]?|\bOR\b", re.IGNORECASE)
SEPARATORS = re.compile(r"""[\s,;|•"'()\[\]]+""")

# Eastern Standard Time. In summer it turns the day an hour late, which only widens a window.
PUBMED_ZONE = timezone.get_fixed_timezone(timedelta(hours=-5))
# A record can become searchable some days after the date that it carries.
OVERLAP = timedelta(days=7)
FIRST_DAY, LAST_DAY = date(1700, 1, 1), date(3000, 1, 1)


def read_query(text: str) -> str:
    """Tidies a pasted query, and refuses one that cannot mean what its writer intends.

    PubMed forgives a stray bracket or quotation mark, but one would swallow the dates that we add.
    """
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
        depths = list(accumulate((letter == opening) - (letter == closing) for letter in unquoted))
        if min(depths) < 0 or depths[-1]:
            raise ValidationError(f"The brackets {opening} and {closing} do not pair up.")
    return query


def read_pmids(text: str) -> list[int]:
    """The PubMed ids in pasted numbers, links or citations: each once, in order."""
    pmids: dict[int, None] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        for word in _ids_in(clean(unicodedata.normalize("NFKC", line))):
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


def validate_since(day: date) -> None:
    if not FIRST_DAY <= day <= timezone.localdate():
        raise ValidationError(f"Choose a day from the year {FIRST_DAY.year} up to today.")


def pubmed_today() -> date:
    return timezone.now().astimezone(PUBMED_ZONE).date()


def windowed(query: str, since: date | None, window_start: date | None) -> str:
    """A query limited to what PubMed has added or indexed `since`, and changed from `window_start`.

    A record may begin to match long after its creation: when it gets its MeSH terms, or is revised.
    The Entry Date would not do, since PubMed sets it back for an article that arrives a year late.
    """
    limits = [(since, ("crdt", "mhda")), (window_start, ("crdt", "mhda", "lr"))]
    clauses = [" OR ".join(f"{day:%Y/%m/%d}:3000[{tag}]" for tag in tags) for day, tags in limits if day]
    return " AND ".join(f"({clause})" for clause in (query, *clauses))


class Slice(NamedTuple):
    """A part of a search that has too many hits for PubMed to list at once.

    It has ranges of Create Dates, as ordinals, and of ids. Neither changes, so no record is in two slices.
    """

    first_day: int = FIRST_DAY.toordinal()
    last_day: int = LAST_DAY.toordinal()
    first_pmid: int = 1
    last_pmid: int = MAX_PMID

    def of(self, term: str) -> str:
        """The search term for this slice."""
        whole = Slice()
        if self[:2] != whole[:2]:
            first, last = map(date.fromordinal, self[:2])
            term += f" AND {first:%Y/%m/%d}:{last:%Y/%m/%d}[crdt]"
        if self[2:] != whole[2:]:
            term += f" AND {self.first_pmid}:{self.last_pmid}[uid]"
        return term

    def halves(self, today: date) -> list["Slice"]:
        """Splits it by date, and then by id, since PubMed has loaded whole archives on one day."""
        if self.first_day < self.last_day:
            # The future is all but empty, and not worth halving.
            end = min(self.last_day, today.toordinal())
            middle = max(self.first_day, (self.first_day + end - 1) // 2)
            return [self._replace(last_day=middle), self._replace(first_day=middle + 1)]
        middle = (self.first_pmid + self.last_pmid) // 2
        return [self._replace(last_pmid=middle), self._replace(first_pmid=middle + 1)]


def _ids_in(line: str) -> list[str]:
    """The words of a line that should be ids."""
    if THOUSANDS.fullmatch(line):
        return [line]
    bare = DECORATION.sub(" ", re.sub(LINK, r" \1 ", line, flags=re.IGNORECASE))
    words = [word for piece in SEPARATORS.split(bare) if (word := piece.strip(".:*-"))]
    if all(map(whole_number, words)):
        return words
    # In a whole citation the other numbers are years and pages.
    named = [linked or labelled for linked, labelled in NAMED_ID.findall(line)]
    return named or words
