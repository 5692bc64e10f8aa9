"""Reads PubMed's MEDLINE text, saved as .nbib or .txt."""

import re
from collections.abc import Iterator

from annotation.formats.citations.citation_format import CitationFormat, assemble, tagged_records
from annotation.formats.records import Record, Rejection

MARKER = r"PMID[^\S\n]*[-–]\s*\d+\s*$"
# A continuation is indented by six spaces, so a line that starts further left can be a tag.
TAG = re.compile(r"\s{0,4}(?P<tag>[A-Z]{2,4})(?:\s+[-–]|[-–](?!\S)|(?<=PMID)[-–])")
RIS_TAGS = {
    **{"FED": "A2", "AD": "AD", "PMC": "C2", "PL": "CY", "TA": "J2", "MH": "KW", "OT": "KW", "LA": "LA"},
    **{"PT": "M3", "PB": "PB", "IS": "SN", "ISBN": "SN", "TT": "TT"},
}


def _read(text: str) -> Iterator[Record | Rejection]:
    # PubMed Central's records open with PMC.
    for tags in tagged_records(text, TAG, openers={"PMID", "PMC"}):
        article_ids = tags.every("LID") + tags.every("AID")
        yield assemble(
            tags.line,
            pmid=tags.first("PMID"),
            title=tags.first("TI", "BTI", "TT"),
            sections=[tags.joined("AB") or tags.first("OAB")],
            authors=tags.every("FAU", "AU") + tags.every("CN"),
            date=tags.first("DP"),
            journal=tags.first("JT", "TA", "BTI"),
            doi=next((value for value in article_ids if value.endswith("[doi]")), ""),
            fields=tags.fields(),
        )


FORMAT = CitationFormat("medline", "MEDLINE", MARKER, _read, ris_tags=RIS_TAGS, lists_keywords=True)
