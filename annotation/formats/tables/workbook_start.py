"""Cuts a large workbook down to its first rows, since openpyxl parses every string before it gives one."""

import io
import re
import zipfile
from itertools import islice, pairwise
from typing import IO

from annotation.formats import limits
from annotation.formats.tables.workbook_archive import checked_parts

ROWS = 2 * limits.MAX_TITLE_ROWS
SHEET = re.compile(r"xl/worksheets/[^/]+\.xml", re.IGNORECASE)
ROW_END = re.compile(rb"</(\w{1,20}:|)row>")
# A cell whose value is the number of a shared string.
SHARED_CELL = re.compile(rb"""(\st=["']s["'][^<>]{0,200}>\s*<(?:\w{1,20}:)?v>)(\d{1,9})""")
STRING_EDGE = re.compile(rb"<(?:\w{1,20}:)?si[\s/>]|</(?:\w{1,20}:)?sst>")


def workbook_start(file: IO[bytes], size: int) -> tuple[bytes, bool]:
    """A workbook with the same sheets, and whether it has all of their rows."""
    with zipfile.ZipFile(file) as archive:
        parts = checked_parts(archive, size)
        if sum(part.file_size for part in parts) <= limits.PREVIEW_BYTES:
            file.seek(0)
            return file.read(), True
        # A shared string's number -> its number among those that are kept
        kept: dict[int, int] = {}

        def renumbered(cell: re.Match[bytes]) -> bytes:
            return b"%b%d" % (cell[1], kept.setdefault(int(cell[2]), len(kept)))

        saved = io.BytesIO()
        with zipfile.ZipFile(saved, "w") as start:
            for part in sorted(parts, key=_holds_strings):
                if SHEET.fullmatch(part.filename):
                    content = SHARED_CELL.sub(renumbered, _first_rows(archive, part))
                elif _holds_strings(part):
                    content = _only_strings(archive.read(part), kept)
                else:
                    content = archive.read(part)
                start.writestr(part.filename, content)
    return saved.getvalue(), False


def _holds_strings(part: zipfile.ZipInfo) -> bool:
    return part.filename.casefold().endswith("sharedstrings.xml")


def _first_rows(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> bytes:
    with archive.open(sheet) as content:
        xml = content.read(limits.PREVIEW_BYTES)
        if not (ends := list(islice(ROW_END.finditer(xml), ROWS))):
            return xml + content.read()
    prefix = ends[-1][1]
    return b"%b</%bsheetData></%bworksheet>" % (xml[: ends[-1].end()], prefix, prefix)


def _only_strings(xml: bytes, kept: dict[int, int]) -> bytes:
    edges = [edge.start() for edge in islice(STRING_EDGE.finditer(xml), max(kept, default=0) + 2)]
    if len(edges) < 2:
        return xml
    spans = list(pairwise(edges))
    return b"".join([xml[: edges[0]], *(xml[slice(*spans[at])] for at in kept), xml[xml.rindex(b"</") :]])
