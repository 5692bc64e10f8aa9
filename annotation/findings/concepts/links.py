"""Which concepts each span names: as a reviewer said, or else by the vocabulary and its own words."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from annotation.documents.corpus.models import Document
from annotation.findings.concepts.index import Index, batches
from annotation.findings.concepts.models import Correction
from annotation.pico.review.alignment import place_in
from annotation.pico.review.models import SpanVerdict
from annotation.pico.review.spans import ReviewSpan
from annotation.projects.models import Project
from inference.concepts.abbreviations import defined_in
from inference.concepts.lexicon import Sense
from inference.concepts.linking import Phrase, Reading
from inference.concepts.names import key_of
from inference.concepts.wording import groups_in, whole_wording


@dataclass
class Link:
    document: Document
    span: ReviewSpan
    reading: Reading
    # Of the whole span. Corrections for all spans with the same words go by its key.
    wording: str
    correction: Correction | None = None
    senses: list[Sense] = field(default_factory=list)

    @cached_property
    def key(self) -> str:
        return key_of(self.wording)

    @property
    def checksum(self) -> int:
        return checksum_of(self.key)

    @property
    def groups(self) -> list[Sense]:
        return [sense for sense in self.senses if not sense.code]

    @property
    def is_own_words(self) -> bool:
        is_chosen = self.correction and self.correction.concepts
        return not is_chosen and all(not one.code and key_of(one.term) == self.key for one in self.senses)


def checksum_of(key: str) -> int:
    return zlib.crc32(key.encode()) >> 1


def links_of(project: Project, spans: Mapping[Document, Sequence[ReviewSpan]]) -> tuple[list[Link], Index]:
    """For all but the rejected spans. It takes a few queries, however many the documents."""
    definitions = {document: defined_in(document.text) for document, its_own in spans.items() if its_own}
    phrases = [
        (document, span, Phrase(document.text, definitions[document], (span.start, span.end)))
        for document, its_own in spans.items()
        for span in its_own
        if span.status != SpanVerdict.REJECTED
    ]
    index = Index(project, {key for _, _, phrase in phrases for key in phrase.keys})
    links, groups = [], []
    for document, span, phrase in phrases:
        reading = phrase.read(span.element.key, index.lexicon)
        links.append(Link(document, span, reading, whole_wording(reading, definitions[document])))
        groups.append(
            {key_of(one): one for one in groups_in(reading, span.element.key, definitions[document])}
        )

    keys = {link.key for link in links}.union(*groups)
    for_words = corrections_for_words(project, keys)
    _find_corrections(links, for_words)
    corrections = [*for_words.values(), *(link.correction for link in links if link.correction)]
    index.add(keys | {key_of(one["term"]) for correction in corrections for one in correction.concepts})
    for link, own in zip(links, groups, strict=True):
        senses = index.chosen_in(link.correction) if link.correction else link.reading.senses
        for key, wording in () if link.correction else own.items():
            renaming = for_words.get((link.span.element.id, key))
            senses += (renaming and index.chosen_in(renaming)) or [index.group(key, wording)]
        link.senses = list(dict.fromkeys(senses)) or (
            [index.group(link.key, link.wording)] if link.key else []
        )
    return links, index


def corrections_for_words(project: Project, keys: Collection[str]) -> dict[tuple[int, str], Correction]:
    """By element and key."""
    corrections = Correction.objects.filter(element__project=project, document=None).select_related(
        "reviewer"
    )
    return {
        (one.element_id, one.key): one
        for some in batches(list(keys))
        for one in corrections.filter(key__in=some)
    }


def _find_corrections(links: Sequence[Link], for_words: Mapping[tuple[int, str], Correction]) -> None:
    documents = Document.objects.filter(id__in={link.document.id for link in links}).with_copies()
    for_spans = defaultdict(list)
    for one in Correction.objects.filter(document__in=documents).select_related("reviewer", "document"):
        for document_id in {one.document_id, one.document and one.document.primary_id}:
            for_spans[document_id, one.element_id].append(one)
    for link in links:
        element = link.span.element.id
        own = (one for one in for_spans[link.document.id, element] if is_about(one, link))
        link.correction = next(own, None) or for_words.get((element, link.key))


def is_about(correction: Correction, link: Link) -> bool:
    """The next model may draw the span's edges elsewhere, so most of the text in common is enough."""
    source, span = correction.document or link.document, link.span
    start, end = place_in(link.document.text, source.text, correction.start, correction.end) or (0, 0)
    return 2 * (min(end, span.end) - max(start, span.start)) > max(end - start, span.end - span.start)
