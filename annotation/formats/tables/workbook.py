"""An Excel workbook's sheets as tab-separated text, a line for each row."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from typing import Any

from annotation.formats import limits
from annotation.formats.citations.notation import Piece, Place, written
from annotation.formats.cleaning import storable
from annotation.formats.records import FormatError
from annotation.formats.tables.workbook_archive import check_archive

SIGNATURE = b"PK\x03\x04"
# Stands for a line break in a cell, so that lines count as rows do. Decoded text never has one.
CELL_BREAK = "\0"
LINE_BREAK = re.compile(r"(?:_x000D_|\r)\n?|_x000A_|\n")
ESCAPED_CHARACTER = re.compile(r"_x([0-9A-F]{4})_")
EXCEL_ROWS = 1 << 20
# In columns. Within a table, none is this wide.
WIDE_GAP = 50
PLACES = {"superscript": Place.RAISED, "subscript": Place.LOWERED}

# By row and then by column, counting from 1, the cells that hold anything.
Rows = dict[int, dict[int, str]]


def sheet_texts(data: bytes) -> dict[str, str]:
    """The visible sheets that hold anything, by name."""
    with refusing_damage(), warnings.catch_warnings(action="ignore"):
        check_archive(data)
        sheets = {name: _closed_up(rows) for name, rows in _sheets(data)}
    size = 0
    for rows in sheets.values():
        for number, row in rows.items():
            _require_few_cells(size := size + max(row), number)
        # Empty rows are only line ends, but there can be a million on each of many sheets.
        _require_few_cells(size := size + max(rows, default=0), max(rows, default=0))
    texts = {name: text for name, rows in sheets.items() if (text := _tab_separated(rows)).strip('"\t\n ')}
    if not texts:
        raise FormatError("the workbook is empty")
    return texts


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (FormatError, ImportError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes it raise.
        raise FormatError("the Excel workbook is cut short or damaged; save it again") from error


def _sheets(data: bytes) -> Iterator[tuple[str, Rows]]:
    # It is slow to import, and few commands meet a workbook.
    from openpyxl import load_workbook

    size = chars = 0
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False, rich_text=True)
    with closing(book):
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            rows: Rows = {}
            for number, values in _stored_rows(book, sheet):
                if not 0 < number <= EXCEL_ROWS:
                    raise FormatError(f"the workbook has more than {EXCEL_ROWS:,} rows; split it", number)
                size += sum(len(value) if isinstance(value, list) else 1 for value in values.values())
                _require_few_cells(size, number)
                if row := {column: text for column, value in values.items() if (text := _cell_text(value))}:
                    rows[number] = row
                # One stored string can fill any number of cells.
                if (chars := chars + sum(map(len, row.values()))) > limits.MAX_UNPACKED_BYTES:
                    cause = f"the workbook has more than {limits.MAX_UNPACKED_BYTES:,} characters"
                    raise FormatError(f"{cause}; split it", number)
            yield sheet.title, rows


def _stored_rows(book: Any, sheet: Any) -> Iterator[tuple[int, dict[int, object]]]:
    """From openpyxl's parser, since `iter_rows` makes up every row and cell between those that are stored.

    It also drops the rows outside a sheet's stated range, and the styles of inline strings.
    """
    from openpyxl.worksheet._reader import WorkSheetParser

    formats = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
    with sheet._get_source() as xml:
        parser = WorkSheetParser(
            xml, sheet._shared_strings, data_only=True, epoch=book.epoch, rich_text=True, **formats
        )
        for number, cells in parser.parse():
            parser.row_dimensions.clear()
            yield number, {cell["column"]: cell["value"] for cell in cells if cell["value"] is not None}


def _require_few_cells(count: int, line: int) -> None:
    if count > limits.MAX_WORKBOOK_CELLS:
        raise FormatError(f"the workbook has more than {limits.MAX_WORKBOOK_CELLS:,} cells; split it", line)


def _closed_up(rows: Rows) -> Rows:
    """Without wide stretches of empty columns, or rows that have only a lone cell beyond one."""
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


def _unstyled(runs: list[Any]) -> str:
    """A cell whose text has several styles is a list of strings and of runs with a font."""
    return written(
        Piece(run) if isinstance(run, str) else Piece(run.text, PLACES.get(run.font.vertAlign, Place.LINE))
        for run in runs
    )


def _tab_separated(rows: Rows) -> str:
    """A row that may be the header is as wide as any, since a cell beyond it has not slipped, as in a CSV."""
    widest = max(map(max, rows.values()), default=0)
    text, last = io.StringIO(), 0
    for number, row in rows.items():
        cells = [""] * (widest if number <= limits.MAX_TITLE_ROWS + 1 else max(row))
        for column, cell in row.items():
            cells[column - 1] = '"' + cell.replace('"', '""') + '"'
        text.write("\n" * (number - last - 1) + "\t".join(cells) + "\n")
        last = number
    return text.getvalue()


def _cell_text(value: object) -> str:
    if isinstance(value, list):
        value = _unstyled(value)
    if isinstance(value, str):
        lines = LINE_BREAK.split(value) if "\n" in value or "\r" in value or "_x" in value else [value]
        return CELL_BREAK.join(map(_unescaped, lines))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def _unescaped(line: str) -> str:
    return storable(ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)), line))
