"""The rules that say whether two citations are one publication, and which doubtful pairs a person sees.

A wrong merge loses a study, so any doubt is a no.
"""

from enum import IntEnum

from rapidfuzz import fuzz

from inference.duplicates.profiles import Profile, same_authors, same_journal
from inference.duplicates.spelling import plain_words
from inference.duplicates.titles import Likeness, compare_titles

MIN_ABSTRACT_CHARS = 200
SAME_ABSTRACT_SCORE = 95
LONG_TITLE_WORDS = 10
# A paper can wait this long for its issue, and then has another volume and other pages too.
YEARS_IN_PRESS = 2


class MatchKind(IntEnum):
    """What comparing two citations shows. The sure kinds come first, from the strongest evidence."""

    SAME_IDENTIFIER = 1
    SAME_PAGES = 2
    SAME_DESCRIPTION = 3
    DOUBTFUL = 4
    # Not even a third record that matches both may join them.
    CONFLICT = 5


SURE = (MatchKind.SAME_IDENTIFIER, MatchKind.SAME_PAGES, MatchKind.SAME_DESCRIPTION)


def judge(one: Profile, other: Profile) -> MatchKind:
    """Whether two citations are surely one publication, and why, or else whether they may be."""
    if _cannot_be_one(one, other):
        return MatchKind.CONFLICT
    pair = _Agreement(one, other)
    if pair.shares_an_identifier():
        return MatchKind.SAME_IDENTIFIER
    if pair.conflicts():
        return MatchKind.CONFLICT
    if pair.shares_its_pages():
        return MatchKind.SAME_PAGES
    return MatchKind.SAME_DESCRIPTION if pair.shares_its_description() else MatchKind.DOUBTFUL


def is_worth_a_look(one: Profile, other: Profile) -> bool:
    """Whether a person should see a pair that is not sure.

    Errata, meeting abstracts and later reports are left out: they are other reports of one study.
    """
    pmid, doi = _agree(one.pmid, other.pmid), _agree(one.doi, other.doi)
    if False in (pmid, _agree(one.registry_number, other.registry_number)):
        return False
    if one.title.notice != other.title.notice or _agree(one.title.part, other.title.part) is False:
        return False
    pair = _Agreement(one, other)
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


