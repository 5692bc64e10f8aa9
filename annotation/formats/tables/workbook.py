"""Gives an Excel workbook's sheets as tab-separated text, with a line for each row.

python-calamine reads the cells. It aborts on some damaged files and can turn a few kilobytes into
gigabytes, so this module runs itself as a child process, which takes no web process or job worker with it.
The slower openpyxl reads an xlsx that calamine has failed on or would misread: calamine drops the styles
within a cell, so that 10⁹ becomes 109, rounds numbers of over 15 digits and loses dates before 1900.
"""

import io
import json
import os
import re
import subprocess
import sys
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import pairwise
from subprocess import CompletedProcess
from typing import Any
from xml.parsers import expat

import psutil
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from annotation.formats import limits
from annotation.formats.cleaning import storable
from annotation.formats.notation import LEVELS, Level, TextRun, join_runs
from annotation.formats.records import FormatError

XLSX_SIGNATURE = b"PK\x03\x04"
# Word's old files start like this too, and so does any workbook with a password.
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
SIGNATURES = (XLSX_SIGNATURE, XLS_SIGNATURE)
# Stands for a line break in a cell, so that lines count as rows do. Decoded text never has one.
CELL_BREAK = "\0"
PREVIEW_ROWS = 2 * limits.MAX_TITLE_ROWS
DAMAGED = "the Excel workbook is cut short or damaged; save it again"
UNREADABLE_XLS = "this is a Word file, or an Excel workbook that is damaged or has a password; save it as CSV"
TOO_COSTLY = "the Excel workbook takes too much time or memory to read; save it as CSV"
# The child's exit statuses.
LIBRARY_FAILED, OUT_OF_MEMORY = 65, 70
EXCEL_ROWS = 1 << 20
# In columns. Within a table, none is this wide.
WIDE_GAP = 50
RAISED_OR_LOWERED = re.compile(rb"""vertAlign\s+(?:\w+:)?val=["']su""")
# A date before 1900 is stored as a negative number.
LONG_OR_NEGATIVE = re.compile(rb"v>(?:\d{16}|-\d)")

# Each row's number, and its values by column, both counting from 1. Empty rows and cells may be left out.
StoredRows = Iterator[tuple[int, dict[int, Any]]]
# By row and then by column, the text of the cells that hold any.
Rows = dict[int, dict[int, str]]


def sheet_texts(data: bytes, *, preview: bool = False) -> tuple[dict[str, str], bool]:
    """The visible sheets that hold anything, and whether they are whole. A large file's preview is not."""
    is_xlsx = data.startswith(XLSX_SIGNATURE)
    size = _unpacked_size(data) if is_xlsx else len(data)
    is_preview = preview and size > limits.PREVIEW_BYTES
    child = _run_child(data, size, is_preview, use_openpyxl=False)
    # calamine makes room for every cell between a sheet's corners, so one stray cell can defeat it.
    if child.returncode and is_xlsx:
        child = _run_child(data, size, is_preview, use_openpyxl=True)
    if child.returncode == OUT_OF_MEMORY:
        raise FormatError(TOO_COSTLY)
    if child.returncode:
        raise FormatError(DAMAGED if is_xlsx else UNREADABLE_XLS)
    sheets, refusal = json.loads(child.stdout)
    if refusal:
        raise FormatError(*refusal)
    return sheets, not is_preview


def _unpacked_size(data: bytes) -> int:
    """The size that the zip archive states. A zip bomb is refused here, before anything is unpacked."""
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except Exception as error:  # Damage can make zipfile raise almost anything.
        raise FormatError(DAMAGED) from error
    if not any(part.filename.startswith("xl/") for part in parts):
        raise FormatError("this is a zip archive but not an Excel workbook; unpack it, or save it as xlsx")
    allowed = min(limits.MAX_UNPACKED_BYTES, max(1_000_000, limits.MAX_WORKBOOK_RATIO * len(data)))
    if (size := sum(part.file_size for part in parts)) > allowed:
        raise FormatError(f"the workbook unpacks to more than {allowed:,} bytes; save it as CSV")
    # Other methods can't be unpacked a little at a time.
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise FormatError(DAMAGED)
    return size


