"""PubMed's MEDLINE text, saved as .nbib or .txt."""

import re
from collections.abc import Iterator

from annotation.formats.citations.assembly import assemble
from annotation.formats.citations.tagged import tagged_records
from annotation.formats.records import Record, Rejection

MARKER = r"PMID[^\S\n]*[-–]\s*\d+\s*$"
# A continuation is indented by six spaces, so a line that starts further left can be a tag.
TAG = re.compile(r"\s{0,4}(?P<tag>[A-Z]{2,4})(?:\s+[-–]|[-–](?!\S)|(?<=PMID)[-–])")


def read_medline(text: str) -> Iterator[Record | Rejection]:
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
