"""Which database a file came from, where its content leaves no doubt."""

import json
import re
from collections.abc import Sequence

from annotation.formats.records import Record

BY_FORMAT = {
    "pubmed-xml": "PubMed",
    "web-of-science": "Web of Science",
    "clinicaltrials.gov": "ClinicalTrials.gov",
}
# What each database writes in every record's fields, as JSON. A DB tag alone is not enough:
# Embase writes "Medline" in it too.
MARKS = {
    "PubMed": r'"OWN": \["|"First Author": .*"Create Date": ',
    "Embase": r'embase\.com/(?:search|records|a/)|"Embase Accession ID": |"PUI": "L\d',
    "Scopus": r"scopus\.com/(?:inward|pages)/",
    "Web of Science": r'"WOS:[0-9A-Z]{15}"',
    "Cochrane CENTRAL": r'"CN-\d{8}"',
    "ClinicalTrials.gov": r'"Study URL": "https://(?:\w+\.)?clinicaltrials\.gov/',
}
OWN_NOTE = re.compile(r"Picolight (?:decisions|document \d+) \| ")
# Offered as the user types. Any other name will do.
COMMON = sorted([*MARKS, "CINAHL", "MEDLINE (Ovid)", "Embase (Ovid)", "PsycINFO", "WHO ICTRP", "LILACS"])


def database_of(file_format: str, records: Sequence[Record]) -> str:
    """Empty unless all of the records point to one database, and to no other."""
    if file_format in BY_FORMAT:
        return BY_FORMAT[file_format]
    fields = [json.dumps(record.fields) for record in records]
    found = [name for name, mark in MARKS.items() if all(re.search(mark, one) for one in fields)]
    return found[0] if len(found) == 1 else ""


def is_exported(record: Record) -> bool:
    """Whether Picolight wrote it: a table has its id, and RIS has one of its notes."""
    return "picolight_id" in record.fields or any(
        OWN_NOTE.search(str(record.fields.get(tag, ""))) for tag in ("N1", "RN")
    )
