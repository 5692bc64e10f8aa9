"""An Excel workbook's sheets as tab-separated text, a line for each row."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, time
from typing import Any

from annotation.formats import limits
from annotation.formats.cleaning import storable
from annotation.formats.notation import Piece, Place, written
from annotation.formats.records import FormatError
from annotation.formats.workbook_archive import check_archive

SIGNATURE = b"PK\x03\x04"
# Stands for a line break in a cell, so that lines count as rows do. Decoded text never has one.
CELL_BREAK = "\0"
LINE_BREAK = re.compile(r"(?:_x000D_|\r)\n?|_x000A_|\n")
ESCAPED_CHARACTER = re.compile(r"_x([0-9A-F]{4})_")
EXCEL_ROWS = 1 << 20
PLACES = {"superscript": Place.RAISED, "subscript": Place.LOWERED}


def sheet_texts(data: bytes) -> dict[str, str]:
    """The visible sheets that hold anything, by name."""
    with refusing_damage(), warnings.catch_warnings(action="ignore"):
        check_archive(data)
        sheets = dict(_sheets(data))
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


def _sheets(data: bytes) -> Iterator[tuple[str, list[Sequence[object]]]]:
    # It is slow to import, and few commands meet a workbook.
    from openpyxl import load_workbook

    cells = chars = 0
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False, rich_text=True)
    with closing(book):
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                continue
            # Some programs state too small a range, and the rows outside it would be dropped.
            sheet.reset_dimensions()
            rows: list[Sequence[object]] = []
            for values in sheet.iter_rows(values_only=True):
                row = [_unstyled(value) if isinstance(value, list) else value for value in values]
                rows.append(row)
                cells += sum(len(value) if isinstance(value, list) else 1 for value in values) or 1
                # One stored string can fill any number of cells.
                chars += sum(len(value) for value in filter(None, row) if isinstance(value, str))
                if cells > limits.MAX_WORKBOOK_CELLS or len(rows) > EXCEL_ROWS:
                    cause = f"the workbook has more than {limits.MAX_WORKBOOK_CELLS:,} cells or too many rows"
                    raise FormatError(f"{cause}; split it", len(rows))
                if chars > limits.MAX_UNPACKED_BYTES:
                    cause = f"the workbook has more than {limits.MAX_UNPACKED_BYTES:,} characters"
                    raise FormatError(f"{cause}; split it", len(rows))
            yield sheet.title, rows


def _unstyled(runs: list[Any]) -> str:
    """A cell whose text has several styles is a list of strings and of runs with a font."""
    return written(
        Piece(run) if isinstance(run, str) else Piece(run.text, PLACES.get(run.font.vertAlign, Place.LINE))
        for run in runs
    )


def _tab_separated(rows: list[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [_cell_text(value) for value in row]
        while cells and not cells[-1]:
            cells.pop()
        writer.writerow(cells)
    return text.getvalue()


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        lines = LINE_BREAK.split(value) if "\n" in value or "\r" in value or "_x" in value else [value]
        return CELL_BREAK.join(map(_unescaped, lines))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _unescaped(line: str) -> str:
    return storable(ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)), line))
