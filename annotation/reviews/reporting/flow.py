"""The counts of a PRISMA 2020 flow diagram."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count

from annotation.documents.corpus.models import count_listed
from annotation.formats.cleaning import clean
from annotation.reviews.reporting.full_texts import sought
from annotation.reviews.reporting.searches import identified_by
from annotation.reviews.screening.models import FullText, Review, Standing
from annotation.reviews.screening.queue import candidates_of

UNNAMED, NO_REASON = "Source not named", "No reason given"
# Cochrane's Central Register of Controlled Trials is a database of reports, despite its name.
REGISTER = re.compile(
    r"(?!.*(?:cochrane|central)).*(?:clinical ?trials?\.gov|regist(?:er|r)"
    r"|\b(?:ct\.gov|ictrp|isrctn|eudract|eu[ -]?ctr|ctis|anzctr|chictr|ctri|drks|umin|jrct|irct|pactr)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Tally:
    name: str
    count: int


@dataclass(frozen=True)
class Flow:
    databases: list[Tally]
    registers: list[Tally]
    left_out: list[Tally]
    duplicates: int
    unreadable: int
    half_screened: int
    in_conflict: int
    excluded: int
    not_retrieved: int
    awaiting_full_text: int
    reasons: list[Tally]
    reports_included: int
    studies_included: int

    @property
    def identified(self) -> int:
        return total(self.databases) + total(self.registers)

    @property
    def to_screen(self) -> int:
        return self.identified - self.duplicates - self.unreadable

    @property
    def unsettled(self) -> int:
        return self.to_screen - self.screened

    @property
    def not_screened(self) -> int:
        return self.unsettled - self.half_screened - self.in_conflict

    @property
    def screened(self) -> int:
        return self.excluded + self.sought

    @property
    def sought(self) -> int:
        return self.not_retrieved + self.awaiting_full_text + self.assessed

    @property
    def assessed(self) -> int:
        return self.reports_excluded + self.reports_included

    @property
    def reports_excluded(self) -> int:
        return total(self.reasons)

    @property
    def unnamed(self) -> int:
        return total(one for one in self.databases if one.name == UNNAMED)


def total(tallies: Iterable[Tally]) -> int:
    return sum(one.count for one in tallies)


def flow_of(review: Review) -> Flow:
    # Imports, merges and links take the first lock and decisions the second, so all counts are of one moment.
    with transaction.atomic():
        review.project.lock()
        review.lock()
        searches, others = identified_by(review.project)
        records = count_listed(review.project)
        standings = Counter(
            dict(candidates_of(review).order_by().values_list("standing").annotate(Count("id")))
        )
        decided = list(
            sought(review).order_by().values_list("full_text", "full_text_reason").annotate(Count("id"))
        )
        studies = list(sought(review, FullText.INCLUDED).values_list("document__study", flat=True))
    sources = _tallies((source.database or UNNAMED, count) for source, count in (searches | others).items())
    unreadable = sum(source.rejected for source in searches)
    reasons = _tallies((why or NO_REASON, n) for state, why, n in decided if state == FullText.EXCLUDED)
    return Flow(
        databases=[one for one in sources if not REGISTER.match(one.name)],
        registers=[one for one in sources if REGISTER.match(one.name)],
        left_out=_tallies((source.filename, source.read - count) for source, count in others.items()),
        duplicates=total(sources) - unreadable - records,
        unreadable=unreadable,
        half_screened=standings[Standing.HALF],
        in_conflict=standings[Standing.CONFLICT],
        excluded=standings[Standing.EXCLUDE],
        not_retrieved=sum(n for state, _, n in decided if state == FullText.NOT_RETRIEVED),
        awaiting_full_text=sum(n for state, _, n in decided if not state),
        reasons=reasons,
        reports_included=len(studies),
        studies_included=sum(not study for study in studies) + len(set(filter(None, studies))),
    )


def _tallies(counts: Iterable[tuple[str, int]]) -> list[Tally]:
    """The largest first. Names that differ only in case are one."""
    names: dict[str, str] = {}
    sums: Counter[str] = Counter()
    for name, count in counts:
        sums[names.setdefault(clean(name).casefold(), clean(name))] += count
    return [Tally(*one) for one in sorted(sums.items(), key=lambda one: (-one[1], one[0])) if one[1]]
