"""Finds reports and studies, and suggests linking the reports that share a trial registry's number.

Suggestions are derived and never stored, so merging, unmerging and undoing an import cannot make them stale.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, Count, Exists, F, Min, OuterRef, Prefetch, Q, QuerySet
from django.db.models.functions import Coalesce

from annotation.documents.corpus.models import Document, Study, primary_of
from annotation.documents.studies.models import Registration
from annotation.formats.citations.registry_numbers import registry_numbers, registry_of
from annotation.projects.models import Project

# From a registration to the id of the listed document that it counts for.
REPORT = primary_of("document")
MAX_SHOWN = 100
STUDY = primary_of("document", "study")
# A report with no study is a study by itself.
STUDY_OR_REPORT = Coalesce(-STUDY, REPORT, output_field=BigIntegerField())


@dataclass(frozen=True)
class Report:
    """A record, seen as one report of a trial."""

    document: Document

    @property
    def numbers(self) -> list[str]:
        """The registry numbers that any of its copies gives."""
        copies = [self.document, *self.document.copies.all()]
        return sorted({found.number for copy in copies for found in copy.registrations.all()})

    @property
    def cites_several_trials(self) -> bool:
        """Whether it gives two numbers from one registry, as a review or a pooled analysis does."""
        numbers = self.numbers
        return len(set(map(registry_of, numbers))) < len(numbers)

    @property
    def citation(self) -> str:
        """Its first author and year, such as "Doe 2020"."""
        record = self.document.filled
        if not record.authors:
            return ""
        return f"{record.authors[0].partition(',')[0]} {record.year or ''}".strip()


@dataclass(frozen=True)
class Suggestion:
    """Reports that share a registry number, and are not yet one study."""

    number: str
    count: int
    reports: list[Report]


def reports_in(project: Project) -> QuerySet[Document]:
    """A project's records, with all that a `Report` reads."""
    return (
        project.documents.listed()
        .select_related("study")
        .prefetch_related("registrations", "copies__registrations")
    )


def primary_ids(project: Project, documents: Collection[int]) -> set[int]:
    return set(project.documents.filter(id__in=documents).primary_ids())


def studies_in(project: Project) -> QuerySet[Study]:
    """The studies with their records in `listed`, without any that an undone import has emptied."""
    return project.studies.filter(
        Exists(Document.objects.listed().filter(study=OuterRef("id")))
    ).prefetch_related(Prefetch("reports", reports_in(project), to_attr="listed"))


def search_reports(project: Project, words: str) -> QuerySet[Document]:
    """Finds reports by words of the title or authors, or by an identifier. A copy finds its primary."""
    in_citation = Q(*map(_in_citation, words.split()))
    registered = Registration.objects.filter(number__in=registry_numbers(words)).values("document")
    found = project.documents.filter(
        in_citation | Q(doi=words.lower()) | Q(pmid=words) | Q(id__in=registered)
    )
    return reports_in(project).filter(id__in=found.primary_ids())


def registrations_of(reports: Collection[int]) -> QuerySet[Registration]:
    """The registry numbers of these reports and of their merged copies."""
    return Registration.objects.filter(document__in=Document.objects.filter(id__in=reports).with_copies())


def shared_numbers(project: Project, dismissed: bool = False) -> QuerySet[Any]:
    """The numbers that reports of different studies give. A new report brings a dismissed one back."""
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
    """The suggestion for each row in a page of `shared_numbers`."""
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


def _in_citation(word: str) -> Q:
    return Q(title__icontains=word) | Q(authors__icontains=word)


def _shown(group: dict[int, tuple[int | None, bool]]) -> list[int]:
    """Cuts a large group to one report of each study, so that the rest can join it, and the unanswered."""
    leads = set({study: report for report, (study, _) in group.items() if study}.values())
    return sorted(sorted(group, key=lambda report: (report not in leads, group[report][1]))[:MAX_SHOWN])
