"""Which RIS tag each input format's fields belong under."""

import re
from functools import lru_cache

from annotation.formats.citations.citation_table import COLUMNS


def _by_name(names: dict[str, str]) -> dict[str, str]:
    return {name: tag for tag, listed in names.items() for name in listed.split()}


def plain(text: str) -> str:
    """In lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", text.lower())


# The standard's tags, apart from those of the citation itself. Readers drop any others.
STANDARD_TAGS = (
    "A2 A3 A4 AD AN AV C1 C2 C3 C4 C5 C6 C7 C8 CA CN CY DA DB DP ET J2 KW L1 L2 L4 LA LB M1 M3 N1 NV OP PB "
    "RI RN RP SE SN ST T3 TA TT UR Y2"
)
# The same two letters mean different things in each: IS is an issue in RIS, and an ISSN in MEDLINE.
TAGGED_FORMATS = {
    "ris": {tag: tag for tag in STANDARD_TAGS.split()} | _by_name({"J2": "JA JO JI", "PB": "PU", "A2": "ED"}),
    "medline": _by_name(
        {"A2": "FED", "AD": "AD", "C2": "PMC", "CY": "PL", "J2": "TA", "KW": "MH OT", "LA": "LA"}
        | {"M3": "PT", "PB": "PB", "SN": "IS ISBN", "TT": "TT"}
    ),
    "web-of-science": _by_name(
        {"A2": "BE", "AD": "C1", "AN": "UT", "C7": "AR", "CY": "PI", "DA": "PD", "J2": "JI", "KW": "DE ID"}
        | {"LA": "LA", "M3": "DT", "PB": "PU", "SN": "SN EI BN", "T3": "SE"}
    ),
}
# Tables' columns, BibTeX's fields and XML's elements, as `plain` spells them.
NAMED_FIELDS = _by_name(
    {
        "A2": "contributorssecondaryauthorsauthor",
        "AD": "authaddress authoraddresses addresses affiliation affiliations",
        "AN": "accessionnum nctnumber pui eid utuniquewosid",
        "C2": "custom2 pmcid",
        "C7": "custom7 articlenumber artnumber artno",
        "CN": "callnum callnumber",
        "CY": "publocation address place",
        "DA": "datespubdatesdate",
        "DB": "remotedatabasename",
        "DP": "remotedatabaseprovider",
        "ET": "edition",
        "J2": "titlesalttitle isoabbreviation abbrevsourcetitle abbreviatedsourcetitle journalabbreviation "
        "journalisoabbreviation shortjournal",
        "KW": "keyword keywords keywordskeyword authorkeywords indexkeywords keywordsplus descriptorname "
        "meshterms subjects conditions manualtags automatictags emtreedrugindexterms emtreemedicalindexterms "
        "emtreedrugindextermsmajorfocus emtreemedicalindextermsmajorfocus",
        "LA": "language articlelanguage languageoforiginaldocument",
        "LB": "label",
        "M3": "worktype publicationtype documenttype doctype studytype",
        "N1": "note notes",
        "OP": "origpub",
        "PB": "publisher bookpublisher",
        "RN": "researchnotes",
        "SN": "issn eissn isbn",
        "ST": "titlesshorttitle shorttitle",
        "T3": "titlestertiarytitle series",
        "TT": "titlestranslatedtitle vernaculartitle",
        "UR": "url link plink studyurl fulltextlink embaselink urlsrelatedurlsurl urlsweburlsurl",
    }
    | {f"C{number}": f"custom{number}" for number in (1, 3, 4, 5, 6, 8)}
)
# Where formats keep the citation itself, which is written from the record and need not be repeated.
CITATION_NAMES = {plain(name) for names in COLUMNS.values() for name in names} | {
    *("ty", "a1", "fau", "af", "y1", "dp", "t2", "jf", "jt", "do", "recnumber", "datesyear"),
    *("contributorsauthorsauthor", "titlestitle", "titlessecondarytitle", "periodicalfulltitle"),
    *("volume", "vl", "vi", "issue", "is", "ip", "number", "pages", "pg", "medlinepgn"),
    *("sp", "bp", "ep", "firstpage", "lastpage", "startpage", "endpage", "pagestart", "pageend"),
}
# From EndNote's reference types, BibTeX's entry types and Zotero's item types.
TYPE_FIELDS = ("ref-type", "@", "Item Type")
TYPES = _by_name(
    {
        "BOOK": "book editedbook",
        "CHAP": "booksection incollection inbook",
        "CONF": "conferenceproceedings conferencepaper inproceedings conference",
        "ELEC": "webpage online",
        "RPRT": "report techreport",
        "THES": "thesis phdthesis mastersthesis",
        "UNPB": "unpublishedwork unpublished",
    }
)


@lru_cache(maxsize=10_000)
def tag_for(file_format: str, name: str) -> str | None:
    if file_format in TAGGED_FORMATS:
        return TAGGED_FORMATS[file_format].get(name.upper())
    return "AN" if name.lower() == "accession number" else NAMED_FIELDS.get(plain(name))
