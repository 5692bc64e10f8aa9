"""Chooses, among the pairs that are not sure, the few that a person should look at."""

from inference.duplicates.profile import Profile
from inference.duplicates.titles import Likeness
from inference.duplicates.verdicts import Pair, agree

# A paper can wait this long for its issue, and then has another volume and other pages too.
YEARS_IN_PRESS = 2


def is_worth_a_look(one: Profile, other: Profile) -> bool:
    """Errata, meeting abstracts and later reports are left out: they are other reports of one study."""
    pmid, doi = agree(one.pmid, other.pmid), agree(one.doi, other.doi)
    if False in (pmid, agree(one.registry_number, other.registry_number)):
        return False
    if one.title.notice != other.title.notice or agree(one.title.part, other.title.part) is False:
        return False
    pair = Pair(one, other)
    if pmid or (doi and not pair.has_side_item and pair.first_page is not False):
        return True
    if pair.is_paper_and_side_item():
        return False
    years_apart = abs(one.year - other.year) if one.year and other.year else 0
    is_named_alike = pair.title is Likeness.SAME and pair.authors and pair.journal
    # A short title may be a regular column's, whose instalments differ in their place.
    is_in_one_place = False not in (doi, pair.volume, pair.issue, pair.first_page)
    is_described_alike = is_named_alike and (
        pair.is_specific or (is_in_one_place and years_apart <= YEARS_IN_PRESS)
    )
    # A page or two elsewhere is a meeting abstract, though nothing marks it as one.
    may_have_moved = pair.first_page is not False or (one.pages.is_long and other.pages.is_long)
    if is_described_alike and may_have_moved and doi is not False and 0 < years_apart <= YEARS_IN_PRESS:
        return True
    if years_apart > 1 and not (doi or is_described_alike):
        return False
    disagreements = [doi, pair.authors, pair.year, pair.volume, pair.first_page].count(False)
    # Another journal's name may be a translation, where the volume or the page agrees.
    disagreements += pair.journal is False and not (pair.volume or pair.first_page)
    if pair.title is Likeness.SAME and (pair.is_specific or is_described_alike):
        return disagreements <= 1
    if disagreements or pair.title is Likeness.RENUMBERED:
        return False
    same_place = bool(pair.first_page and (pair.volume or pair.journal))
    if pair.title is Likeness.UNRELATED:
        return bool((pair.authors and same_place and pair.fills_same_pages) or pair.same_abstract())
    if pair.title is Likeness.EXTENDED and pair.is_specific:
        return True
    return bool((pair.authors and same_place) or pair.same_abstract())
