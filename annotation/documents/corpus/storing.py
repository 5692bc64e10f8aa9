"""Turns a file's entries into documents, and accounts for each one that is a copy or is rejected."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Min

from annotation.commands.citation_details import citation_of
from annotation.documents.corpus.models import Document, Import, ImportNote, Sentence, Split
from annotation.documents.corpus.services import count_listed
from annotation.formats.records import Record, Rejection
from annotation.projects.models import Project

# By order of arrival, which is also the order of labelling: even the first few abstracts that get
# votes include one for development.
DEV_EVERY, FIRST_DEV = 7, 2


@dataclass(frozen=True)
class SplitRecord:
    record: Record
    sentences: Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Stored:
    record: Record
    document: Document
    # The oldest document that is exactly the same, which may be its own. It takes the record's votes.
    first_copy: Document
    # Set where that is another one.
    note: ImportNote | None
    # The file was meant for another split than the one that the first copy has.
    in_other_split: bool


def store_records(source: Import, records: Sequence[SplitRecord]) -> list[Stored]:
    """Call it in a transaction, and save `source`'s counts afterwards. An exact copy is stored as merged."""
    project = source.project
    project.lock()
    source.refresh_from_db(fields=["added", "duplicates"])  # Merges change them.
    fingerprints = [_fingerprint(item.record) for item in records]
    known = _first_copies(project, {*fingerprints, *(_released_fingerprint(item.record) for item in records)})
    position = count_listed(project)

    documents = []
    for item, fingerprint in zip(records, fingerprints, strict=True):
        document = _document(source, item.record, fingerprint)
        if (first := known.setdefault(fingerprint, document)) is document:
            document.split = source.split or (Split.DEV if position % DEV_EVERY == FIRST_DEV else Split.TRAIN)
            position += 1
        else:
            # So that one text is never in two splits, even if the merge is undone.
            document.split = first.split
        documents.append(document)
    Document.objects.bulk_create(documents)
    Sentence.objects.bulk_create(
        Sentence(document=document, start=start, end=end)
        for document, item in zip(documents, records, strict=True)
        for start, end in item.sentences
    )

    stored = [
        _stored(source, item.record, document, known[document.fingerprint])
        for document, item in zip(documents, records, strict=True)
    ]
    copies = [item.document for item in stored if item.note]
    Document.objects.bulk_update(copies, ["merged_into"])
    ImportNote.objects.bulk_create(item.note for item in stored if item.note)
    source.added += len(stored) - len(copies)
    source.duplicates += len(copies)
    return stored


def stored_last(source: Import, record: Record) -> Stored:
    """What `store_records` gave for the import's latest record, for a job that resumes."""
    document = source.documents.latest("id")
    first = _first_copies(source.project, {document.fingerprint, _released_fingerprint(record)})[
        document.fingerprint
    ]
    in_other_split = first != document and source.split not in ("", first.split)
    return Stored(record, document, first, source.notes.filter(copy=document).first(), in_other_split)


def _stored(source: Import, record: Record, document: Document, first: Document) -> Stored:
    if first is document:
        return Stored(record, document, first, None, in_other_split=False)
    document.merged_into = primary = first.primary
    note = note_of(document, primary)
    if in_other_split := source.split not in ("", first.split):
        note.cause += f" It stays in the {first.split} split, and takes no votes from this copy."
    return Stored(record, document, first, note, in_other_split)


def note_of(copy: Document, primary: Document) -> ImportNote:
    return ImportNote(
        source_id=copy.source_id,
        kind=ImportNote.Kind.DUPLICATE,
        line=copy.line or 0,
        cause=same_as(primary),
        original=primary,
        copy=copy,
    )


def same_as(primary: Document) -> str:
    return f"The same as “{primary.heading}”."


def store_rejections(source: Import, rejections: Sequence[Rejection]) -> None:
    ImportNote.objects.bulk_create(
        ImportNote(source=source, kind=ImportNote.Kind.REJECTED, line=rejection.line, cause=rejection.cause)
        for rejection in rejections
    )
    source.rejected += len(rejections)


def _first_copies(project: Project, fingerprints: set[str]) -> dict[str, Document]:
    same = project.documents.filter(fingerprint__in=fingerprints).order_by()
    oldest = same.values("fingerprint").annotate(oldest=Min("id")).values("oldest")
    documents = Document.objects.filter(id__in=oldest).select_related("merged_into").order_by("-id")
    return {_fingerprint(document.record): document for document in documents}


def _fingerprint(record: Record) -> str:
    """Equal only for exact copies. A regular column keeps its title and author, but not its place."""
    citation = citation_of(record)
    place = [citation.volume, citation.issue, citation.pages, citation.registry_number]
    return _released_fingerprint(record, *(place if any(place) and not record.abstract else ()))


def _released_fingerprint(record: Record, *more: str) -> str:
    """As the first release stored it. A bare title such as "Editorial" says too little by itself."""
    identity: list[object] = [record.text, record.doi]
    if not record.abstract:
        identity += [record.pmid, record.authors, record.year, record.journal]
    return hashlib.sha256(ascii([*identity, *more]).encode()).hexdigest()


def _document(source: Import, record: Record, fingerprint: str) -> Document:
    return Document(
        project=source.project,
        source=source,
        external_id=record.id,
        line=record.line,
        title=record.title,
        abstract=record.abstract,
        text=record.text,
        authors=record.authors,
        year=record.year,
        journal=record.journal,
        doi=record.doi,
        pmid=record.pmid,
        original_fields=record.fields,
        fingerprint=fingerprint,
    )
