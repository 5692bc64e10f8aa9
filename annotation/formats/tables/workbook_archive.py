"""Checks the zip archive around a workbook before a library is let loose on it."""

import io
import zipfile
from typing import IO
from xml.parsers import expat

from annotation.formats import limits
from annotation.formats.records import FormatError


def check_archive(data: bytes) -> None:
    """Raises `FormatError` past a limit, and whatever zipfile or expat raises for damage."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for part in checked_parts(archive, len(data)):
            # Reading one byte past the stated size shows whether it is true.
            part.file_size += 1
            with archive.open(part) as content:
                if _scan(content, part.filename.endswith((".xml", ".rels"))) >= part.file_size:
                    raise zipfile.BadZipFile(part.filename)


def checked_parts(archive: zipfile.ZipFile, packed_bytes: int) -> list[zipfile.ZipInfo]:
    """Checks what the archive says of itself, without unpacking anything."""
    parts = archive.infolist()
    if not any(part.filename.startswith("xl/") for part in parts):
        raise FormatError("this is a zip archive but not an Excel workbook; unpack it, or save it as xlsx")
    allowed = min(limits.MAX_UNPACKED_BYTES, max(1_000_000, limits.MAX_WORKBOOK_RATIO * packed_bytes))
    if sum(part.file_size for part in parts) > allowed:
        raise FormatError(f"the workbook unpacks to more than {allowed:,} bytes; save it as CSV")
    for part in parts:
        # Other methods can't be unpacked a little at a time.
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile(part.filename)
    return parts


def _scan(content: IO[bytes], is_xml: bool) -> int:
    """The part's true size."""
    size = depth = last_row = 0

    def enter(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, last_row
        depth += 1
        if depth > limits.MAX_XML_DEPTH:
            raise FormatError(f"the workbook's XML is nested more than {limits.MAX_XML_DEPTH} levels deep")
        # openpyxl would drop such a row without a word.
        if name == "row" and "r" in attributes:
            if float(attributes["r"]) <= last_row:
                raise FormatError("the workbook's rows are out of order; save it again", last_row)
            last_row = int(float(attributes["r"]))

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse_entity(*_: object) -> None:
        raise FormatError("the workbook's XML declares entities, which Excel's never does; save it again")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = refuse_entity
    while chunk := content.read(1 << 20):
        size += len(chunk)
        if is_xml:
            parser.Parse(chunk)
    return size
