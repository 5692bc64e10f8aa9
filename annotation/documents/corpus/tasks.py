from collections import Counter
from collections.abc import Sequence
from itertools import islice

from annotation.documents.corpus.models import Import, ImportNote
from annotation.documents.corpus.reading import spool_import
from annotation.documents.corpus.services import IMPORT
from annotation.documents.corpus.storing import (
    SplitRecord,
    Stored,
    store_records,
    store_rejections,
    stored_last,
)
from annotation.documents.corpus.voted_elements import keys_for, question_about, renamed, unknown_among
from annotation.documents.duplicates.merging import pair_exact_copies
from annotation.documents.duplicates.searching import search, start_search
from annotation.documents.studies.registrations import note_registrations
from annotation.formats.records import Record, Rejection
from annotation.pico.crowd.questions import given_votes, import_votes, note_left_out, open_questions
from annotation.pico.review.highlighting import start_highlighting
from annotation.projects.services import create_element
from annotation.reviews.screening.relearning import mark_stale
from inference.text.segmentation import split_sentences
from reviewapp.errors import Refusal
from reviewapp.jobs.pacing import ROWS_PER_TEXT, in_writes, rows_per_write
from reviewapp.jobs.running import Run, Stop, job_task


@job_task(IMPORT)
def import_file(run: Run) -> None:
    source = Import.objects.get(job_id=run.job_id)
    try:
        _store_file(run, source)
        search(run, source.project, source)
    except Stop:
        # What a cancelled import has stored stays, and must not be counted twice.
        if Import.objects.filter(id=source.id, job__cancel_requested=True, added__gt=0).exists():
            start_search(source.project)
        raise
    run.advance(source.read, source.read)
    with run.writing():
        source.refresh_from_db()
        mark_stale(*source.project.reviews.all())
        run.finish(f"Added {source.added:,} of {source.read:,} records")


def _store_file(run: Run, source: Import) -> None:
    """The whole file is read before anything is stored, so a refused file leaves no trace."""
    run.say(f"Reading {source.filename}")
    with spool_import(source, run.check) as file:
        source.format = file.format
        source.is_search &= not (file.voted_elements or file.is_own_export)
        keys = _settle_elements(run, source, file.voted_elements)
        entries = (renamed(entry, keys) for entry in file.entries)
        # The counts commit with each batch, so an interrupted import resumes where it stopped.
        for last in islice(entries, max(source.read - 1, 0), source.read):
            if isinstance(last, Record) and _count_votes(last) > rows_per_write():
                _store_many_votes(run, source, stored_last(source, last))
        elements = source.project.elements.count()
        for batch in in_writes(map(_split, entries), lambda entry: _rows(entry, elements)):
            run.advance(source.read, file.count)
            _store_batch(run, source, batch)


def _split(entry: Record | Rejection) -> SplitRecord | Rejection:
    if isinstance(entry, Rejection):
        return entry
    return SplitRecord(entry, entry.given_offsets or split_sentences(entry.text))


def _rows(entry: SplitRecord | Rejection, elements: int) -> int:
    """A record brings its document, its sentences, their questions and its votes."""
    if isinstance(entry, Rejection):
        return 1
    return ROWS_PER_TEXT + len(entry.sentences) * (1 + elements) + _count_votes(entry.record)


def _count_votes(record: Record) -> int:
    return sum(len(votes) for sentence in record.sentences or () for votes in sentence.votes.values())


def _store_batch(run: Run, source: Import, batch: Sequence[SplitRecord | Rejection]) -> None:
    records = [entry for entry in batch if isinstance(entry, SplitRecord)]
    # Then the batch is that one record.
    has_many_votes = any(_count_votes(entry.record) > rows_per_write() for entry in records)
    with run.writing():
        stored = store_records(source, records)
        store_rejections(source, [entry for entry in batch if isinstance(entry, Rejection)])
        note_registrations([item.document for item in stored])
        pair_exact_copies(source, stored)
        open_questions(source.project, [item.first_copy.id for item in stored])
        if not has_many_votes:
            left_out: Counter[ImportNote] = Counter()
            source.votes += import_votes(source.project, list(given_votes(stored)), left_out)
            note_left_out(left_out)
        source.save(update_fields=["format", "is_search", "added", "duplicates", "rejected", "votes"])
        # After a batch of copies it would search the whole project in vain.
        if any(not item.note for item in stored):
            start_highlighting(source.project)
    if has_many_votes:
        _store_many_votes(run, source, stored[0])


def _store_many_votes(run: Run, source: Import, stored: Stored) -> None:
    """For a record whose votes need several transactions. Doing it twice adds nothing."""
    left_out: Counter[ImportNote] = Counter()
    for votes in in_writes(given_votes([stored])):
        with run.writing():
            source.votes += import_votes(source.project, votes, left_out)
            source.save(update_fields=["votes"])
    with run.writing():
        note_left_out(left_out)


def _settle_elements(run: Run, source: Import, names: set[str]) -> dict[str, str]:
    """Adds those that the admin has called new, and returns each name's key."""
    project = source.project
    with run.writing():
        project.lock()
        if unknown := unknown_among(project, names, source.elements):
            Import.objects.filter(id=source.id).update(unknown_elements=unknown)
        else:
            keys = keys_for(project, names, source.elements)
            for key in sorted(set(keys.values()) - {"", *project.elements.values_list("key", flat=True)}):
                create_element(project, name=key)
                run.say(f"Added the element “{key}”")
    if unknown:
        raise Refusal(question_about(source.filename, unknown))
    return keys
