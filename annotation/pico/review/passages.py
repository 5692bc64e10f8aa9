"""An abstract as runs of sentences with the same PIBOSO labels, for the margin."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from annotation.documents.corpus.models import Document
from annotation.pico.review.segments import segments
from annotation.pico.review.spans import ReviewSpan, piboso_of


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    labels: list[str]


def marked_text(document: Document, spans: list[ReviewSpan]) -> dict[str, Any]:
    text = document.text
    title_end = text.find(document.title) + len(document.title)
    abstract_start = len(text) - len(text[title_end:].lstrip())
    parts = passages(document, abstract_start) if abstract_start < len(text) else []
    return {
        "title": segments(text, spans, 0, title_end),
        "passages": [(passage, segments(text, spans, passage.start, passage.end)) for passage in parts],
    }


def passages(document: Document, start: int) -> list[Passage]:
    """Together they hold all of the text from `start`. One without labels, if there are none."""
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
