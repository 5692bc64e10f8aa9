"""Reads ClinicalTrials.gov's JSON: a download, pages from its API, or single studies."""

import json
import re
from collections.abc import Iterator
from typing import Any

from annotation.formats.citations.citation_format import CitationFormat, assemble
from annotation.formats.cleaning import TOO_DEEP, storable_json
from annotation.formats.records import FormatError, Record, Rejection

PAGING = r'\s*"(?:totalCount|nextPageToken)"\s*:\s*(?:\d+|null|"[^"]*")\s*'
PAGE_START = rf'\{{(?:{PAGING},)*\s*"studies"\s*:\s*\['
STUDY_START = (
    r'\{\s*(?:"hasResults"\s*:\s*\w+\s*,\s*)?"(?:protocol|results|annotation|document|derived)Section"'
)
COMMENT = r"(?:#|//|```).*"
MARKER = rf"\A(?:\s|{COMMENT})*+(?:\[\s*)?(?:{PAGE_START}\s*)?{STUDY_START}"
LIST_START = re.compile(rf"{PAGE_START}|\[")
PAGE_END = re.compile(rf"\](?:\s*,{PAGING})*\s*\}}")
LIST_END = re.compile(r"\]")
SEPARATOR = re.compile(rf"(?:[\s,\ufeff]|{COMMENT})*+")
MARKDOWN_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")


def _read(text: str) -> Iterator[Record | Rejection]:
    for line, study in _studies(text):
        try:
            yield _record(line, storable_json(study))
        except ValueError as error:
            yield Rejection(line, str(error))


def _studies(text: str) -> Iterator[tuple[int, Any]]:
    """Each study with its line. The lists and pages are stepped over by hand, since `json` gives no lines."""
    decoder = json.JSONDecoder(strict=False)
    awaited: list[re.Pattern[str]] = []
    line, counted, at = 1, 0, 0
    while (gap := SEPARATOR.match(text, at)) and (at := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if awaited and (end := awaited[-1].match(text, at)):
            awaited.pop()
            at = end.end()
        elif len(awaited) < 2 and (start := LIST_START.match(text, at)):
            awaited.append(LIST_END if start[0] == "[" else PAGE_END)
            at = start.end()
        else:
            try:
                study, at = decoder.raw_decode(text, at)
            except RecursionError:
                raise FormatError(TOO_DEEP, line) from None
            except ValueError as error:
                cause = "the JSON is cut short or damaged; download it again"
                raise FormatError(cause, getattr(error, "lineno", line)) from error
            yield line, study
    if awaited:
        raise FormatError("the JSON is cut short; download it again", line)


def _record(line: int, study: Any) -> Record | Rejection:
    if not isinstance(study, dict):
        raise ValueError("the study is not a JSON object")

    def first(*paths: str) -> str:
        return next(filter(None, (_string_at(study.get("protocolSection"), path) for path in paths)), "")

    # The same choices as for the registry's CSV, so that a study reads alike from both.
    summary = first("descriptionModule.briefSummary", "descriptionModule.detailedDescription")
    return assemble(
        line,
        accession=first("identificationModule.nctId"),
        title=first("identificationModule.briefTitle", "identificationModule.officialTitle"),
        sections=MARKDOWN_ESCAPE.sub(r"\1", summary).split("\n"),
        date=first("statusModule.studyFirstPostDateStruct.date", "statusModule.startDateStruct.date"),
        fields=study,
    )


def _string_at(value: Any, path: str) -> str:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


FORMAT = CitationFormat(
    "clinicaltrials.gov", "ClinicalTrials.gov JSON", MARKER, _read, database="ClinicalTrials.gov"
)