class _Agreement:
    """How two citations compare, field by field: True, False, or None where either lacks the field."""

    def __init__(self, one: Profile, other: Profile) -> None:
        self.one, self.other = one, other
        self.title = compare_titles(one.title, other.title)
        self.authors = same_authors(one.authors, other.authors)
        self.journal = same_journal(one.journal, other.journal)
        self.year = _agree(one.year, other.year)
        self.volume = _agree(one.volume, other.volume)
        self.issue = _agree(one.issue, other.issue)
        self.first_page = _agree(one.pages.first, other.pages.first)
        self.is_specific = one.title.is_specific and other.title.is_specific
        self.has_side_item = one.is_side_item or other.is_side_item
        # Two papers cannot start on one page, unless the journal starts each on page 1.
        self.starts_on_page_one = 1 in (one.pages.first, other.pages.first)
        self.fills_same_pages = bool(
            self.first_page and one.pages.is_long and other.pages.is_long and not self.starts_on_page_one
        )

    def shares_an_identifier(self) -> bool:
        if _agree(self.one.pmid, self.other.pmid):
            # A column of other numbers can be taken for PMIDs, so something else must agree.
            return self.title in (Likeness.SAME, Likeness.EXTENDED) or bool(
                self.authors or self.same_abstract()
            )
        if _agree(self.one.registry_number, self.other.registry_number):
            return self.title is Likeness.SAME
        return bool(_agree(self.one.doi, self.other.doi)) and self._bears_out_its_doi()

    def _bears_out_its_doi(self) -> bool:
        """Whether the other fields support a shared DOI, since a whole supplement or book can have one."""
        if self.authors is False or self.is_paper_and_side_item():
            return False
        if self.title is Likeness.SAME and self.is_specific:
            return self.first_page is not False or self.starts_on_page_one or not self.has_side_item
        if self.first_page is False:
            return False
        if self.title is Likeness.SAME:
            return bool(self.authors or (self.first_page and not self.has_side_item))
        if self.has_side_item or not self.authors or self.one.title.part != self.other.title.part:
            return False
        if self.title is Likeness.EXTENDED and self.is_specific:
            return True
        return self.fills_same_pages and self.title is not Likeness.RENUMBERED

    def conflicts(self) -> bool:
        if self.title is Likeness.RENUMBERED or self.authors is False or self.is_paper_and_side_item():
            return True
        if self.first_page is False:
            return not self._is_listed_twice_in_one_issue()
        if self.first_page:
            return False
        return False in (self.year, self.volume, self.issue) or (self.journal is False and not self.volume)

    def shares_its_pages(self) -> bool:
        if not (self.first_page and (self.volume or (self.year and self.journal))):
            return False
        is_same_title = self.title is Likeness.SAME
        # A regular column keeps its page in every issue, and an updated review keeps its number.
        if False in (self.year, self.issue):
            same_range = self.one.pages == self.other.pages and 1 < self.one.pages.first < self.one.pages.last
            return bool(is_same_title and self.is_specific and self.authors and same_range)
        # A journal's name may be in another language.
        if is_same_title and self.is_specific:
            return bool(self.journal or (self.authors and self.year))
        if not (self.authors and self.year):
            return False
        if is_same_title:
            return self.fills_same_pages or self.journal is not False
        if not self.fills_same_pages:
            return False
        if self.title is Likeness.REWORDED:
            return bool(self.journal) and not self.has_side_item
        return self.title is Likeness.EXTENDED

    def shares_its_description(self) -> bool:
        if self.title is not Likeness.SAME or not self.is_specific or self.journal is False:
            return False
        if self.one.title.part != self.other.title.part or False in (self.year, self.issue):
            return False
        if self.one.is_side_item != self.other.is_side_item:
            # Pages or a PMID that only the other record has may be the full paper's.
            unmarked = self.other if self.one.is_side_item else self.one
            if unmarked.pages.first or unmarked.pmid or not self.volume:
                return False
        same_abstract = self.same_abstract()
        if same_abstract is not None:
            return same_abstract
        # A title, authors and a year are also those of the thesis or the talk behind the paper.
        return bool(self.authors and self.year and (self.journal or self.volume))

    def is_paper_and_side_item(self) -> bool:
        return any(
            side.is_side_item and not side.pages.is_long and paper.pages.is_long and not paper.is_side_item
            for side, paper in ((self.one, self.other), (self.other, self.one))
        )

    def _is_listed_twice_in_one_issue(self) -> bool:
        """Whether it is one meeting abstract on two pages, once as a talk and once as a poster."""
        one, other = self.one, self.other
        return (
            all((self.authors, self.journal, self.year, self.volume, self.issue))
            and self.title is Likeness.SAME
            and one.title.letters == other.title.letters
            and len(one.title.words) >= LONG_TITLE_WORDS
            and len(one.authors) == len(other.authors) > 1
            and not (one.pages.is_long or other.pages.is_long)
        )

    def same_abstract(self) -> bool | None:
        if min(len(self.one.abstract), len(self.other.abstract)) < MIN_ABSTRACT_CHARS:
            return None
        one, other = (" ".join(plain_words(profile.abstract)) for profile in (self.one, self.other))
        # Either may be cut short, or end in a copyright line.
        length = min(len(one), len(other))
        return fuzz.ratio(one[:length], other[:length]) >= SAME_ABSTRACT_SCORE


def _agree(one: object, other: object) -> bool | None:
    """Whether two values are equal. None when either is unknown."""
    return one == other if one and other else None


def _cannot_be_one(one: Profile, other: Profile) -> bool:
    """The quick tests, which settle most pairs."""
    pmid, doi = _agree(one.pmid, other.pmid), _agree(one.doi, other.doi)
    entry, part = _agree(one.registry_number, other.registry_number), _agree(one.title.part, other.title.part)
    if False in (pmid, doi, entry, part):
        return True
    if one.title.notice != other.title.notice:
        return not pmid
    if pmid or doi or entry:
        return False
    # A paper can be online in one year and in print in the next.
    years_apart = abs(one.year - other.year) if one.year and other.year else 0
    return years_apart > 1 or _agree(one.volume, other.volume) is False
