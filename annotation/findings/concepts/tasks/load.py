from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings
from django.utils import timezone

from annotation.findings.concepts.index import batches
from annotation.findings.concepts.models import Concept, Vocabulary
from annotation.findings.concepts.nlm import download_mesh
from annotation.findings.concepts.scheduling import outdate_all, start_linking
from annotation.findings.concepts.storing import obsolete_concepts, store_entries
from annotation.findings.concepts.vocabularies import LOADING
from annotation.formats.records import FormatError
from annotation.formats.vocabularies.vocabulary import VocabularyFile, read_vocabulary
from annotation.formats.vocabularies.vocabulary_entries import Entry
from annotation.projects.models import Project
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Job
from reviewapp.jobs.running import Run, job_task

# Small enough that nobody waits long for SQLite's one write lock. Deleting a concept deletes its mentions.
STORED_PER_WRITE = 1_000
DELETED_PER_WRITE = 250


@job_task(LOADING)
def load_vocabulary(run: Run) -> None:
    """The whole file is read before anything is stored, so a refused one leaves the last vocabulary whole."""
    vocabulary = Vocabulary.objects.get(job_id=run.job_id)
    try:
        found = _read(run, vocabulary) if vocabulary.name else VocabularyFile([])
    except Refusal:
        vocabulary.file.delete()
        raise
    with run.writing():
        # From here on, stopping would leave half of each vocabulary.
        Job.objects.filter(id=run.job_id).update(cancellable=False)
    _store(run, vocabulary.project, found.entries)
    vocabulary.size, vocabulary.is_mesh = len(found.entries), found.is_mesh
    vocabulary.year, vocabulary.loaded_at = vocabulary.year or found.year, timezone.now()
    with run.writing():
        vocabulary.save()
        start_linking(vocabulary.project)
        run.finish(f"Loaded {vocabulary.size:,} concepts" if vocabulary.name else "Removed")
    vocabulary.file.delete()


def _read(run: Run, vocabulary: Vocabulary) -> VocabularyFile:
    try:
        if not vocabulary.from_nlm:
            with vocabulary.file.open("rb") as file:
                return _parse(run, file, vocabulary.file.size)
        # In the data folder, since the system's temporary one may be in memory.
        with TemporaryFile(dir=settings.DATA) as scratch:
            run.say("Downloading, in kilobytes")
            vocabulary.year = download_mesh(
                scratch, lambda done, total: run.advance(done // 1000, total // 1000)
            )
            size = scratch.tell()
            scratch.seek(0)
            return _parse(run, scratch, size)
    except FormatError as error:
        raise Refusal(f"{vocabulary.name}: {error}") from error


def _parse(run: Run, file: IO[bytes], size: int) -> VocabularyFile:
    run.say("Reading the file, in kilobytes")
    return read_vocabulary(file, lambda done: run.advance(done // 1000, size // 1000))


def _store(run: Run, project: Project, entries: Sequence[Entry]) -> None:
    obsolete = obsolete_concepts(project, entries)
    done, total = 0, len(entries) + len(obsolete)

    @contextmanager
    def step(size: int) -> Iterator[None]:
        nonlocal done
        with run.writing():
            project.lock()
            outdate_all(project)
            yield
        done += size
        run.advance(done, total)

    run.say("Storing the concepts" if entries else "Removing the concepts")
    for some in batches(entries, STORED_PER_WRITE):
        with step(len(some)):
            store_entries(project, some)
    for ids in batches(obsolete, DELETED_PER_WRITE):
        with step(len(ids)):
            Concept.objects.filter(id__in=ids).delete()
