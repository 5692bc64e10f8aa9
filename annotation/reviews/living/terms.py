"""The limits that are added to a user's query: its window of dates, and its slices when it is large."""

from datetime import date, timedelta
from typing import NamedTuple

from django.utils import timezone

from annotation.reviews.living.pasted import MAX_PMID

# Eastern Standard Time. In summer it turns the day an hour late, which only widens a window.
PUBMED_ZONE = timezone.get_fixed_timezone(timedelta(hours=-5))
# A record can become searchable some days after the date that it carries.
OVERLAP = timedelta(days=7)
FIRST_DAY, LAST_DAY = date(1700, 1, 1), date(3000, 1, 1)


def pubmed_today() -> date:
    return timezone.now().astimezone(PUBMED_ZONE).date()


def windowed(query: str, since: date | None, window_start: date | None) -> str:
    """A record may begin to match long after its creation: when it gets its MeSH terms, or is revised.

    The Entry Date would not do, since PubMed sets it back for an article that arrives a year late.
    """
    limits = [(since, ("crdt", "mhda")), (window_start, ("crdt", "mhda", "lr"))]
    clauses = [" OR ".join(f"{day:%Y/%m/%d}:3000[{tag}]" for tag in tags) for day, tags in limits if day]
    return " AND ".join(f"({clause})" for clause in (query, *clauses))


class Slice(NamedTuple):
    """Ranges of Create Dates, as ordinals, and of ids. Neither changes, so no record is in two slices."""

    first_day: int = FIRST_DAY.toordinal()
    last_day: int = LAST_DAY.toordinal()
    first_pmid: int = 1
    last_pmid: int = MAX_PMID

    def of(self, term: str) -> str:
        whole = Slice()
        if self[:2] != whole[:2]:
            first, last = map(date.fromordinal, self[:2])
            term += f" AND {first:%Y/%m/%d}:{last:%Y/%m/%d}[crdt]"
        if self[2:] != whole[2:]:
            term += f" AND {self.first_pmid}:{self.last_pmid}[uid]"
        return term

    def halves(self, today: date) -> list["Slice"]:
        """By date, and then by id, since PubMed has loaded whole archives on one day."""
        if self.first_day < self.last_day:
            # The future is all but empty, and not worth halving.
            end = min(self.last_day, today.toordinal())
            middle = max(self.first_day, (self.first_day + end - 1) // 2)
            return [self._replace(last_day=middle), self._replace(first_day=middle + 1)]
        middle = (self.first_pmid + self.last_pmid) // 2
        return [self._replace(last_pmid=middle), self._replace(first_pmid=middle + 1)]
