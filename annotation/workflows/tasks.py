from collections.abc import Sequence
from itertools import islice

from annotation.corpus.models import Import
from annotation.corpus.reading import spool_import
from annotation.corpus.services import IMPORT
from annotation.corpus.storing import SplitRecord, store_records, store_rejections
from annotation.crowd.questions import import_votes, open_questions
from annotation.duplicates.merging import pair_exact_copies
from annotation.duplicates.searching import search
from annotation.formats.records import Record, Rejection
from annotation.projects.models import Project
from annotation.review.highlighting import start_highlighting
from annotation.screening.relearning import mark_stale
from annotation.studies.registrations import note_registrations
from annotation.workflows.elements import OPENING_QUESTIONS, add_element
from inference.segmentation import split_sentences
from reviewapp.jobs.running import Run, job_task

# Small enough that a vote never waits long for SQLite's one write lock.
DOCUMENTS_PER_WRITE = 100


@job_task(IMPORT)
def import_file(run: Run) -> None:
    source = Import.objects.get(job_id=run.job_id)
    _store_file(run, source)
    search(run, source.project, source)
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
        _add_unknown_elements(run, source.project, file.voted_elements)
        # The counts commit with each batch, so an interrupted import resumes where it stopped.
        left = islice(file.entries, source.read, None)
        while batch := list(islice(left, DOCUMENTS_PER_WRITE)):
            run.advance(source.read, file.count)
            _store_batch(run, source, batch)


def _store_batch(run: Run, source: Import, batch: Sequence[Record | Rejection]) -> None:
    records = [
        SplitRecord(entry, entry.given_offsets or split_sentences(entry.text))
        for entry in batch
        if isinstance(entry, Record)
    ]
    with run.writing():
        stored = store_records(source, records)
        store_rejections(source, [entry for entry in batch if isinstance(entry, Rejection)])
        note_registrations([item.document for item in stored])
        pair_exact_copies(source, stored)
        open_questions(source.project, [item.first_copy.id for item in stored])
        source.votes += import_votes(source.project, stored)
        source.save(update_fields=["format", "is_search", "added", "duplicates", "rejected", "votes"])
        # After a batch of copies it would search the whole project in vain.
        if any(not item.note for item in stored):
            start_highlighting(source.project)


def _add_unknown_elements(run: Run, project: Project, voted_on: set[str]) -> None:
    with run.writing():
        project.lock()
        for key in sorted(voted_on - set(project.elements.values_list("key", flat=True))):
            add_element(project, name=key)
            run.say(f"Added the element “{key}”, since the file has votes on it")


@job_task(OPENING_QUESTIONS)
def open_new_questions(run: Run) -> None:
    project = Project.objects.get(jobs=run.job_id)
    documents = list(project.documents.listed().values_list("id", flat=True))
    for start in range(0, len(documents), DOCUMENTS_PER_WRITE):
        run.advance(start, len(documents))
        with run.writing():
            open_questions(project, documents[start : start + DOCUMENTS_PER_WRITE])
    run.advance(len(documents), len(documents))
    with run.writing():
        run.finish("The questions are ready for workers")
