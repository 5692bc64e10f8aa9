"""Gives an Excel workbook's sheets as tab-separated text, with a line for each row.

`workbook_process.py` does the reading, in a process of its own. calamine aborts on some damaged files and
can turn a few kilobytes into gigabytes, and neither may take a web process or a job worker with it.
"""

import io
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import asdict, dataclass, replace

from annotation.formats import limits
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
# The status with which the process ends itself once it has used too much memory.
OUT_OF_MEMORY = 70


@dataclass(frozen=True)
class ReadOptions:
    """What the reading process is asked to do."""

    most_cells: int
    most_memory: int
    is_preview: bool
    use_openpyxl: bool = False


class _ProcessFailed(FormatError):
    """A library gave up on the workbook, or was stopped. The other may still read it."""


def sheet_texts(data: bytes, *, preview: bool = False) -> tuple[dict[str, str], bool]:
    """The visible sheets that hold anything, by name, and whether they are whole.

    A preview has only the first rows of a large workbook.
    """
    is_xlsx = data.startswith(XLSX_SIGNATURE)
    size = _unpacked_size(data) if is_xlsx else len(data)
    options = ReadOptions(
        most_cells=limits.MAX_WORKBOOK_CELLS,
        most_memory=min(limits.MAX_WORKBOOK_MEMORY_BYTES, 250_000_000 + 30 * size),
        is_preview=preview and size > limits.PREVIEW_BYTES,
    )
    seconds = 60 + size / 250_000
    try:
        sheets = _read_in_process(data, options, seconds)
    except _ProcessFailed:
        if not is_xlsx:
            raise
        # calamine makes room for every cell between a sheet's corners, so one stray cell can defeat it.
        sheets = _read_in_process(data, replace(options, use_openpyxl=True), seconds)
    if not sheets:
        raise FormatError("the workbook is empty")
    return sheets, not options.is_preview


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


def _read_in_process(data: bytes, options: ReadOptions, seconds: float) -> dict[str, str]:
    module = "annotation.formats.tables.workbook_process"
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", module, json.dumps(asdict(options))],
            input=data,
            capture_output=True,
            timeout=seconds,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    except subprocess.TimeoutExpired:
        raise FormatError(TOO_COSTLY) from None
    # An uncaught Python error is the installation's fault, such as a missing package, and not the file's.
    if process.returncode == 1:
        raise RuntimeError(process.stderr.decode(errors="replace"))
    if process.returncode == OUT_OF_MEMORY:
        raise _ProcessFailed(TOO_COSTLY)
    if process.returncode:
        raise _ProcessFailed(DAMAGED if data.startswith(XLSX_SIGNATURE) else UNREADABLE_XLS)
    answer = json.loads(process.stdout)
    if "refusal" in answer:
        raise FormatError(*answer["refusal"])
    return answer["sheets"]
