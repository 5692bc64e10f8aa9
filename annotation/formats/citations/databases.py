"""Knows what each database writes into its exports: the marks that name it, and where it puts a PMID."""

import json
import re
from collections.abc import Sequence

from annotation.formats.records import Record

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
PUBMED_LINK = re.compile(r"(?:PUBMED |pubmed\.ncbi\.nlm\.nih\.gov/|nih\.gov/pubmed/)(\d+)")


def database_of(records: Sequence[Record]) -> str:
    """The database that the records came from. Empty unless all point to one, and to no other."""
    fields = [json.dumps(record.fields) for record in records]
    found = [name for name, mark in MARKS.items() if all(re.search(mark, one) for one in fields)]
    return found[0] if len(found) == 1 else ""


def is_exported(record: Record) -> bool:
    """Whether Picolight wrote it: a table has its id, and RIS has one of its notes."""
    return "picolight_id" in record.fields or any(
        OWN_NOTE.search(str(record.fields.get(tag, ""))) for tag in ("N1", "RN")
    )


def vendor_pmid(database: str, *, accession: str, custom2: str, custom5: str, links: str) -> str:
    """The PMID in RIS or EndNote XML. One database's field for it holds other numbers elsewhere."""
    database = database.casefold()
    if "embase" in database:
        pmid = custom5
    elif "scopus" in database:
        pmid = custom2
    else:
        pmid = accession if re.search("pubmed|medline|nlm", database) else ""
    link = PUBMED_LINK.search(links)
    return pmid or (link[1] if link else "")
