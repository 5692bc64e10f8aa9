"""Turns an uploaded file's bytes into text, whether it is gzipped, a workbook or plain."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import IO

import chardet

from annotation.formats import limits
from annotation.formats.records import FormatError
from annotation.formats.tables import workbook

GZIP_SIGNATURE = b"\x1f\x8b"
GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def decode(data: bytes) -> str:
    """The text of a file that holds one table."""
    text, *others = decode_sheets(data).values()
    if others:
        raise FormatError(f"the workbook has {len(others) + 1} sheets with data; hide or delete all but one")
    return text


def decode_sheets(data: bytes) -> dict[str, str]:
    """The text of each sheet of a workbook. Any other file is one sheet with no name."""
    if len(data) > limits.MAX_FILE_BYTES:
        raise FormatError(f"the file is larger than {limits.MAX_FILE_BYTES:,} bytes; split it")
    if data.startswith(GZIP_SIGNATURE):
        data = _gunzip(data)
    return workbook.sheet_texts(data)[0] if data.startswith(workbook.SIGNATURES) else {"": _text(data)}


def decode_start(file: IO[bytes]) -> tuple[dict[str, str], bool]:
    """As `decode_sheets`, for no more than the start of a large file. Also says whether that was all."""
    file.seek(0)
    start = file.read(limits.PREVIEW_BYTES)
    file.seek(0)
    if start.startswith(workbook.SIGNATURES):
        return workbook.sheet_texts(file.read(), preview=True)
    if start.startswith(GZIP_SIGNATURE):
        with suppress(*GZIP_ERRORS), gzip.GzipFile(fileobj=file, mode="rb") as packed:
            start = packed.read(limits.PREVIEW_BYTES)
        file.seek(0)
    # What is small, damaged or a gzipped workbook is read in the usual way.
    if len(start) < limits.PREVIEW_BYTES or start.startswith((GZIP_SIGNATURE, *workbook.SIGNATURES)):
        return decode_sheets(file.read()), True
    return {"": _text(start, is_whole=False)}, False


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines with their endings. Unlike `splitlines`, it is lazy and breaks only at line feeds."""
    return enumerate((match[0] for match in re.finditer(r".*\n|.+", text)), start=1)


def numbered_pieces(text: str, start: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str], str]]:
    """Each match of `start`, with its line and the text from it up to the next."""
    line, counted = 1, 0
    for match, following in pairwise(chain(start.finditer(text), [None])):
        assert match
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        yield line, match, text[match.start() : following.start() if following else None]


def _text(data: bytes, is_whole: bool = True) -> str:
    """The text, with every line ending in a plain line feed. The start of a file may end mid-character."""
    if data.startswith(b"%PDF-"):
        raise FormatError("this looks like a PDF; export the records from the database as RIS or CSV")
    found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=limits.MAX_UNPACKED_BYTES)
    # chardet names no encoding for one-byte text that has many control characters.
    encoding = found["encoding"] or "cp1252"
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=is_whole)
    except UnicodeDecodeError as error:
        cause = "the file is cut short, or is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8"
        raise FormatError(cause) from error
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
    # Files that were joined end to end have a byte-order mark at each seam.
    text = text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")
    if not text or text.isspace():
        raise FormatError("the file is empty")
    return text


def _gunzip(data: bytes) -> bytes:
    # Measure before keeping anything, so that a bomb is refused without filling the memory.
    size, line, most = 0, 1, limits.MAX_UNPACKED_BYTES
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
        try:
            while chunk := packed.read1(1 << 20):
                size += len(chunk)
                line += chunk.count(b"\n")
                if size > most:
                    raise FormatError(f"the file unpacks to more than {most:,} bytes; split it")
        except GZIP_ERRORS as error:
            raise FormatError("the gzip file is cut short or damaged; get it again", line) from error
        packed.seek(0)
        return packed.read()
