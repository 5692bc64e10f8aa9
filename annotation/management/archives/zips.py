"""Opens a zip that may hold anything: an archive, or a model inside one."""

import os
import zipfile
import zlib
from typing import IO, Any

from annotation.management.archives import limits
from reviewapp.errors import Refusal

FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, NotImplementedError)
ENCRYPTED = 0x1


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """Raises `Refusal` past a limit, and one of `FAULTS` for damage.

    zipfile stops reading each part at its stated size, so a size that lies gains nothing.
    """
    archive = zipfile.ZipFile(ShortReads(file))
    parts = archive.infolist()
    unpacked = sum(part.file_size for part in parts)
    limits.require(unpacked, limits.MAX_UNPACKED_BYTES, "bytes when unpacked")
    if unpacked > limits.BYTES_AT_ANY_RATIO:
        packed = file.seek(0, os.SEEK_END)
        limits.require(unpacked // packed, limits.MAX_RATIO, "unpacked bytes for each packed one")
    if any(part.flag_bits & ENCRYPTED for part in parts):
        raise Refusal("This zip has a password. Unzip it, and zip it again without one.")
    # Other methods can't be unpacked a little at a time.
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise Refusal("This zip uses an unusual compression. Zip it again with Deflate, the usual one.")
    return archive


class ShortReads:
    """zipfile takes the list of files in one read, and then makes an object of each of millions."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        limits.require(size, limits.MAX_INDEX_BYTES, "bytes in its list of files")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
