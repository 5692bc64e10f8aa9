"""Turns a tagger's probabilities for words into spans. The thresholds were chosen on ebm-nlp's dev spans."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from inference.spans.span import Span

THRESHOLD = 0.4
SENSITIVE_THRESHOLD = 0.16
# A span runs on through one word that has at least this share of the threshold.
BRIDGE = 0.5
CLOSERS = {")": "(", "]": "["}


def spans_in(
    text: str, words: Sequence[tuple[int, int]], probabilities: Sequence[float], sensitive: bool
) -> list[Span]:
    spans = []
    for first, last in _runs(probabilities, SENSITIVE_THRESHOLD if sensitive else THRESHOLD):
        solid = [n for n in range(first, last + 1) if any(map(str.isalnum, text[slice(*words[n])]))]
        if not solid:
            continue
        first, last = solid[0], solid[-1]
        # Punctuation at an edge goes, unless it closes a bracket that the span has opened.
        start, following = words[first][0], text[slice(*words[last + 1])] if last + 1 < len(words) else ""
        inside = text[start : words[last][1]]
        if following in CLOSERS and inside.count(CLOSERS[following]) > inside.count(following):
            last += 1
        spans.append(Span(start, words[last][1], round(fmean(probabilities[first : last + 1]), 4)))
    return spans


def _runs(probabilities: Sequence[float], threshold: float) -> Iterator[tuple[int, int]]:
    """The first and last word of each."""
    likely = [number for number, probability in enumerate(probabilities) if probability >= threshold]
    start = 0
    for position, word in enumerate(likely):
        gap = likely[position + 1] - word - 1 if position + 1 < len(likely) else None
        if not (gap == 0 or (gap == 1 and probabilities[word + 1] >= BRIDGE * threshold)):
            yield likely[start], word
            start = position + 1
