"""A backup as a file: what its manifest says, and how it is safely written and checked."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename
from typing import IO

from rest_framework import serializers

from reviewapp import checked_zips
from reviewapp.backups.console import bar
from reviewapp.backups.schema import MigrationKey
from reviewapp.backups.stored_files import is_safe
from reviewapp.checked_zips import ARCHIVE, BACKUP, BUFFER_BYTES, Manifest, ZipReader, ZipWriter
from reviewapp.errors import Refusal
from reviewapp.storage import UNFINISHED

# The parts besides the tables: the folder of the storage's files, and the secret key.
FILES = "files/"
SECRET_KEY = "secret-key"
MAX_MANIFEST_BYTES = 256_000_000
COMPRESSION_LEVEL = 1


class _BackupTableShape(checked_zips.TableShape):
    # The last id that the table has given out.
    last_id = serializers.IntegerField(min_value=0, max_value=2**63 - 1)


class _BackupShape(checked_zips.ManifestShape):
    made_at = serializers.CharField()
    database = serializers.CharField()
    migrations = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    tables = serializers.DictField(child=_BackupTableShape())


@dataclass
class BackupManifest(Manifest):
    kind = BACKUP
    shape = _BackupShape

    format: int = BACKUP.format
    made_at: str = ""
    database: str = ""
    # By app, the names of those applied.
    migrations: dict[str, list[str]] = field(default_factory=dict)

    @property
    def applied(self) -> set[MigrationKey]:
        return {(app, name) for app, names in self.migrations.items() for name in names}

    @property
    def file_keys(self) -> list[str]:
        return [path.removeprefix(FILES) for path in self.checksums if path.startswith(FILES)]

    @property
    def summary(self) -> str:
        files = len(self.file_keys)
        return f"{self.rows:,} rows and {files:,} file{'' if files == 1 else 's'}"


class BackupReader(ZipReader):
    """Opens a backup, and refuses one that would write a file outside the storage."""

    manifest: BackupManifest

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, BackupManifest)
        for key in self.manifest.file_keys:
            if not is_safe(key):
                raise BACKUP.damaged(f"{FILES + key!r:.80} is not a safe path")

    def verify(self) -> None:
        """Checks every part against its checksum."""
        with bar("Checking", self.unpacked_bytes) as progress:
            for path in self.manifest.checksums:
                with self.open(path) as part:
                    while chunk := part.read(BUFFER_BYTES):
                        progress.update(len(chunk))

    def _open_zip(self, file: IO[bytes]) -> zipfile.ZipFile:
        opened = zipfile.ZipFile(file)
        if min((part.header_offset for part in opened.infolist()), default=0):
            raise zipfile.BadZipFile("With its own end cut off, zipfile has found that of a zip inside it")
        return opened

    def _find_parts(self) -> dict[str, zipfile.ZipInfo]:
        parts, name = {part.filename: part for part in self._zip.infolist()}, BACKUP.manifest_name
        if name not in parts:
            if ARCHIVE.manifest_name in map(basename, parts):
                raise Refusal(ARCHIVE.if_mistaken)
            raise Refusal(f"This zip is not a backup, since it has no {name}.")
        if parts[name].file_size > MAX_MANIFEST_BYTES:
            raise BACKUP.damaged(f"{name} has over {MAX_MANIFEST_BYTES:,} bytes")
        return parts


@contextmanager
def new_backup(path: Path, manifest: BackupManifest, source: str) -> Iterator[ZipWriter]:
    """Writes a file that only its owner can read, and that gets its name once it is whole and on the disk.

    Backups of one `source` never overlap, so an unfinished file from it was left by one that was killed.
    """
    _require_free(path)
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    ending = f".{hashlib.sha256(source.encode()).hexdigest()[:12]}{UNFINISHED}"
    for abandoned in path.parent.glob(f"*{ending}"):
        abandoned.unlink()
    descriptor, name = tempfile.mkstemp(ending, f"{path.name}.", path.parent)
    unfinished = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with ZipWriter(file, manifest, COMPRESSION_LEVEL) as writer:
                yield writer
            file.flush()
            os.fsync(file.fileno())
        try:
            path.hardlink_to(unfinished)  # Unlike a rename, it never replaces a file.
        except OSError:  # Some disks have no links.
            _require_free(path)
            unfinished.rename(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise Refusal(f"{path} exists, and a backup replaces nothing. Give the name of a new file.")
