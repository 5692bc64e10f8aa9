"""The evidence table as a spreadsheet."""

from collections.abc import Iterator, Sequence
from typing import Any

from annotation.findings.evidence.reports import Report
from annotation.findings.evidence.table import Cell, Row, all_rows
from annotation.formats.cleaning import clean
from annotation.formats.writers.lines import csv_file
from annotation.formats.writers.workbook_writer import workbook_file
from annotation.projects.models import Project

# Each column's width in a workbook. The elements stand between these two groups.
BEFORE = {"Study": 22, "Title": 50}
AFTER = {"Authors": 40, "Year": 8, "Journal": 28, "DOI": 28, "PMID": 12, "Documents": 12, "Sources": 44}
ELEMENT_WIDTH = 44


def table_csv(project: Project, **filters: Any) -> Iterator[str]:
    return csv_file(_columns(project), map(_values, all_rows(project, **filters)))


def table_xlsx(project: Project, **filters: Any) -> Iterator[bytes]:
    return workbook_file("Evidence", _columns(project), map(_values, all_rows(project, **filters)))


def _columns(project: Project) -> dict[str, int]:
    columns = dict(BEFORE)
    for element in project.elements.all():
        name = element.name
        while name in columns or name in AFTER:
            name += " (element)"
        columns[name] = ELEMENT_WIDTH
    return columns | AFTER


def _values(row: Row) -> list[object]:
    titles, *details = map(_line_each, zip(*map(_citation, row.reports), strict=True))
    return [row.name, titles, *map(_phrases, row.cells), *details, "\n".join(row.sources)]


def _citation(report: Report) -> tuple[object, ...]:
    document, record = report.document, report.document.filled
    authors = "; ".join(record.authors)
    return document.heading, authors, record.year, record.journal, record.doi, record.pmid, document.id


def _line_each(values: Sequence[object]) -> object:
    """A line for each report, in the same order in every column."""
    if len(values) == 1:
        return values[0]
    return "\n".join(clean(str(value or "")) for value in values).rstrip()


def _phrases(cell: Cell) -> str:
    lines = [f"{phrase.text} [{phrase.by}]" for phrase in cell.phrases]
    return "\n".join([*lines, f"[{cell.gap}]"] if cell.gap else lines)
