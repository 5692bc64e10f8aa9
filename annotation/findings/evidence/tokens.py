"""A document's spans counted in tokens, for the formats that taggers learn from."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from annotation.documents.corpus.models import Document
from annotation.pico.review.exports import PERSON, whose
from annotation.pico.review.spans import ReviewSpan
from inference.text.words import word_offsets

NOT_SPACE = re.compile(r"\S+")


@dataclass(frozen=True)
class Tokens:
    offsets: list[tuple[int, int]]
    # Positions in `offsets`.
    sentence_starts: set[int]
    spans: list[tuple[ReviewSpan, range]]

    def without_overlaps(self) -> list[tuple[ReviewSpan, range]]:
        """For a layer with one tag a token. People's spans go before the model's, and then the longer."""
        chosen, taken = [], set[int]()
        for span, covered in sorted(self.spans, key=lambda pair: (whose(pair[0]) != PERSON, -len(pair[1]))):
            if taken.isdisjoint(covered):
                chosen.append((span, covered))
                taken.update(covered)
        return chosen


def tokenise(document: Document, spans: Sequence[ReviewSpan]) -> Tokens:
    """Words, cut wherever a span starts or ends. Sentences that a span runs across count as one."""
    text, sentences = document.text, [sentence.start for sentence in document.sentences.all()]
    edges = ((span.start, span.end) for span in spans)
    cuts = sorted({0, len(text), *sentences, *chain(*word_offsets(text), *edges)})
    offsets = [
        token.span() for left, right in pairwise(cuts) for token in NOT_SPACE.finditer(text, left, right)
    ]
    starts = [start for start, _ in offsets]
    placed = [(span, range(bisect_left(starts, span.start), bisect_left(starts, span.end))) for span in spans]
    inside = {position for _, covered in placed for position in covered[1:]}
    sentence_starts = {0, *(bisect_left(starts, start) for start in sentences)} - inside
    return Tokens(offsets, sentence_starts, [(span, covered) for span, covered in placed if covered])
