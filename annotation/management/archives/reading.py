"""Streams the rows and files of an archive, and checks them against its manifest."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from posixpath import basename
from typing import IO, Any

from annotation.formats.cleaning import is_too_deep
from annotation.formats.limits import MAX_JSON_DEPTH
from annotation.management.archives import limits, zips
from annotation.management.archives.manifest import NAME, PEOPLE, Damaged, Manifest
from reviewapp.backups.manifest import NAME as BACKUP_MANIFEST
from reviewapp.errors import Refusal


class Reader:
    """Making one reads the manifest alone, so it is quick enough for a request."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip = _open_zip(file)
        self._parts = _parts_beside_the_manifest(self._zip)
        limits.require(self._parts[NAME].file_size, limits.MAX_INDEX_BYTES, f"bytes in {NAME}")
        with self._reading(NAME) as content, _unzipping(NAME):
            self.manifest = Manifest.from_json(content.read(limits.MAX_INDEX_BYTES))
        for path in [*self.manifest.checksums, *(table["path"] for table in self.manifest.tables.values())]:
            if path not in self._parts or path not in self.manifest.checksums:
                raise Damaged(f"{path:.80} is missing")
        self.unpacked_bytes = sum(self._parts[path].file_size for path in self.manifest.checksums)
        limits.require(self.manifest.rows, limits.MAX_ROWS, "rows")
        limits.require(self.manifest.tables.get(PEOPLE, {}).get("rows", 0), limits.MAX_PEOPLE, "people")

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with self._reading(path) as content:
            yield io.BufferedReader(Checked(content, path, self.manifest.checksums[path]), 1 << 18)

    def rows(self, table: str) -> Iterator[tuple[dict[str, Any], int]]:
        """Each with its size in bytes."""
        if not (listed := self.manifest.tables.get(table)):
            return
        with self.open(listed["path"]) as content:
            for number in range(1, listed["rows"] + 1):
                line = content.readline(limits.MAX_ROW_BYTES + 1)
                limits.require(len(line), limits.MAX_ROW_BYTES, "bytes in one row")
                try:
                    # The row's own list holds a record's fields, as deep as an import allows.
                    if is_too_deep(text := line.decode(), 2 * MAX_JSON_DEPTH):
                        raise ValueError("it is nested too deeply")
                    row = dict(zip(listed["columns"], json.loads(text), strict=True))
                except (ValueError, TypeError) as error:
                    raise Damaged(f"row {number:,} of {table} cannot be read") from error
                yield row, len(line)
            if content.read(1):
                raise Damaged(f"{table} has more rows than it should")

    def _reading(self, path: str) -> IO[bytes]:
        with _unzipping(path):
            return self._zip.open(self._parts[path])


class Checked(io.RawIOBase):
    """A part of the zip, which raises `Damaged` by its end unless it is as it was written."""

    def __init__(self, content: IO[bytes], path: str, checksum: str) -> None:
        self._content, self._path, self._checksum = content, path, checksum
        self._hash = hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _unzipping(self._path):
            chunk = self._content.read(len(buffer))
        self._hash.update(chunk)
        if not chunk and self._hash.hexdigest() != self._checksum:
            raise Damaged(f"{self._path:.80} has changed")
        buffer[: len(chunk)] = chunk
        return len(chunk)


@contextmanager
def _unzipping(path: str) -> Iterator[None]:
    try:
        yield
    except zips.FAULTS as error:
        raise Damaged(f"{path:.80} cannot be unzipped") from error


def _open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zips.open_zip(file)
    except zips.FAULTS as error:
        file.seek(0)
        if file.read(2) == b"PK":
            raise Damaged("its end is missing or unreadable") from error
        raise Refusal(
            "This is not a project's archive, which is a zip. To add a search export, make a project and "
            "import the file there."
        ) from error


def _parts_beside_the_manifest(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """By path. Someone who unzips an archive and zips it again puts a folder around it."""
    parts = {part.filename.replace("\\", "/"): part for part in archive.infolist()}
    if BACKUP_MANIFEST in parts:
        raise Refusal("This is a backup of a whole installation. Restore it with “picolight restore FILE”.")
    manifests = [path for path in parts if basename(path) == NAME]
    if len(manifests) > 1:
        raise Refusal("This zip holds several projects. Zip each one's folder by itself.")
    if not manifests:
        if any(path.lower().endswith(".zip") for path in parts):
            raise Refusal("This zip holds another zip. Unzip it once, and choose the one inside.")
        raise Refusal(f"This zip is not a project's archive, since it has no {NAME}.")
    folder = manifests[0].removesuffix(NAME)
    return {path.removeprefix(folder): part for path, part in parts.items() if path.startswith(folder)}
