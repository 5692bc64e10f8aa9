"""The jobs that load a vocabulary, and that link spans to its concepts."""

import time
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from more_itertools import chunked

from annotation.documents.corpus.models import Document
from annotation.findings.concepts import mentions
from annotation.findings.concepts.models import Concept, Linking, Vocabulary
from annotation.findings.concepts.vocabularies import LOADING, download_mesh, store_concepts
from annotation.formats.records import FormatError
from annotation.formats.vocabulary import ConceptRow, VocabularyFile, read_vocabulary
from annotation.pico.review.models import SpanChange
from annotation.projects.models import Project
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Job
from reviewapp.jobs.running import Run, job_task

# Small enough that nobody waits long for SQLite's one write lock. Deleting a concept deletes its mentions.
STORED_PER_WRITE = 1_000
DELETED_PER_WRITE = 250

DOCUMENTS_PER_WRITE = 100
# A pass over a large project takes minutes, so it lets other jobs go first this often.
TURN_SECONDS = 5


@job_task(LOADING)
def load_vocabulary(run: Run) -> None:
    """Loads or removes a project's vocabulary.

    The whole file is read before anything is stored, so a refused one leaves the last vocabulary whole.
    """
    vocabulary = Vocabulary.objects.get(job_id=run.job_id)
    try:
        found = _read_file(run, vocabulary) if vocabulary.name else VocabularyFile([])
    except Refusal:
        vocabulary.file.delete()
        raise
    with run.writing():
        # From here on, stopping would leave half of each vocabulary.
        Job.objects.filter(id=run.job_id).update(cancellable=False)
    _replace_concepts(run, vocabulary.project, found.entries)
    vocabulary.size, vocabulary.is_mesh = len(found.entries), found.is_mesh
    vocabulary.year, vocabulary.loaded_at = vocabulary.year or found.year, timezone.now()
    with run.writing():
        vocabulary.save()
        mentions.start_linking(vocabulary.project)
        run.finish(f"Loaded {vocabulary.size:,} concepts" if vocabulary.name else "Removed")
    vocabulary.file.delete()


@job_task(mentions.LINKING)
def link_concepts(run: Run) -> None:
    """Derives mentions again until none is out of date."""
    run.say("Going through the abstracts")
    done = 0
    while True:
        linking = Linking.objects.select_related("project").get(job_id=run.job_id)
        left = max(_not_yet_passed(linking).count(), _changes(linking).count())
        total, deadline = done + left, time.monotonic() + TURN_SECONDS
        while time.monotonic() < deadline:
            run.advance(min(done, total), total)
            linking.refresh_from_db(fields=["after", "edition"])
            if linking.after is None and not _changes(linking).exists():
                with run.writing():
                    return run.finish("Every span is linked")
            done += _link_a_batch(run, linking)
        if run.holds_up_others():
            return run.step_aside()


def _read_file(run: Run, vocabulary: Vocabulary) -> VocabularyFile:
    try:
        if not vocabulary.from_nlm:
            with vocabulary.file.open("rb") as file:
                return _parse_file(run, file, vocabulary.file.size)
        # In the data folder, since the system's temporary one may be in memory.
        with TemporaryFile(dir=settings.DATA) as file:
            run.say("Downloading, in kilobytes")
            vocabulary.year = download_mesh(
                file, lambda done, total: run.advance(done // 1000, total // 1000)
            )
            size = file.tell()
            file.seek(0)
            return _parse_file(run, file, size)
    except FormatError as error:
        raise Refusal(f"{vocabulary.name}: {error}") from error


def _parse_file(run: Run, file: IO[bytes], size: int) -> VocabularyFile:
    run.say("Reading the file, in kilobytes")
    return read_vocabulary(file, lambda done: run.advance(done // 1000, size // 1000))


def _replace_concepts(run: Run, project: Project, rows: Sequence[ConceptRow]) -> None:
    codes = {row.code for row in rows}
    # Span groups have no code, and stay.
    stored = project.concepts.filter(code__gt="").values_list("id", "code")
    obsolete = [pk for pk, code in stored if code not in codes]
    done, total = 0, len(rows) + len(obsolete)
    run.say("Storing the concepts" if rows else "Removing the concepts")
    to_store = [(some, ()) for some in chunked(rows, STORED_PER_WRITE)]
    to_delete = [((), ids) for ids in chunked(obsolete, DELETED_PER_WRITE)]
    for some, ids in [*to_store, *to_delete]:
        with run.writing():
            project.lock()
            mentions.mark_all_stale(project)
            store_concepts(project, some)
            Concept.objects.filter(id__in=ids).delete()
        done += len(some) + len(ids)
        run.advance(done, total)


def _changes(linking: Linking) -> QuerySet[SpanChange]:
    return SpanChange.objects.filter(project=linking.project_id)


def _not_yet_passed(linking: Linking) -> QuerySet[Document]:
    """The documents that a pass over them all has still to link."""
    documents = linking.project.documents
    return documents.none() if linking.after is None else documents.filter(id__gt=linking.after)


def _link_a_batch(run: Run, linking: Linking) -> int:
    """Links the documents that changed last and the next of any pass, and returns how many.

    It stores nothing if the vocabulary or a correction changed meanwhile, which `edition` shows.
    """
    project = linking.project
    changes = dict(_changes(linking).order_by("-id").values_list("id", "document")[:DOCUMENTS_PER_WRITE])
    ahead = list(_not_yet_passed(linking).values_list("id", flat=True)[:DOCUMENTS_PER_WRITE])
    documents = {*changes.values(), *ahead}
    links, index = mentions.find_links(project, documents)
    with run.writing():
        project.lock()
        unchanged = Linking.objects.filter(id=linking.id, edition=linking.edition)
        if not unchanged.update(after=ahead[-1] if ahead else None):
            return 0
        mentions.store_mentions(project, documents, links, index)
        SpanChange.objects.filter(id__in=changes).delete()
    return len(documents)
