"""Reads a vocabulary, whichever its form and packing."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from typing import IO

from annotation.formats import limits
from annotation.formats.records import FormatError
from annotation.formats.tables import workbook
from annotation.formats.vocabularies.mesh_xml import read_mesh_xml
from annotation.formats.vocabularies.vocabulary_entries import Entry
from annotation.formats.vocabularies.vocabulary_table import read_vocabulary_table

CHUNK_BYTES = 1 << 20
# After any byte-order mark, in UTF-8 or UTF-16.
XML = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
MESH_CODE = re.compile(r"D\d{6}(\d{3})?")


@dataclass(frozen=True)
class VocabularyFile:
    entries: list[Entry]
    year: str = ""

    @property
    def is_mesh(self) -> bool:
        """Whether any of it is, since the NLM is then owed its credit."""
        return any(MESH_CODE.fullmatch(entry.code) for entry in self.entries)


def read_vocabulary(file: IO[bytes], progress: Callable[[int], None] = lambda _: None) -> VocabularyFile:
    """`progress` is told how many of the file's own bytes have been read."""
    if not file.seekable():
        file = BytesIO(file.read(limits.MAX_UNPACKED_BYTES + 1))
    try:
        stream = _unpacked(file)
        start = stream.read(CHUNK_BYTES)
        is_xml = bool(XML.match(start))
        limit = limits.MAX_UNPACKED_BYTES if is_xml else limits.MAX_VOCABULARY_TABLE_BYTES

        def chunks() -> Iterator[bytes]:
            size = 0
            for chunk in chain(
                [start.lstrip() if is_xml else start], iter(lambda: stream.read(CHUNK_BYTES), b"")
            ):
                if (size := size + len(chunk)) > limit:
                    raise FormatError(f"the file holds more than {limit:,} bytes")
                progress(file.tell())
                yield chunk

        if is_xml:
            return VocabularyFile(*read_mesh_xml(chunks()))
        return VocabularyFile(read_vocabulary_table(b"".join(chunks())))
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise FormatError("the compressed file is cut short or damaged; get it again") from error


def _unpacked(file: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
    signature = file.read(4)
    file.seek(0)
    if signature.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file, mode="rb")
    if signature == workbook.SIGNATURE:
        try:
            archive = zipfile.ZipFile(file)
            if "[Content_Types].xml" not in archive.namelist():
                return _only_member(archive)
        except (RuntimeError, ValueError, OSError) as error:
            raise FormatError("the zip is damaged, or has a password; unpack it first") from error
        file.seek(0)
    return file


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    members = [
        one for one in archive.infolist() if not (one.is_dir() or one.filename.startswith("__MACOSX/"))
    ]
    if len(members) != 1:
        raise FormatError(f"the zip holds {len(members):,} files; unpack it, and give the vocabulary alone")
    return archive.open(members[0])
