"""Finds the records that a search asks for.

Each term's records come from an index alone and are combined here. Joined in SQL, a broad search would
read the documents' wide rows, and do so again for the count, the page and each facet.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np

from annotation.documents.corpus.models import Document, primary_of
from annotation.findings.concepts.models import Mention
from annotation.findings.search.full_text import documents_with
from annotation.findings.search.ids import Ids, among, columns, distinct, parsed, replaced, shared
from annotation.findings.search.meanings import Combined, Meaning, Part, meaning_of
from annotation.findings.search.query import Query
from annotation.projects.models import Element, Project
from inference.concepts.asking import Joint


@dataclass
class Found:
    project: Project
    query: Query
    meanings: list[Meaning]
    # Listed documents: those with the most matching spans first, and then in order of import.
    records: Ids

    @cached_property
    def _reports(self) -> list[Ids]:
        return columns(Document.objects.filter(study__project=self.project), "id", "study")

    def studies_in(self, records: Ids) -> int:
        reports, studies = self._reports
        return len(distinct(replaced(records, reports, -studies)))

    @property
    def studies(self) -> int:
        return self.studies_in(self.records)


def find(project: Project, query: Query) -> Found:
    """A merged copy's words lead to its primary. Its accepted spans are among the primary's own."""
    meanings = [meaning_of(project, term) for term in query.terms]
    # Of every project, since naming this one would lead SQLite to the wrong index.
    copies, primaries = columns(Document.objects.copies().annotate(main=primary_of()), "id", "main")
    spans: list[Ids] = []

    def having(words: str) -> Ids:
        return replaced(documents_with(words), copies, primaries)

    @cache
    def everything() -> Ids:
        return columns(project.documents.all(), "id")[0]

    def meeting(one: Combined | Part, element: Element, is_wanted: bool = True) -> Ids:
        if isinstance(one, Combined):
            each = [meeting(part, element, is_wanted and one.joint is not Joint.NOT) for part in one.parts]
            if one.joint is Joint.NOT:
                return everything()[~np.isin(everything(), each[0])]
            return np.concatenate(each) if one.joint is Joint.OR else reduce(shared, each)
        if one.is_free_text:
            # The text can't say whether it denies them, so no record is left out on its word.
            return shared(having(one.label), everything()) if is_wanted else parsed("")
        if one.concept_ids:
            mentions = Mention.objects.filter(element=element, concept__in=among(one.concept_ids))
            documents = columns(mentions, "document")[0]
        else:
            documents = np.array(one.documents, dtype=np.int64)
        spans.extend([documents] * is_wanted)
        return documents

    alternatives = defaultdict(list)
    for meaning in meanings:
        term = meaning.term
        alternatives[term if term.exact else term.element].append(meeting(meaning.whole, term.element))
    conditions = [np.concatenate(either) for either in alternatives.values()] or [everything()]
    if query.text:
        conditions.append(having(query.text))
    records = distinct(reduce(shared, sorted(conditions, key=len)))
    return Found(project, query, meanings, _ranked(records[~np.isin(records, copies)], spans))


def _ranked(records: Ids, spans: list[Ids]) -> Ids:
    """`spans` has a document's id once for each of its matching spans."""
    if not spans:
        return records
    places = np.searchsorted(records, shared(np.concatenate(spans), records))
    return records[np.argsort(-np.bincount(places, minlength=len(records)), kind="stable")]
