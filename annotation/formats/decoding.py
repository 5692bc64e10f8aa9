"""From an uploaded file's bytes to its lines of text."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import IO

import charset_normalizer

from annotation.formats import limits
from annotation.formats.records import FormatError
from annotation.formats.tables import workbook
from annotation.formats.tables.workbook_start import workbook_start

GZIP_SIGNATURE = b"\x1f\x8b"
NOT_TEXT = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel or Word file; save it as xlsx or plain text",
    b"%PDF-": "a PDF; export the records from the database as RIS or CSV",
}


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
    return workbook.sheet_texts(data) if data.startswith(workbook.SIGNATURE) else {"": _text(data)}


def decode_start(file: IO[bytes]) -> tuple[dict[str, str], bool]:
    """As `decode_sheets`, for no more than the start of a large file. Also says whether that was all."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(limits.PREVIEW_BYTES)
    if start.startswith(workbook.SIGNATURE):
        with workbook.refusing_damage():
            start, is_whole = workbook_start(file, size)
        return workbook.sheet_texts(start), is_whole
    file.seek(0)
    if start.startswith(GZIP_SIGNATURE):
        with (
            suppress(EOFError, gzip.BadGzipFile, zlib.error),
            gzip.GzipFile(fileobj=file, mode="rb") as packed,
        ):
            start = packed.read(limits.PREVIEW_BYTES)
        file.seek(0)
    # What is small, damaged or a gzipped workbook is read in the usual way.
    if len(start) < limits.PREVIEW_BYTES or start.startswith((GZIP_SIGNATURE, workbook.SIGNATURE)):
        return decode_sheets(file.read()), True
    # Before two ASCII bytes at an even offset, neither UTF-8 nor UTF-16 is in the middle of a character.
    end = next(
        (at for at in reversed(range(2, len(start) - 1, 2)) if start[at : at + 2].isascii()), len(start)
    )
    return {"": _text(start[:end])}, False


def _text(data: bytes) -> str:
    """Every line ends in a plain line feed."""
    for signature, description in NOT_TEXT.items():
        if data.startswith(signature):
            raise FormatError(f"this looks like {description}")
    # A one-byte sample and no threshold turn off the scoring of how natural the text looks, which takes
    # valid UTF-8 such as "p ≤ 0.05" for Windows-1252. What decides is whether the whole file decodes.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise FormatError("the file is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    text = str(match).replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
    # Files that were joined end to end have a byte-order mark at each seam.
    text = text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")
    if not text or text.isspace():
        raise FormatError("the file is empty")
    return text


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


def _gunzip(data: bytes) -> bytes:
    # Measure before keeping anything, so that a bomb is refused without filling the memory.
    size, line = 0, 1
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
        try:
            while chunk := packed.read1(1 << 20):
                size += len(chunk)
                line += chunk.count(b"\n")
                if size > limits.MAX_UNPACKED_BYTES:
                    raise FormatError(
                        f"the file unpacks to more than {limits.MAX_UNPACKED_BYTES:,} bytes; split it"
                    )
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise FormatError("the gzip file is cut short or damaged; get it again", line) from error
        packed.seek(0)
        return packed.read()
