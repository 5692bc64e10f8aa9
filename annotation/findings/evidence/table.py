"""The evidence table: a row for each study, and a cell for each element."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import BigIntegerField, F, Q
from django.db.models.functions import Coalesce

from annotation.documents.corpus.models import Document, primary_of
from annotation.findings.evidence.reports import Phrase, Report, batches, distinct, load_reports
from annotation.formats.cleaning import clean
from annotation.pico.review.exports import PERSON, not_yet_read
from annotation.pico.review.spans import complete_elements
from annotation.projects.models import Element, Project

MAX_SEARCH_CHARS = 200
# A row's key: its study's id negated, or else its one document's id.
ROW_KEY = Coalesce(-F("study"), "id", output_field=BigIntegerField())
AFTER_SURNAME = re.compile(r",.*| (?:[A-Z]\.?-?){1,3}$")


class Gap(StrEnum):
    """Why a cell has no phrases, or may lack some."""

    NOT_READ = "not read yet"
    PARTLY_READ = "some reports not read yet"
    NOT_CHECKED = "not checked yet"
    NONE_FOUND = "none found"
    NONE_CONFIRMED = "none, confirmed"

    @property
    def is_pending(self) -> bool:
        return self not in (Gap.NONE_FOUND, Gap.NONE_CONFIRMED)


@dataclass(frozen=True)
class Cell:
    element: Element
    phrases: list[Phrase]
    gap: Gap | None


@dataclass(frozen=True)
class Row:
    reports: list[Report]
    cells: list[Cell]

    @property
    def name(self) -> str:
        """The study's own, or else as a review would cite its report."""
        document = self.reports[0].document
        if document.study:
            return document.study.name
        if not (authors := document.filled.authors):
            return document.external_id
        return f"{AFTER_SURNAME.sub('', authors[0])} {document.filled.year or ''}".strip()

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(source for report in self.reports for source in report.sources))


def row_keys(project: Project, search: str = "") -> list[int]:
    """In order of import. A study is found when any of its reports or their copies has all of the words."""
    if not (words := clean(search).split()):
        return list(dict.fromkeys(project.documents.listed().values_list(ROW_KEY, flat=True)))
    found = project.documents.filter(*map(_has_word, words))
    key = Coalesce(-primary_of(field="study"), primary_of(), output_field=BigIntegerField())
    return list(dict.fromkeys(found.values_list(key, flat=True)))


def load_rows(project: Project, keys: Sequence[int], people_only: bool = False) -> list[Row]:
    in_rows = Q(id__in=[key for key in keys if key > 0]) | Q(study__in=[-key for key in keys if key < 0])
    # Without the project, whose index SQLite would prefer and then read whole.
    key_of = dict(Document.objects.filter(in_rows).order_by().values_list("id", ROW_KEY))
    reports = defaultdict(list)
    for report in load_reports(project, list(key_of)):
        reports[key_of[report.document.id]].append(report)
    elements = list(project.elements.all())
    return [
        Row(reports[key], [_cell(element, reports[key], people_only) for element in elements])
        for key in keys
        if key in reports
    ]


def all_rows(project: Project, search: str = "", people_only: bool = False) -> Iterator[Row]:
    for keys in batches(row_keys(project, search)):
        yield from load_rows(project, keys, people_only)


def _has_word(word: str) -> Q:
    anywhere = [("text__icontains", word), ("authors__icontains", word)]
    anywhere += [(f"{field}__iexact", word) for field in ("year", "doi", "pmid", "external_id")]
    return Q(*anywhere, ("study__name__icontains", word), _connector=Q.OR)


def _cell(element: Element, reports: list[Report], people_only: bool) -> Cell:
    phrases, unread, complete = [], [], []
    for report in reports:
        own = [phrase for phrase in report.phrases if phrase.span.element.id == element.id]
        phrases += [phrase for phrase in own if phrase.by == PERSON or not people_only]
        complete.append(element.key in complete_elements(report.document))
        unread.append(not own and not complete[-1] and bool(not_yet_read(report.document, [element.key])))

    if any(unread):
        gap = Gap.NOT_READ if all(unread) else Gap.PARTLY_READ
    elif phrases:
        gap = None
    elif all(complete):
        gap = Gap.NONE_CONFIRMED
    else:
        gap = Gap.NOT_CHECKED if people_only else Gap.NONE_FOUND
    return Cell(element, distinct(phrases), gap)