def _run_child(data: bytes, size: int, is_preview: bool, use_openpyxl: bool) -> CompletedProcess[bytes]:
    most_memory = min(limits.MAX_WORKBOOK_MEMORY_BYTES, 250_000_000 + 30 * size)
    arguments = json.dumps([most_memory, limits.MAX_WORKBOOK_CELLS, is_preview, use_openpyxl])
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, arguments],
            input=data,
            capture_output=True,
            timeout=60 + size / 250_000,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    except subprocess.TimeoutExpired:
        raise FormatError(TOO_COSTLY) from None
    # An uncaught Python error is the installation's fault, such as a missing package, and not the file's.
    if child.returncode == 1:
        raise RuntimeError(child.stderr.decode(errors="replace"))
    return child


def _child_main(most_memory: int, most_cells: int, is_preview: bool, use_openpyxl: bool) -> None:
    """Reads a workbook from standard input, and writes its sheets, or why it is refused, as JSON."""
    threading.Thread(target=_watch_memory, args=[most_memory], daemon=True).start()
    data, texts, refusal = sys.stdin.buffer.read(), None, None
    try:
        if data.startswith(XLSX_SIGNATURE):
            archive = zipfile.ZipFile(io.BytesIO(data))
            for part in archive.infolist():
                use_openpyxl |= _needs_openpyxl(part.filename, _checked_part(archive, part, is_preview))
        sheets = _openpyxl_sheets(data) if use_openpyxl else _calamine_sheets(data)
        texts = _texts(sheets, most_cells, is_preview)
    except FormatError as error:
        refusal = [error.cause, error.line]
    except ImportError:
        raise
    except BaseException:  # A panic in Rust is no `Exception`, and openpyxl can raise anything.
        sys.exit(LIBRARY_FAILED)
    json.dump([texts, refusal], sys.stdout)


def _watch_memory(most: int) -> None:
    """Polls, since only Linux enforces a limit on a process's memory."""
    process = psutil.Process()
    while process.memory_info().rss <= most:
        time.sleep(0.01)
    os._exit(OUT_OF_MEMORY)


def _needs_openpyxl(part_name: str, content: bytes) -> bool:
    if "worksheets/" in part_name:
        return bool(RAISED_OR_LOWERED.search(content) or LONG_OR_NEGATIVE.search(content))
    return "sharedstrings" in part_name.casefold() and bool(RAISED_OR_LOWERED.search(content))


def _checked_part(archive: zipfile.ZipFile, part: zipfile.ZipInfo, is_preview: bool) -> bytes:
    # Reading one byte past the stated size shows whether it is true.
    part.file_size += 1
    try:
        with archive.open(part) as file:
            content = file.read(part.file_size)
        if len(content) == part.file_size:
            raise zipfile.BadZipFile(part.filename)
        if part.filename.endswith((".xml", ".rels")):
            _check_xml(content[: limits.PREVIEW_BYTES] if is_preview else content)
    except (zipfile.BadZipFile, expat.ExpatError) as error:
        raise FormatError(DAMAGED) from error
    return content


