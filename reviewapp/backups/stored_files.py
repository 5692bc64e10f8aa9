"""Lists, reads and writes the files that a backup holds, on a disk or in S3."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from reviewapp.backups.console import cause_of
from reviewapp.errors import Refusal
from reviewapp.storage import UNFINISHED

CHUNK_BYTES = 1 << 20
# Left out of a backup. Training begins again without its checkpoint, and a probe lasts a moment.
TEMPORARY_FOLDERS = ("checkpoints", "probes")
# On some system each is a separator or a drive's mark, or ends the name.
UNSAFE = re.compile(r"[\\:\x00-\x1f\ud800-\udfff]")


def is_safe(key: str) -> bool:
    """Whether a key stays inside the storage, on every system."""
    return not UNSAFE.search(key) and all(name.strip(". ") for name in key.split("/"))


def stored_keys(folder: str = "") -> Iterator[str]:
    """The keys of the files that belong in a backup."""
    with _storage():
        try:
            folders, names = default_storage.listdir(folder)
        except FileNotFoundError:
            return
    yield from (folder + name for name in sorted(names) if not name.endswith(UNFINISHED))
    for name in sorted(folders):
        if folder + name not in TEMPORARY_FOLDERS and name != ".":
            yield from stored_keys(f"{folder}{name}/")


def read(key: str) -> Iterator[bytes] | None:
    """A file in chunks, or None if there is no such file."""
    chunks = _chunks(key)
    first = next(chunks, None)
    return None if first is None else chain([first], chunks)


def _chunks(key: str) -> Iterator[bytes]:
    with _storage():
        try:
            file = default_storage.open(key)
        except FileNotFoundError:
            return
        with file:
            yield file.read(CHUNK_BYTES)  # Even an empty file has one.
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


def checksum(key: str) -> str | None:
    if (chunks := read(key)) is None:
        return None
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def write(key: str, content: IO[bytes]) -> None:
    with _storage():
        # Or the storage would choose another name.
        default_storage.delete(key)
        default_storage.save(key, File(content, key))


@contextmanager
def _storage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each backend raises its own kinds.
        raise Refusal(f"The file storage failed: {cause_of(error)}") from error
