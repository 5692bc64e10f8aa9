"""Decides whether two citations are one publication. A wrong yes loses a study, so any doubt is a no."""

from enum import IntEnum

from rapidfuzz import fuzz

from inference.duplicates.authors import same_authors
from inference.duplicates.journals import same_journal
from inference.duplicates.profile import Profile
from inference.duplicates.spelling import plain_words
from inference.duplicates.titles import Likeness, compare_titles

MIN_ABSTRACT_CHARS = 200
SAME_ABSTRACT_SCORE = 95
LONG_TITLE_WORDS = 10


class Verdict(IntEnum):
    """The sure verdicts come first, from the strongest evidence to the weakest."""

    SAME_IDENTIFIER = 1
    SAME_PAGES = 2
    SAME_DESCRIPTION = 3
    DOUBTFUL = 4
    # Not even a third record that matches both may join them.
    CONFLICT = 5


SURE = (Verdict.SAME_IDENTIFIER, Verdict.SAME_PAGES, Verdict.SAME_DESCRIPTION)


def judge(one: Profile, other: Profile) -> Verdict:
    if _cannot_be_one(one, other):
        return Verdict.CONFLICT
    pair = Pair(one, other)
    if pair.shares_an_identifier():
        return Verdict.SAME_IDENTIFIER
    if pair.conflicts():
        return Verdict.CONFLICT
    if pair.shares_its_pages():
        return Verdict.SAME_PAGES
    return Verdict.SAME_DESCRIPTION if pair.shares_its_description() else Verdict.DOUBTFUL


def agree(one: object, other: object) -> bool | None:
    """None when either is unknown."""
    return one == other if one and other else None


def _cannot_be_one(one: Profile, other: Profile) -> bool:
    """The quick tests, which settle most pairs."""
    pmid, doi = agree(one.pmid, other.pmid), agree(one.doi, other.doi)
    entry, part = agree(one.registry_number, other.registry_number), agree(one.title.part, other.title.part)
    if False in (pmid, doi, entry, part):
        return True
    if one.title.notice != other.title.notice:
        return not pmid
    if pmid or doi or entry:
        return False
    # A paper can be online in one year and in print in the next.
    years_apart = abs(one.year - other.year) if one.year and other.year else 0
    return years_apart > 1 or agree(one.volume, other.volume) is False


class Pair:
    """How two citations compare, field by field: True, False, or None where either lacks the field."""

    def __init__(self, one: Profile, other: Profile) -> None:
        self.one, self.other = one, other
        self.title = compare_titles(one.title, other.title)
        self.authors = same_authors(one.authors, other.authors)
        self.journal = same_journal(one.journal, other.journal)
        self.year = agree(one.year, other.year)
        self.volume = agree(one.volume, other.volume)
        self.issue = agree(one.issue, other.issue)
        self.first_page = agree(one.pages.first, other.pages.first)
        self.is_specific = one.title.is_specific and other.title.is_specific
        self.has_side_item = one.is_side_item or other.is_side_item
        # Two papers cannot start on one page, unless the journal starts each on page 1.
        self.starts_on_page_one = 1 in (one.pages.first, other.pages.first)
        self.fills_same_pages = bool(
            self.first_page and one.pages.is_long and other.pages.is_long and not self.starts_on_page_one
        )

    def shares_an_identifier(self) -> bool:
        if agree(self.one.pmid, self.other.pmid):
            # A column of other numbers can be taken for PMIDs, so something else must agree.
            return self.title in (Likeness.SAME, Likeness.EXTENDED) or bool(
                self.authors or self.same_abstract()
            )
        if agree(self.one.registry_number, self.other.registry_number):
            return self.title is Likeness.SAME
        return bool(agree(self.one.doi, self.other.doi)) and self._bears_out_its_doi()

    def _bears_out_its_doi(self) -> bool:
        """A whole supplement or book can have one DOI."""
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
        """As a meeting abstract is, once as a talk and once as a poster."""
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