def _check_xml(xml: bytes) -> None:
    depth = last_row = 0

    def enter(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, last_row
        depth += 1
        if depth > limits.MAX_XML_DEPTH:
            raise FormatError(f"the workbook's XML is nested more than {limits.MAX_XML_DEPTH} levels deep")
        # Such a row would be dropped, or overwrite another, without a word.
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
    parser.Parse(xml)


def _calamine_sheets(data: bytes) -> Iterator[tuple[str, StoredRows]]:
    def rows(sheet: Any) -> StoredRows:
        for number, values in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), start=1):
            if values.count(None) < len(values):
                # Its rows begin at the first filled column.
                yield number, dict(enumerate(values, start=sheet.start[1] + 1))

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for one in book.sheets_metadata:
        if (one.typ, one.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            sheet = book.get_sheet_by_name(one.name, load_merged_cells=False)
            if sheet.start:
                yield one.name, rows(sheet)


def _openpyxl_sheets(data: bytes) -> Iterator[tuple[str, StoredRows]]:
    """Uses openpyxl's private parser, since `iter_rows` makes up every cell between those that are stored.

    When it streams, `iter_rows` also drops the styles of inline strings.
    """
    # It is slow to import, and few workbooks need it.
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import WorkSheetParser

    def plain(value: object) -> object:
        if isinstance(value, list):  # Text in several styles: strings, and runs that have a font.
            value = join_runs(
                TextRun(run)
                if isinstance(run, str)
                else TextRun(run.text, LEVELS.get(run.font.vertAlign, Level.LINE))
                for run in value
            )
        return unescape(value) if isinstance(value, str) else value

    def rows(parser: Any) -> StoredRows:
        for number, cells in parser.parse():
            parser.row_dimensions.clear()
            yield number, {cell["column"]: plain(cell["value"]) for cell in cells}

    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False, rich_text=True)
    dates = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
    parser = partial(WorkSheetParser, data_only=True, epoch=book.epoch, rich_text=True, **dates)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, rows(parser(sheet._get_source(), sheet._shared_strings))


def _texts(sheets: Iterable[tuple[str, StoredRows]], most_cells: int, is_preview: bool) -> dict[str, str]:
    """Each sheet as text, within the limits on a whole workbook's characters and cells."""
    texts, cells, chars = {}, 0, 0
    for name, stored in sheets:
        rows: Rows = {}
        for number, values in stored:
            _require_at_most(EXCEL_ROWS, "rows", number, number)
            if row := {at: _cell_text(value) for at, value in values.items() if value not in (None, "")}:
                rows[number] = row
            # One stored string can fill any number of cells.
            chars += sum(map(len, row.values()))
            _require_at_most(limits.MAX_UNPACKED_BYTES, "characters", chars, number)
            if is_preview and len(rows) == PREVIEW_ROWS:
                break
        rows = _without_gaps(rows)
        for above, number in pairwise([0, *rows]):
            # Empty rows are only line ends, but there can be a million on each of many sheets.
            cells += max(rows[number]) + number - above - 1
            _require_at_most(most_cells, "cells", cells, number)
        if (text := _tab_separated(rows)).strip('"\t\n '):
            texts[name] = text
    if not texts:
        raise FormatError("the workbook is empty")
    return texts


def _require_at_most(most: int, what: str, count: int, line: int) -> None:
    if count > most:
        raise FormatError(f"the workbook has more than {most:,} {what}; split it", line)


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        if "\r" in value:
            value = value.replace("\r\n", "\n").replace("\r", "\n")
        return storable(value).replace("\n", CELL_BREAK)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.value if isinstance(value, CellError) else str(value)


def _without_gaps(rows: Rows) -> Rows:
    """Closes up wide stretches of empty columns, and drops rows that have only a lone cell beyond one."""
    filled = Counter(column for row in rows.values() for column in row)
    places, strays = {}, set()
    last = shift = 0
    is_beyond = False
    for column in sorted(filled):
        if column - last > WIDE_GAP:
            shift, is_beyond = shift + column - last - 1, bool(last)
        if is_beyond and filled[column] == 1:
            strays.add(column)
        places[column], last = column - shift, column
    if not shift:
        return rows
    kept = {number: row for number, row in rows.items() if not strays.issuperset(row)}
    return {number: {places[column]: text for column, text in row.items()} for number, row in kept.items()}


def _tab_separated(rows: Rows) -> str:
    """The rows as text. Any that may be the header has the full width, so that no cell seems surplus."""
    widest = max(map(max, rows.values()), default=0)
    text, last = io.StringIO(), 0
    for number, row in rows.items():
        cells = [""] * (widest if number <= limits.MAX_TITLE_ROWS + 1 else max(row))
        for column, cell in row.items():
            cells[column - 1] = '"' + cell.replace('"', '""') + '"'
        text.write("\n" * (number - last - 1) + "\t".join(cells) + "\n")
        last = number
    return text.getvalue()


if __name__ == "__main__":
    _child_main(*json.loads(sys.argv[1]))
