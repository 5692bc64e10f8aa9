"""Where each database puts a PMID in formats that have no field for it."""

import re

PUBMED_LINK = re.compile(r"(?:PUBMED |pubmed\.ncbi\.nlm\.nih\.gov/|nih\.gov/pubmed/)(\d+)")


def vendor_pmid(database: str, *, accession: str, custom2: str, custom5: str, links: str) -> str:
    """The field that one database uses holds other numbers elsewhere."""
    database = database.casefold()
    if "embase" in database:
        pmid = custom5
    elif "scopus" in database:
        pmid = custom2
    else:
        pmid = accession if re.search("pubmed|medline|nlm", database) else ""
    link = PUBMED_LINK.search(links)
    return pmid or (link[1] if link else "")
