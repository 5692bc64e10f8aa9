"""What a search's term stands for: concepts and words, joined as they were typed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import Q

from annotation.findings.concepts.lookup import asked_in, groups_called, with_narrower
from annotation.findings.concepts.models import Concept, Name, SpanWords
from annotation.findings.search.ids import columns
from annotation.findings.search.query import Term
from annotation.projects.models import Element, Project
from inference.concepts.asking import Asked, Joint, read_term
from inference.concepts.everyday import FILLERS
from inference.concepts.lexicon import Sense
from inference.concepts.linking import DENIED, Reading, Word, in_order
from inference.concepts.names import key_of


@dataclass(frozen=True)
class Part:
    """One concept, or some words. With neither concepts nor spans, nothing has it."""

    label: str
    concept: Concept | None = None
    # The concept, and those that it takes in.
    concept_ids: set[int] = field(default_factory=set)
    # It finds the words in a line of `SpanWords`.
    pattern: re.Pattern[str] | None = None
    # One for each span that has the words.
    documents: list[int] = field(default_factory=list)
    # No span has the words, so they are looked for anywhere in the text.
    is_free_text: bool = False


@dataclass(frozen=True)
class Combined:
    joint: Joint
    parts: list["Combined | Part"]

    @property
    def label(self) -> str:
        labels = [f"({part.label})" if _needs_brackets(part) else part.label for part in self.parts]
        if self.joint is Joint.NOT:
            return f"not {labels[0]}"
        return (" or " if self.joint is Joint.OR else " + ").join(labels)


@dataclass(frozen=True)
class Meaning:
    term: Term
    whole: Combined | Part

    @property
    def label(self) -> str:
        return self.whole.label or self.term.typed

    @property
    def wanted(self) -> list[Part]:
        """Not those that a record must lack."""
        return list(_wanted(self.whole))

    @property
    def named(self) -> list[Concept]:
        return list(dict.fromkeys(part.concept for part in self.wanted if part.concept))

    @property
    def narrower(self) -> int:
        return len({pk for part in self.wanted for pk in part.concept_ids}) - len(self.named)

    @property
    def in_spans(self) -> list[str]:
        return [part.label for part in self.wanted if not part.concept and not part.is_free_text]

    @property
    def in_text(self) -> list[str]:
        return [part.label for part in self.wanted if part.is_free_text]

    @property
    def is_free_text(self) -> bool:
        return bool(self.in_text)


def meaning_of(project: Project, term: Term) -> Meaning:
    if term.exact:
        concept = (
            project.concepts.filter(code=term.typed).first() or groups_called(project, term.typed).first()
        )
        return Meaning(term, Part(concept.term, concept, {concept.id}) if concept else Part(term.typed))
    if picked := _picked(project, term):
        return Meaning(term, _concept_part(picked))
    asked, readings, index = asked_in(term.element, term.typed, read_term)
    known = Concept.objects.in_bulk({index.ids[sense] for one in readings.values() for sense in one.senses})
    concepts = {sense: known[pk] for sense, pk in index.ids.items() if pk in known}
    if not readings:
        return Meaning(term, Part(term.typed, is_free_text=True))
    return Meaning(term, _resolved(asked, readings, concepts, term.element))


def _picked(project: Project, term: Term) -> Concept | None:
    """The concept with this very term. Reviewers can link spans to one that the words would not give."""
    names = Name.objects.filter(project=project, key=key_of(term.typed)).select_related("concept")
    same = (name.concept for name in names if name.concept.code and name.concept.term == term.typed)
    return next((concept for concept in same if concept.mentions.filter(element=term.element).exists()), None)


def _resolved(
    asked: Asked, readings: Mapping[str, Reading], concepts: Mapping[Sense, Concept], element: Element
) -> Combined | Part:
    parts: list[Combined | Part]
    if isinstance(asked, str):
        reading = readings[asked]
        parts = [_concept_part(concepts[sense]) for sense in reading.senses if sense in concepts]
        if (words := _other_words(reading)) or not parts:
            parts.append(_words_part(element, words or reading.words))
        return parts[0] if len(parts) == 1 else Combined(Joint.AND, parts)
    own = list(asked.parts)
    if asked.joint is Joint.AND:
        # "Patients with asthma" asks no more than "asthma".
        own = [
            one
            for one in own
            if not isinstance(one, str) or readings[one].senses or _other_words(readings[one])
        ] or own
    parts = [_resolved(one, readings, concepts, element) for one in own]
    return parts[0] if len(parts) == 1 and asked.joint is not Joint.NOT else Combined(asked.joint, parts)


def _other_words(reading: Reading) -> list[Word]:
    """Those outside its names. An "a" counts, as in "vitamin A", unless it comes first."""
    words = reading.words[reading.text.lower().startswith("a ") :]
    return [word for word in words if not reading.is_named(word) and not FILLERS.issuperset(word.written)]


def _concept_part(concept: Concept) -> Part:
    return Part(concept.term, concept, set(columns(with_narrower([concept]), "id")[0].tolist()))


def _words_part(element: Element, words: Sequence[Word]) -> Part:
    """All in one span, whatever it is linked to. An abbreviation also finds what it stands for."""
    label = " ".join(word.text for word in words)
    if not words:
        return Part(label)
    spellings = [
        {stem for word in words for stem in word.written},
        {stem for word in words for stem in word.spelt_out},
    ]
    pattern, documents = _spans_with(element, spellings)
    if documents:
        return Part(label, pattern=pattern, documents=documents)
    # Where spans have the words only to deny them, the text would bring those very records back.
    return Part(label, is_free_text=not _spans_with(element, spellings, f"{DENIED}?")[1])


def _spans_with(
    element: Element, spellings: Sequence[set[str]], mark: str = ""
) -> tuple[re.Pattern[str], list[int]]:
    """A pattern for the lines that have all of a spelling's stems, and each such line's document.

    `mark` is a pattern for what may stand before a stem.
    """
    either, ways = Q(), []
    for spelling in {tuple(in_order(one)) for one in spellings}:
        either |= Q(*(Q(lines__contains=f"{stem} " if mark else f" {stem} ") for stem in spelling))
        ways.append(" (?:.* )?".join(mark + re.escape(stem) for stem in spelling))
    pattern = re.compile(f" (?:{'|'.join(ways)}) .*")
    rows = SpanWords.objects.filter(either, element=element).values_list("document", "lines")
    return pattern, [document for document, lines in rows for _ in pattern.findall(lines)]


def _wanted(one: Combined | Part) -> Iterator[Part]:
    if isinstance(one, Part):
        yield one
    elif one.joint is not Joint.NOT:
        for part in one.parts:
            yield from _wanted(part)


def _needs_brackets(one: Combined | Part) -> bool:
    return isinstance(one, Combined) and one.joint is not Joint.NOT
