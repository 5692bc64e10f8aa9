"""Writes a project into an archive, a few rows at a time."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date
from itertools import islice
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db.models import FileField
from django.utils import timezone

from annotation.management.archives.archive_zip import (
    MAX_ROW_BYTES,
    PEOPLE,
    PEOPLE_COLUMNS,
    ArchiveManifest,
    ArchiveReader,
    require_within,
)
from annotation.management.archives.contributors import people_of
from annotation.management.archives.tables import TABLES, Table
from annotation.projects.models import Project
from reviewapp.backups import dialects
from reviewapp.checked_zips import ZipWriter, lines_of
from reviewapp.errors import Refusal
from reviewapp.jobs.models import ACTIVE
from reviewapp.jobs.running import Run

ROWS_PER_FETCH = 500
# A higher level could pack a repetitive project past `archive_zip.MAX_RATIO`.
COMPRESSION_LEVEL = 3


def pack(run: Run, project: Project, file: IO[bytes]) -> ArchiveManifest:
    """Writes the project as it is at one moment, while people go on working."""
    manifest = ArchiveManifest(timezone.now())
    with ZipWriter(file, manifest, COMPRESSION_LEVEL) as writer:
        packer = _Packer(run, writer)
        run.say("Writing the tables")
        with dialects.current().consistent_reads():
            _require_whole(project)
            packer.add_tables(project)
        run.say("Adding the imported files and the models")
        manifest.lost_files = packer.add_files()
    # An archive that is over a limit is better refused now than when it is needed.
    return ArchiveReader(file).manifest


def _require_whole(project: Project) -> None:
    """Refuses during a job that may not be cancelled, since the project is incomplete without it."""
    if job := project.jobs.filter(status__in=ACTIVE, cancellable=False).first():
        raise Refusal(f"“{job.title}” has to finish first. Make the archive again once it has.")


class _Packer:
    def __init__(self, run: Run, writer: ZipWriter) -> None:
        self.run, self.writer = run, writer
        self.rows_done = 0
        # Paths in the archive, by key in the storage.
        self.file_paths: dict[str, str] = {}

    def add_tables(self, project: Project) -> None:
        people = people_of(project)
        counts = [table.rows_of(project).count() for table in TABLES]
        total = len(people) + sum(counts)
        self._add_table(PEOPLE, PEOPLE_COLUMNS, iter(people), total)
        for table, count in zip(TABLES, counts, strict=True):
            if count:
                with closing(self._rows(table, project)) as rows:
                    self._add_table(table.name, list(table.columns), rows, total)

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

    def _rows(self, table: Table, project: Project) -> Generator[Sequence[Any], None, None]:
        files = {at for at, field in enumerate(table.columns.values()) if isinstance(field, FileField)}
        for row in table.rows_of(project).values_list(*table.columns).iterator(ROWS_PER_FETCH):
            yield [self._path(one) if at in files else one for at, one in enumerate(row)] if files else row

    def _path(self, key: str) -> str:
        """A file's path. With an extension, unzipping the archive on a Mac could unzip its models too."""
        return key and self.file_paths.setdefault(key, f"files/{len(self.file_paths) + 1}")

    def _add_table(
        self, name: str, columns: Sequence[str], rows: Iterator[Sequence[Any]], total: int
    ) -> None:
        def batches() -> Iterator[list[bytes]]:
            while lines := lines_of(islice(rows, ROWS_PER_FETCH), default=_as_text):
                require_within(max(map(len, lines)), MAX_ROW_BYTES, "bytes in one row")
                self.rows_done += len(lines)
                self.run.advance(self.rows_done, total)
                yield lines

        self.writer.add_table(name, columns, batches())

    def _until_cancelled(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.run.check()
            yield chunk


def _as_text(value: object) -> str:
    """A value that JSON has no type for. Unlike Django's encoder, this keeps the microseconds."""
    return value.isoformat() if isinstance(value, date) else str(value)
