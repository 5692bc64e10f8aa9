"""Listed documents, as the pages and the API of studies show them."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet

from annotation.documents.corpus.models import Document, Study, primary_of
from annotation.documents.studies.models import Registration
from annotation.formats.citations.registry_numbers import registry_numbers, registry_of
from annotation.projects.models import Project

# From a registration to the id of the listed document that it counts for.
REPORT = primary_of("document")


@dataclass(frozen=True)
class Report:
    document: Document

    @property
    def numbers(self) -> list[str]:
        copies = [self.document, *self.document.copies.all()]
        return sorted({found.number for copy in copies for found in copy.registrations.all()})

    @property
    def cites_several_trials(self) -> bool:
        """As a review or a pooled analysis does. One trial may be in several registries, but once in each."""
        numbers = self.numbers
        return len(set(map(registry_of, numbers))) < len(numbers)

    @property
    def citation(self) -> str:
        """Such as "Doe 2020"."""
        record = self.document.filled
        if not record.authors:
            return ""
        return f"{record.authors[0].partition(',')[0]} {record.year or ''}".strip()


def reports_in(project: Project) -> QuerySet[Document]:
    return (
        project.documents.listed()
        .select_related("study")
        .prefetch_related("registrations", "copies__registrations")
    )


def primary_ids(project: Project, documents: Collection[int]) -> set[int]:
    return set(project.documents.filter(id__in=documents).primary_ids())


def studies_in(project: Project) -> QuerySet[Study]:
    """Each has its documents in `listed`. Undoing an import can leave a study with none."""
    return project.studies.filter(
        Exists(Document.objects.listed().filter(study=OuterRef("id")))
    ).prefetch_related(Prefetch("reports", reports_in(project), to_attr="listed"))


def search_reports(project: Project, words: str) -> QuerySet[Document]:
    """By words of the title or the authors, or by an identifier. A merged copy finds its primary."""
    in_citation = Q(*map(_in_citation, words.split()))
    registered = Registration.objects.filter(number__in=registry_numbers(words)).values("document")
    found = project.documents.filter(
        in_citation | Q(doi=words.lower()) | Q(pmid=words) | Q(id__in=registered)
    )
    return reports_in(project).filter(id__in=found.primary_ids())


def _in_citation(word: str) -> Q:
    return Q(title__icontains=word) | Q(authors__icontains=word)
