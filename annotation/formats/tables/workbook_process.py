"""The process that reads one workbook for `workbook.py`: its bytes come in, and its sheets go out as JSON.

python-calamine reads the cells. It drops the styles within a cell, so that 10⁹ would become 109, and it
rounds whole numbers of more than 15 digits. An xlsx with either goes to the slower openpyxl, and so does one
that calamine has failed on.
"""

import io
import json
import os
import re
import sys
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice, pairwise
from typing import Any
from xml.parsers import expat

import psutil
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from annotation.formats import limits
from annotation.formats.cleaning import storable
from annotation.formats.notation import LEVELS, Level, TextRun, join_runs
from annotation.formats.records import FormatError
from annotation.formats.tables import workbook
from annotation.formats.tables.workbook import CELL_BREAK, ReadOptions

EXCEL_ROWS = 1 << 20
# In columns. Within a table, none is this wide.
WIDE_GAP = 50
RAISED_OR_LOWERED = re.compile(rb"""vertAlign\s+(?:\w+:)?val=["']su""")
LONG_NUMBER = re.compile(rb"v>-?\d{16}")
LIBRARY_FAILED = 65

# A sheet's name, and the values in each of its rows from A1 on. An empty cell is None.
Sheet = tuple[str, Iterable[Sequence[Any]]]
# By row and then by column, counting from 1, the cells that hold anything.
Rows = dict[int, dict[int, str]]


def main() -> None:
    options = ReadOptions(**json.loads(sys.argv[1]))
    threading.Thread(target=_watch_memory, args=[options.most_memory], daemon=True).start()
    answer: dict[str, object]
    try:
        answer = {"sheets": _texts(_sheets(sys.stdin.buffer.read(), options), options)}
    except FormatError as error:
        answer = {"refusal": [error.cause, error.line]}
    except ImportError:
        raise
    except BaseException:  # A panic in Rust is no `Exception`, and openpyxl can raise anything.
        sys.exit(LIBRARY_FAILED)
    json.dump(answer, sys.stdout)


def _watch_memory(most: int) -> None:
    """Polls, since only Linux enforces a limit on a process's memory."""
    process = psutil.Process()
    while process.memory_info().rss <= most:
        time.sleep(0.01)
    os._exit(workbook.OUT_OF_MEMORY)


def _sheets(data: bytes, options: ReadOptions) -> Iterator[Sheet]:
    """Checks each part of an xlsx, and hands the file to the library that can read it."""
    if data.startswith(workbook.XLS_SIGNATURE):
        return _calamine_sheets(data)
    use_openpyxl, has_styles_in_sheet = options.use_openpyxl, False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for part in archive.infolist():
            content = _checked_part(archive, part, options.is_preview)
            is_sheet = "worksheets/" in part.filename
            if is_sheet or "sharedstrings" in part.filename.casefold():
                is_styled = bool(RAISED_OR_LOWERED.search(content))
                has_styles_in_sheet |= is_sheet and is_styled
                use_openpyxl |= is_styled or (is_sheet and bool(LONG_NUMBER.search(content)))
    # When it streams, openpyxl keeps the styles of shared strings only, which is where Excel puts all text.
    return _openpyxl_sheets(data, stream=not has_styles_in_sheet) if use_openpyxl else _calamine_sheets(data)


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
        raise FormatError(workbook.DAMAGED) from error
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


def _calamine_sheets(data: bytes) -> Iterator[Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for one in book.sheets_metadata:
        if (one.typ, one.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            sheet = book.get_sheet_by_name(one.name, load_merged_cells=False)
            if sheet.start:
                # Its rows begin at the first filled column.
                margin: list[Any] = [None] * sheet.start[1]
                rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
                yield one.name, map(margin.__add__, rows)


def _openpyxl_sheets(data: bytes, stream: bool) -> Iterator[Sheet]:
    # It is slow to import, and few workbooks need it.
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def plain(value: object) -> object:
        if isinstance(value, list):  # Text in several styles: strings, and runs that have a font.
            value = join_runs(
                TextRun(run)
                if isinstance(run, str)
                else TextRun(run.text, LEVELS.get(run.font.vertAlign, Level.LINE))
                for run in value
            )
        return unescape(value) if isinstance(value, str) else value

    book = load_workbook(io.BytesIO(data), read_only=stream, data_only=True, keep_links=False, rich_text=True)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            if stream:
                sheet.reset_dimensions()  # Rows outside a sheet's stated range would be dropped.
            yield sheet.title, ([value and plain(value) for value in row] for row in sheet.values)


def _texts(sheets: Iterable[Sheet], options: ReadOptions) -> dict[str, str]:
    """Each sheet as text, within the limits on a whole workbook's characters and cells."""
    texts, cells, chars = {}, 0, 0
    for name, values in sheets:
        rows: Rows = {}
        for number, row in islice(
            _filled_rows(values), workbook.PREVIEW_ROWS if options.is_preview else None
        ):
            rows[number] = row
            # One stored string can fill any number of cells.
            chars += sum(map(len, row.values()))
            _require_at_most(limits.MAX_UNPACKED_BYTES, "characters", chars, number)
        rows = _without_gaps(rows)
        for above, number in pairwise([0, *rows]):
            # Empty rows are only line ends, but there can be a million on each of many sheets.
            cells += max(rows[number]) + number - above - 1
            _require_at_most(options.most_cells, "cells", cells, number)
        if (text := _tab_separated(rows)).strip('"\t\n '):
            texts[name] = text
    return texts


def _require_at_most(most: int, what: str, count: int, line: int) -> None:
    if count > most:
        raise FormatError(f"the workbook has more than {most:,} {what}; split it", line)


def _filled_rows(sheet: Iterable[Sequence[Any]]) -> Iterator[tuple[int, dict[int, str]]]:
    for number, values in enumerate(sheet, start=1):
        _require_at_most(EXCEL_ROWS, "rows", number, number)
        if values.count(None) < len(values) and (
            row := {at: _cell_text(value) for at, value in enumerate(values, 1) if value not in (None, "")}
        ):
            yield number, row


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
    main()
