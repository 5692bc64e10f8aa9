"""Reports that share a registry number, and are not yet one study.

Suggestions are derived and never stored, so merging, unmerging and undoing an import cannot make them stale.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, Count, F, Min, Q, QuerySet
from django.db.models.functions import Coalesce

from annotation.documents.corpus.models import primary_of
from annotation.documents.studies.models import Registration
from annotation.documents.studies.reports import REPORT, Report, reports_in
from annotation.projects.models import Project

MAX_SHOWN = 100
STUDY = primary_of("document", "study")
# A report with no study is a study by itself.
STUDY_OR_REPORT = Coalesce(-STUDY, REPORT, output_field=BigIntegerField())


@dataclass(frozen=True)
class Suggestion:
    number: str
    count: int
    reports: list[Report]


def shared_numbers(project: Project, dismissed: bool = False) -> QuerySet[Any]:
    """A dismissed number is suggested again when a new report gives it."""
    apart = (
        Registration.objects.filter(document__project=project)
        .values("number")
        .annotate(
            studies=Count(STUDY_OR_REPORT, distinct=True),
            reports=Count(REPORT, distinct=True),
            answers=Count(REPORT, distinct=True, filter=Q(answered=True)),
            first=Min("id"),
        )
        .filter(studies__gt=1)
        .order_by("first")
    )
    return apart.filter(answers=F("reports")) if dismissed else apart.filter(answers__lt=F("reports"))


def suggestions(project: Project, shared: Iterable[dict[str, Any]]) -> list[Suggestion]:
    """For a page of `shared_numbers`."""
    counts = {row["number"]: row["reports"] for row in shared}
    # number -> report -> its study, and whether it has been answered for
    groups: dict[str, dict[int, tuple[int | None, bool]]] = {number: {} for number in counts}
    rows = Registration.objects.filter(document__project=project, number__in=counts).order_by(
        "answered", "id"
    )
    for number, report, study, answered in rows.values_list("number", REPORT, STUDY, "answered"):
        groups[number][report] = (study, answered)
    shown = {number: _shown(group) for number, group in groups.items()}
    documents = reports_in(project).in_bulk({report for group in shown.values() for report in group})
    return [
        Suggestion(number, counts[number], [Report(documents[one]) for one in group if one in documents])
        for number, group in shown.items()
    ]


def _shown(group: dict[int, tuple[int | None, bool]]) -> list[int]:
    """Of a very large group: one report of each study, so that the rest can join it, then the unanswered."""
    leads = set({study: report for report, (study, _) in group.items() if study}.values())
    return sorted(sorted(group, key=lambda report: (report not in leads, group[report][1]))[:MAX_SHOWN])
