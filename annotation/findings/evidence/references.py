"""Every listed document as RIS, with its phrases as keywords."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from annotation.commands.citation_details import citation_of
from annotation.documents.corpus.models import Document
from annotation.findings.evidence.reports import Report, batches, distinct, load_reports
from annotation.formats.writers.ris_writer import RIS_START, Line, keyword, note, ris_record
from annotation.projects.models import Project

# What `filled` leaves out, and a merged copy may have.
DETAILS = ("abstract", "volume", "issue", "pages")


def references_ris(project: Project) -> Iterator[str]:
    yield RIS_START
    for ids in batches(list(project.documents.listed().values_list("id", flat=True))):
        yield "".join(reference_of(one.document, _findings(one)) for one in load_reports(project, ids))


def reference_of(document: Document, more: list[Line]) -> str:
    citations = [citation_of(one.record) for one in (document, *document.copies.all())]
    known = {name: next(filter(None, (getattr(one, name) for one in citations)), "") for name in DETAILS}
    record = replace(document.filled, abstract=known.pop("abstract"))
    return ris_record(record, document.source.format, more=more, **known)


def _findings(report: Report) -> list[Line]:
    """The note repeats the keywords, since a long one is cut short."""
    terms = defaultdict(list)
    for phrase in sorted(distinct(report.phrases), key=lambda phrase: phrase.span.element.id):
        terms[f"{phrase.span.element.name} ({phrase.by})"].append(phrase.text)
    keywords = [keyword(f"{label}: {text}") for label, texts in terms.items() for text in texts]
    document = report.document
    parts = [f"Picolight document {document.id}", f"Sources: {'; '.join(report.sources)}"]
    parts += [f"Study: {document.study.name}"] if document.study else []
    parts += [f"{label}: {'; '.join(texts)}" for label, texts in terms.items()]
    return [*keywords, note("RN", parts)]
