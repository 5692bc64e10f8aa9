"""The file that a backup and a project's archive both are: a zip of tables and files, with a manifest.

The manifest has each table's columns and count of rows, and the SHA-256 of every other part. A table is a
JSON array a line. backups/backup_zip.py and archives/archive_zip.py add what is each one's own.
"""

import hashlib
import io
import json
import time
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO, Any, ClassVar, Self

from rest_framework import serializers

from reviewapp.errors import Refusal

# What zipfile raises for a file that it cannot read. RuntimeError is for a password or an unknown method.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, RuntimeError)
BUFFER_BYTES = 1 << 18


@dataclass(frozen=True)
class ZipKind:
    """How a backup or an archive is recognised, and what a user is told when it cannot be read."""

    noun: str
    manifest_name: str
    # Raise it when the layout or a column's meaning changes, and keep reading the earlier ones.
    format: int
    if_damaged: str
    if_not_a_zip: str
    # For someone who tries to restore it as the other kind.
    if_mistaken: str

    def damaged(self, cause: str) -> Refusal:
        return Refusal(f"This {self.noun} is damaged or has been edited: {cause}. {self.if_damaged}")

    def too_new(self) -> Refusal:
        advice = "Upgrade this one, and try again."
        return Refusal(f"A newer release of Picolight made this {self.noun}. {advice}")


BACKUP = ZipKind(
    noun="backup",
    manifest_name="picolight-backup.json",
    format=1,
    if_damaged="Copy it again, or use another.",
    if_not_a_zip="This is not a backup, which is a zip that “picolight backup” makes.",
    if_mistaken="This is a backup of a whole installation. Restore it with “picolight restore FILE”.",
)
ARCHIVE = ZipKind(
    noun="archive",
    manifest_name="picolight-project.json",
    format=1,
    if_damaged="Download it again, or make a new one.",
    if_not_a_zip="This is not a project's archive, which is a zip. To add a search export, make a project "
    "and import the file there.",
    if_mistaken="This is one project's archive. Restore it with “picolight manage restore FILE USERNAME”, "
    "or on the page “Restore a project”.",
)


def table_path(table: str) -> str:
    return f"tables/{table}.jsonl"


def lines_of(rows: Iterable[Sequence[Any]], default: Callable[[Any], str] | None = None) -> list[bytes]:
    """Rows as the lines of a table. `default` turns a value that JSON has no type for into text."""
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=default).encode
    # Half of a surrogate pair becomes the escape that JSON has for it.
    return [f"{line}\n".encode("utf-8", "backslashreplace") for line in map(encode, rows)]


class TableShape(serializers.Serializer):
    columns = serializers.ListField(child=serializers.CharField(), allow_empty=False)
    rows = serializers.IntegerField(min_value=0)


class ManifestShape(serializers.Serializer):
    """The types in a manifest, which are checked before any of it is believed."""

    format = serializers.IntegerField(min_value=1)
    tables = serializers.DictField(child=TableShape())
    checksums = serializers.DictField(child=serializers.CharField())


@dataclass
class Manifest:
    """What a zip says about itself. Its fields are the keys of the JSON."""

    kind: ClassVar[ZipKind]
    shape: ClassVar[type[ManifestShape]]
    # By name, the `columns` and the count of `rows`.
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By path, the SHA-256 of each other part.
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(table["rows"] for table in self.tables.values())

    def path_of(self, table: str) -> str:
        return table_path(table)

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        try:
            given = json.loads(content)
            # Before anything else, since a later format may have another shape.
            if given["format"] > cls.kind.format:
                raise cls.kind.too_new()
            shape = cls.shape(data=given)
            shape.is_valid(raise_exception=True)
        except (ValueError, TypeError, KeyError, RecursionError, serializers.ValidationError) as error:
            raise cls.kind.damaged(f"{cls.kind.manifest_name} cannot be read") from error
        return cls(**shape.validated_data)


