"""Cuts an abstract into the pieces that a page draws: passages for the margin, and highlights."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from django.utils.html import escape
from django.utils.safestring import mark_safe

from annotation.documents.corpus.models import Document
from annotation.pico.review.spans import ReviewSpan, piboso_of


@dataclass(frozen=True)
class Segment:
    """A stretch of text with no span's edge inside it, since HTML cannot draw ranges that cross."""

    text: str
    covering: list[ReviewSpan]
    starting: list[ReviewSpan]

    @property
    def html(self) -> str:
        """Escaped. A browser drops a bare carriage return, which would shift every offset after it."""
        return mark_safe(escape(self.text).replace("\r", "&#13;"))


def segments(text: str, spans: Sequence[ReviewSpan], start: int, end: int) -> list[Segment]:
    """The pieces of `text[start:end]`, in order."""
    entering: dict[int, list[ReviewSpan]] = defaultdict(list)
    edges = {start, end}
    for span in spans:
        if span.start < end and start < span.end:
            entering[max(start, span.start)].append(span)
            edges |= {max(start, span.start), min(end, span.end)}
    pieces = []
    covering: list[ReviewSpan] = []
    for left, right in pairwise(sorted(edges)):
        covering = [span for span in covering if left < span.end] + entering[left]
        covering.sort(key=lambda span: span.element.id)
        pieces.append(Segment(text[left:right], covering, [span for span in covering if span.start == left]))
    return pieces


@dataclass(frozen=True)
class Passage:
    """A run of sentences with the same PIBOSO labels."""

    start: int
    end: int
    labels: list[str]


def marked_text(document: Document, spans: list[ReviewSpan]) -> dict[str, Any]:
    """The title's segments, and each passage with its own."""
    text = document.text
    title_end = text.find(document.title) + len(document.title)
    abstract_start = len(text) - len(text[title_end:].lstrip())
    parts = passages(document, abstract_start) if abstract_start < len(text) else []
    return {
        "title": segments(text, spans, 0, title_end),
        "passages": [(passage, segments(text, spans, passage.start, passage.end)) for passage in parts],
    }


def passages(document: Document, start: int) -> list[Passage]:
    """All of the text from `start`, in passages. With no labels there is just one."""
    labelled = [
        (sentence.start, _likely(probabilities))
        for sentence, probabilities in zip(document.sentences.all(), piboso_of(document), strict=False)
        if sentence.end > start
    ]
    firsts = [next(run) for _, run in groupby(labelled, key=lambda pair: pair[1])] or [(start, [])]
    edges = [start, *(edge for edge, _ in firsts[1:]), len(document.text)]
    return [
        Passage(left, left + len(document.text[left:right].rstrip()), labels)
        for left, right, (_, labels) in zip(edges, edges[1:], firsts, strict=False)
    ]


def _likely(probabilities: dict[str, float]) -> list[str]:
    least = min(0.5, max(probabilities.values()))
    return sorted(label for label, probability in probabilities.items() if probability >= least)
