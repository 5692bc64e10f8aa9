"""Reads an uploaded file: its start for a preview, or all of it for its import."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile

from django.core.files.base import File

from annotation.documents.corpus.models import Import
from annotation.documents.importing.voted_elements import names_in
from annotation.formats.citations.citation_table import ColumnMap
from annotation.formats.citations.databases import is_exported
from annotation.formats.citations.preview import Preview, preview_citations
from annotation.formats.citations.readers import checked_entries, open_citations
from annotation.formats.file_text import decode_sheets, decode_start
from annotation.formats.limits import MAX_FILE_BYTES
from annotation.formats.records import FormatError, Record, Rejection
from reviewapp.errors import Refusal


@dataclass(frozen=True)
class SpooledFile:
    """A file that has been read to its end. Its entries wait on disk, and can be gone through once."""

    format: str
    count: int
    voted_elements: set[str]
    # Picolight wrote it, from records that a search had found before.
    is_own_export: bool
    entries: Iterator[Record | Rejection]


@contextmanager
def spool_import(source: Import, check: Callable[[], None]) -> Iterator[SpooledFile]:
    """Reads an import's file, without keeping its records in memory. `check` may raise, to stop it."""
    with TemporaryFile() as spool:
        count, voted_elements, is_own_export = 0, set(), False
        with _refusing(source.filename, "Nothing was imported."), source.file.open("rb") as file:
            name, found = open_citations(decode_sheets(file.read()), source.columns)
            for entry in checked_entries(found):
                check()
                pickle.dump(entry, spool)
                count += 1
                if isinstance(entry, Record):
                    voted_elements |= names_in(entry)
                    is_own_export = is_own_export or is_exported(entry)
        spool.seek(0)
        yield SpooledFile(
            name, count, voted_elements, is_own_export, (pickle.load(spool) for _ in range(count))
        )


def preview_file(file: File, columns: ColumnMap | None = None) -> Preview:
    """How a file would be read, judged from its start."""
    require_size_within_limit(file)
    with _refusing(str(file.name), "This file was left out."):
        return preview_citations(file, columns)


def preview_voted_elements(file: File) -> list[str]:
    """The names that the start of a file has votes on. Any damage is left to the import to report."""
    names: set[str] = set()
    with suppress(FormatError):
        format_name, entries = open_citations(decode_start(file)[0], None)
        for entry in entries if format_name == "jsonl" else ():
            names |= names_in(entry)
    file.seek(0)
    return sorted(names)


def require_size_within_limit(file: File) -> None:
    if file.size > MAX_FILE_BYTES:
        raise Refusal(f"{file.name} is over the limit of {MAX_FILE_BYTES / 10**9:g} GB. Split the file.")


@contextmanager
def _refusing(filename: str, outcome: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise Refusal(f"{filename}: {error}. {outcome}") from error