class ZipWriter:
    """Streams parts into a zip and lists them in the manifest, which it adds as the `with` block ends."""

    def __init__(self, file: IO[bytes], manifest: Manifest, compression_level: int) -> None:
        self._zip = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=compression_level)
        self.manifest = manifest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._zip:
            if not failure:
                content = json.dumps(vars(self.manifest), indent=1, default=datetime.isoformat)
                self._zip.writestr(self.manifest.kind.manifest_name, content)

    def add(self, path: str, chunks: Iterable[bytes]) -> None:
        info = zipfile.ZipInfo(path, time.localtime()[:6])
        info.external_attr = 0o600 << 16
        # A model's weights hardly shrink, and deflating them would take most of the time.
        info.compress_type = zipfile.ZIP_STORED if path.endswith(".zip") else zipfile.ZIP_DEFLATED
        info._compresslevel = self._zip.compresslevel  # type: ignore[attr-defined]
        checksum = hashlib.sha256()
        with self._zip.open(info, "w", force_zip64=True) as part:
            for chunk in chunks:
                checksum.update(chunk)
                part.write(chunk)
        self.manifest.checksums[path] = checksum.hexdigest()

    def add_table(self, name: str, columns: list[str], batches: Iterable[list[bytes]], **more: int) -> None:
        """Adds a table, from batches that `lines_of` made. `more` goes into the manifest with its count."""
        listed: dict[str, Any] = {"columns": columns, "rows": 0, **more}
        self.manifest.tables[name] = listed

        def chunks() -> Iterator[bytes]:
            for lines in batches:
                listed["rows"] += len(lines)
                yield b"".join(lines)

        self.add(table_path(name), chunks())


class ZipReader(ABC):
    """Opens a zip that may hold anything, and refuses it unless it has each part that its manifest lists.

    Making one reads the manifest alone, so it is quick enough for a request.
    """

    def __init__(self, file: IO[bytes], manifest_class: type[Manifest]) -> None:
        self._kind = kind = manifest_class.kind
        try:
            self._zip = self._open_zip(file)
        except ZIP_FAULTS as error:
            file.seek(0)
            if file.read(2) == b"PK":
                raise kind.damaged("its end is missing or unreadable") from error
            raise Refusal(kind.if_not_a_zip) from error
        self._parts = self._find_parts()
        with self._unzipping(kind.manifest_name), self.open_unchecked(kind.manifest_name) as part:
            # With no size given, zipfile would unpack far more than the stated one before it cut that off.
            content = part.read(self.size(kind.manifest_name))
        self.manifest = manifest = manifest_class.from_json(content)
        for path in [*manifest.checksums, *map(manifest.path_of, manifest.tables)]:
            if path not in self._parts or path not in manifest.checksums:
                raise kind.damaged(f"{_printable(path)} is missing")
        self.unpacked_bytes = sum(map(self.size, manifest.checksums))

    @abstractmethod
    def _open_zip(self, file: IO[bytes]) -> zipfile.ZipFile:
        """Reads the zip's list of parts. Raises one of `ZIP_FAULTS` for damage."""

    @abstractmethod
    def _find_parts(self) -> dict[str, zipfile.ZipInfo]:
        """The parts, by path. Refuses a zip that has no manifest of this kind, or one that is too large."""

    def size(self, path: str) -> int:
        return self._parts[path].file_size

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        """Opens a part. Reading it to its end raises a `Refusal`, unless it is as it was written."""
        checksum = hashlib.sha256()

        def read(size: int) -> bytes:
            with self._unzipping(path):
                chunk = part.read(size)
            checksum.update(chunk)
            if not chunk and checksum.hexdigest() != self.manifest.checksums[path]:
                raise self._kind.damaged(f"{_printable(path)} has changed")
            return chunk

        with self.open_unchecked(path) as part:
            yield io.BufferedReader(_RawStream(read), BUFFER_BYTES)

    def open_unchecked(self, path: str) -> IO[bytes]:
        """Opens a part without hashing it, for one that has been checked already."""
        with self._unzipping(path):
            return self._zip.open(self._parts[path])

    @contextmanager
    def _unzipping(self, path: str) -> Iterator[None]:
        try:
            yield
        except ZIP_FAULTS as error:
            raise self._kind.damaged(f"{_printable(path)} cannot be unzipped") from error


class _RawStream(io.RawIOBase):
    """Makes a file of a function that reads bytes."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)


def _printable(path: str) -> str:
    """A path for a message, cut short. One from a stranger's zip could hold a terminal's control codes."""
    return (path if path.isprintable() else repr(path))[:80]
