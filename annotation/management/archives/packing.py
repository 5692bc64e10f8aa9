"""Writes a project into a zip, a few rows at a time."""

import hashlib
import json
import zipfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from datetime import date
from itertools import islice
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db.models import FileField
from django.utils import timezone

from annotation.management.archives import limits
from annotation.management.archives.manifest import NAME, PEOPLE, PEOPLE_COLUMNS, Manifest, path_of
from annotation.management.archives.people import people_of
from annotation.management.archives.reading import Reader
from annotation.management.archives.tables import TABLES, Table
from annotation.projects.models import Project
from reviewapp.backups import databases
from reviewapp.errors import Refusal
from reviewapp.jobs.models import ACTIVE
from reviewapp.jobs.running import Run

ROWS_PER_FETCH = 500
# A higher level could pack a repetitive project past `limits.MAX_RATIO`.
COMPRESSION_LEVEL = 3


def pack(run: Run, project: Project, file: IO[bytes]) -> Manifest:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=COMPRESSION_LEVEL) as archive:
        packer = Packer(run, archive)
        run.say("Writing the tables")
        with one_moment():
            _require_whole(project)
            packer.add_tables(project)
        run.say("Adding the imported files and the models")
        packer.add_files()
        archive.writestr(NAME, packer.manifest.to_json())
    # An archive that is over a limit is better refused now than when it is needed.
    return Reader(file).manifest


def one_moment() -> AbstractContextManager[None]:
    return databases.current().one_moment()


def _require_whole(project: Project) -> None:
    """A job that may not be cancelled is one that the project is incomplete without."""
    if job := project.jobs.filter(status__in=ACTIVE, cancellable=False).first():
        raise Refusal(f"“{job.title}” has to finish first. Make the archive again once it has.")


class Packer:
    def __init__(self, run: Run, archive: zipfile.ZipFile) -> None:
        self.run, self.archive = run, archive
        self.manifest = Manifest(timezone.now())
        # By key in the storage.
        self.file_paths: dict[str, str] = {}

    def add_tables(self, project: Project) -> None:
        people = people_of(project)
        counts = [table.rows_of(project).count() for table in TABLES]
        total = len(people) + sum(counts)
        self._add_table(PEOPLE, PEOPLE_COLUMNS, people, total)
        for table, count in zip(TABLES, counts, strict=True):
            if count:
                with closing(self._rows(table, project)) as rows:
                    self._add_table(table.name, list(table.columns), rows, total)

    def add_files(self) -> None:
        for done, (key, path) in enumerate(self.file_paths.items()):
            self.run.advance(done, len(self.file_paths))
            try:
                with default_storage.open(key) as stored:
                    self._add(path, stored.chunks())
            except FileNotFoundError:
                self.manifest.lost_files.append(path)

    def _rows(self, table: Table, project: Project) -> Generator[Sequence[Any], None, None]:
        files = {at for at, field in enumerate(table.columns.values()) if isinstance(field, FileField)}
        for row in table.rows_of(project).values_list(*table.columns).iterator(ROWS_PER_FETCH):
            yield [self._path(one) if at in files else one for at, one in enumerate(row)] if files else row

    def _path(self, key: str) -> str:
        """With no extension, or unzipping the archive on a Mac could unzip its models too."""
        return key and self.file_paths.setdefault(key, f"files/{len(self.file_paths) + 1}")

    def _add_table(
        self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], total: int
    ) -> None:
        before = self.manifest.rows
        listed = self.manifest.tables[name] = {"columns": columns, "rows": 0}

        def chunks() -> Iterator[bytes]:
            while lines := [_line(row) for row in islice(remaining, ROWS_PER_FETCH)]:
                limits.require(max(map(len, lines)), limits.MAX_ROW_BYTES, "bytes in one row")
                listed["rows"] += len(lines)
                self.run.advance(before + listed["rows"], total)
                yield b"".join(lines)

        remaining = iter(rows)
        self._add(path_of(name), chunks())

    def _add(self, path: str, chunks: Iterable[bytes]) -> None:
        checksum = hashlib.sha256()
        with self.archive.open(path, "w", force_zip64=True) as part:
            for chunk in chunks:
                self.run.check()
                checksum.update(chunk)
                part.write(chunk)
        self.manifest.checksums[path] = checksum.hexdigest()


def _as_text(value: object) -> str:
    """Unlike Django's encoder, it keeps the microseconds."""
    return value.isoformat() if isinstance(value, date) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_text).encode


def _line(row: Sequence[Any]) -> bytes:
    # Half of a surrogate pair becomes the escape that JSON has for it.
    return f"{_encode(row)}\n".encode(errors="backslashreplace")
