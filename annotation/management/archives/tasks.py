"""The jobs that make an archive and restore one."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import uuid4

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import FileField

from annotation.management.archives import archive_zip
from annotation.management.archives.archive_zip import PEOPLE, ArchiveManifest, ArchiveReader
from annotation.management.archives.contributors import people_of
from annotation.management.archives.models import ARCHIVING, RESTORING, Archive, Restoration
from annotation.management.archives.services import drop, undo_step
from annotation.management.archives.tables import TABLES, Table
from annotation.management.archives.unpacking import Unpacker
from annotation.projects.models import Project
from reviewapp.backups import dialects
from reviewapp.checked_zips import ZipWriter, lines_of
from reviewapp.errors import Refusal
from reviewapp.jobs.models import ACTIVE
from reviewapp.jobs.running import Run, job_task

ROWS_PER_FETCH = 500
# A higher level could pack a repetitive project past `archive_zip.MAX_RATIO`.
COMPRESSION_LEVEL = 3


@job_task(ARCHIVING)
def make_archive(run: Run) -> None:
    archive = Archive.objects.get(job_id=run.job_id)
    # In the data folder, since the system's temporary one may be in memory.
    with TemporaryFile(dir=settings.DATA) as scratch:
        manifest = _pack(run, archive.project, scratch)
        summary = f"Archived {manifest.rows:,} rows"
        if lost := len(manifest.lost_files):
            summary += f". Files missing from the data folder, and so from the archive: {lost:,}"
        with run.writing():
            archive.file.delete(save=False)  # That of an attempt that was cut short.
            archive.file.name = key = f"archives/{uuid4().hex}.zip"
            archive.save()
        try:
            default_storage.save(key, File(scratch))
            with run.writing():
                archive.size = default_storage.size(key)
                archive.save()
                run.advance(manifest.rows, manifest.rows)
                run.finish(summary)
        except Exception:
            default_storage.delete(key)
            raise
    for older in archive.project.archives.filter(id__lt=archive.id):
        drop(older)


@job_task(RESTORING)
def restore(run: Run) -> None:
    restoration = Restoration.objects.get(job_id=run.job_id)
    _take_out(run, restoration)  # What an attempt that was cut short had stored.
    try:
        with restoration.file.open("rb") as file:
            Unpacker(run, restoration, ArchiveReader(file)).unpack()
    except Refusal:
        _take_out(run, restoration)
        raise


def _take_out(run: Run, restoration: Restoration) -> None:
    if steps := list(restoration.steps.all()):
        run.say("Taking out what was stored")
    for done, step in enumerate(steps):
        run.advance(done, len(steps))
        with run.writing():
            undo_step(step)


def _pack(run: Run, project: Project, file: IO[bytes]) -> ArchiveManifest:
    """Writes the project as it is at one moment, while people go on working."""
    manifest = ArchiveManifest()
    with ZipWriter(file, manifest, COMPRESSION_LEVEL) as writer:
        packer = _Packer(run, project, writer)
        run.say("Writing the tables")
        with dialects.current().consistent_reads():
            # A job that may not be cancelled is one that the project is incomplete without.
            if job := project.jobs.filter(status__in=ACTIVE, cancellable=False).first():
                raise Refusal(f"“{job.title}” has to finish first. Make the archive again once it has.")
            packer.add_tables()
        run.say("Adding the imported files and the models")
        manifest.lost_files = packer.add_files()
    # An archive that is over a limit is better refused now than when it is needed.
    return ArchiveReader(file).manifest


class _Packer:
    """Writes a project into an archive, a few rows at a time."""

    def __init__(self, run: Run, project: Project, writer: ZipWriter) -> None:
        self.run, self.project, self.writer = run, project, writer
        # Paths in the archive, by key in the storage.
        self.file_paths: dict[str, str] = {}

    def add_tables(self) -> None:
        people = people_of(self.project)
        counts = [table.rows_of(self.project).count() for table in TABLES]
        total = len(people) + sum(counts)
        self.writer.add_table(PEOPLE, archive_zip.PEOPLE_COLUMNS, self._batches(iter(people), total))
        for table, count in zip(TABLES, counts, strict=True):
            if count:
                with closing(self._rows(table)) as rows:
                    self.writer.add_table(table.name, list(table.columns), self._batches(rows, total))

    def add_files(self) -> list[str]:
        """Adds the files that the rows name, and returns the paths of those that the storage lacks."""
        lost = []
        for done, (key, path) in enumerate(self.file_paths.items()):
            self.run.advance(done, len(self.file_paths))
            try:
                with default_storage.open(key) as stored:
                    self.writer.add(path, self._until_cancelled(stored.chunks()))
            except FileNotFoundError:
                lost.append(path)
        return lost

    def _rows(self, table: Table) -> Generator[Sequence[Any], None, None]:
        files = {at for at, field in enumerate(table.columns.values()) if isinstance(field, FileField)}
        for row in table.rows_of(self.project).values_list(*table.columns).iterator(ROWS_PER_FETCH):
            yield [self._path(one) if at in files else one for at, one in enumerate(row)] if files else row

    def _path(self, key: str) -> str:
        """A file's path. With an extension, unzipping the archive on a Mac could unzip its models too."""
        return key and self.file_paths.setdefault(key, f"files/{len(self.file_paths) + 1}")

    def _batches(self, rows: Iterator[Sequence[Any]], total: int) -> Iterator[list[bytes]]:
        while lines := lines_of(islice(rows, ROWS_PER_FETCH), default=_as_text):
            archive_zip.require_within(max(map(len, lines)), archive_zip.MAX_ROW_BYTES, "bytes in one row")
            self.run.advance(self.writer.manifest.rows + len(lines), total)
            yield lines

    def _until_cancelled(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.run.check()
            yield chunk


def _as_text(value: object) -> str:
    """A value that JSON has no type for. Unlike Django's encoder, this keeps the microseconds."""
    return value.isoformat() if isinstance(value, date) else str(value)
