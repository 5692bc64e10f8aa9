"""Draws up records' trial cards from the spans that a person sees. It writes nothing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from annotation.commands.cards import KnownDesign
from annotation.documents.corpus.models import Document
from annotation.findings.cards.designs import record_design
from annotation.findings.concepts.span_links import SpanLink, link_each
from annotation.pico.review.models import SpanVerdict
from annotation.pico.review.spans import ReviewSpan, summarised
from annotation.projects.models import Element, Project
from inference.cards.entries import Entry, Mention, entries_of, set_against
from inference.concepts.abbreviations import defined_in
from inference.concepts.participants import participants_in
from inference.spans.comparators import COMPARATOR, INTERVENTION
from inference.spans.decoding import DOUBTFUL_BELOW

# A row has room for only so many of an element's entries.
AT_A_GLANCE = {"population": 1}
USUALLY_AT_A_GLANCE = 4
# In words.
FULL_DESCRIPTION = 15


class CardEntry(Entry[SpanLink]):
    """One thing that a record names, with the spans that name it."""

    @property
    def spans(self) -> list[ReviewSpan]:
        return [mention.source.span for mention in self.mentions]

    @property
    def element(self) -> Element:
        return self.best.source.span.element

    @property
    def status(self) -> str:
        """Its mentions' status, if they have but one."""
        statuses = {span.status for span in self.spans}
        return statuses.pop() if len(statuses) == 1 else SpanVerdict.SUGGESTED.value

    @property
    def prominence(self) -> float:
        """For a row, which should describe the population fully, however seldom that is repeated."""
        words = min(len(self.text.split()), FULL_DESCRIPTION)
        return (
            (self.best.is_accepted + self.score) * words if self.element.key == "population" else self.weight
        )

    @property
    def is_doubtful(self) -> bool:
        return self.score < DOUBTFUL_BELOW and not self.best.is_accepted


@dataclass(frozen=True)
class Comparison:
    """Some interventions, and what all of them were compared with."""

    interventions: list[CardEntry]
    against: list[CardEntry]


@dataclass(frozen=True)
class Glance:
    """One line of a card that is shown as a row: an element's weightiest entries."""

    element: Element
    comparisons: list[Comparison]
    left_out: int


@dataclass(frozen=True)
class Card:
    document: Document
    # Both have every element of the project. A rejected span is in no entry with one that stands.
    entries: dict[Element, list[CardEntry]]
    rejected: dict[Element, list[CardEntry]]

    @cached_property
    def design(self) -> KnownDesign:
        return record_design(self.document)

    @cached_property
    def participants(self) -> int | None:
        return participants_in(self.document.text)

    @cached_property
    def by_key(self) -> dict[str, list[CardEntry]]:
        return {element.key: entries for element, entries in self.entries.items()}

    @cached_property
    def glances(self) -> list[Glance]:
        """A line for each element that has entries. Comparators stand in the interventions' line."""
        glances, shown = [], set()
        treatments = (self.by_key.get(key, ()) for key in (INTERVENTION, COMPARATOR))
        against = set_against(self.document.text, *treatments)
        for element in sorted(self.entries, key=lambda element: element.key == COMPARATOR):
            own = [entry for entry in self.entries[element] if entry not in shown]
            most = AT_A_GLANCE.get(element.key, USUALLY_AT_A_GLANCE)
            alike: dict[tuple[CardEntry, ...], list[CardEntry]] = defaultdict(list)
            for entry in sorted(own, key=lambda entry: -entry.prominence)[:most]:
                # One that is only the other side of a comparison is named there.
                if against.get(entry) or not any(entry in others for others in against.values()):
                    alike[tuple(against.get(entry, ()))].append(entry)
            comparisons = [
                Comparison(alike[others], list(others)) for others in sorted(alike, key=lambda o: not o)
            ]
            shown |= {entry for one in comparisons for entry in (*one.interventions, *one.against)}
            if comparisons:
                glances.append(Glance(element, comparisons, sum(entry not in shown for entry in own)))
        return sorted(glances, key=lambda glance: glance.element.id)

    @property
    def comparisons(self) -> list[Comparison]:
        return [one for glance in self.glances for one in glance.comparisons if one.against]


def cards_of(project: Project, spans: Mapping[Document, Sequence[ReviewSpan]]) -> dict[Document, Card]:
    """Each document's card. It takes a few queries, however many there are."""
    elements = list(project.elements.all())
    links, _ = link_each(project, [(one, span) for one, own in spans.items() for span in summarised(own)])
    mentions = defaultdict(list)
    for link in links:
        span = link.span
        is_accepted, is_rejected = span.status == SpanVerdict.ACCEPTED, span.status == SpanVerdict.REJECTED
        # A masked model's scores can pass 1, and a person's own span has none.
        score = 1.0 if span.score is None else min(span.score, 1.0)
        mention = Mention(link, span.start, span.end, link.corrected_phrase, score, is_accepted)
        mentions[link.document, span.element, is_rejected].append(mention)

    def card(document: Document) -> Card:
        definitions = defined_in(document.text)
        standing, rejected = (
            {
                element: [
                    CardEntry(entry.text, entry.best, entry.mentions)
                    for entry in entries_of(
                        element.key, mentions[document, element, is_rejected], definitions
                    )
                ]
                for element in elements
            }
            for is_rejected in (False, True)
        )
        return Card(document, standing, rejected)

    return {document: card(document) for document in spans}


def card_of(project: Project, document: Document, spans: Sequence[ReviewSpan]) -> Card:
    return cards_of(project, {document: spans})[document]
