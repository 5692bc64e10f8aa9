"""Decodes spans: turns a model's numbers for words into ranges of text. It needs no torch.

The one-pass method gives each word a probability, which `decode_probabilities` turns into spans.

The masked method gives each candidate span a contribution: how far the classifier's positive logit falls
when the span is masked. `surviving_spans` picks the candidates, and `top_spans` keeps the best, as in
Sent2Span (Liu et al., Findings of EMNLP 2021).
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from more_itertools import split_when

from inference.concepts.word_lists import IN_WORDS

# A word is inside a span from this probability. Both were chosen on EBM-NLP's development spans.
THRESHOLD = 0.4
SENSITIVE_THRESHOLD = 0.16
# A span runs on through one word that has at least this share of the threshold.
BRIDGE = 0.5
CLOSERS = {")": "(", "]": "["}
QUANTITY = re.compile(rf"(?:[≥≤<>~]=?\s?)?\b(?:{IN_WORDS}|\d+(?:[\u2009\u202f]\d{{3}}\b)*)", re.IGNORECASE)

# A half-open range of word numbers in a sentence.
WordSpan = tuple[int, int]


@dataclass(frozen=True)
class Span:
    """A half-open range of code points in a text."""

    start: int
    end: int
    # One pass: the mean probability of its words. Masked: its contribution.
    score: float


@dataclass(frozen=True)
class SpanLimits:
    """The longest span, and the most spans in a sentence: the Sent2Span paper's M and K."""

    max_words: int = 10
    max_spans: int = 2


PAPER_LIMITS = {"population": SpanLimits(20), "intervention": SpanLimits(7), "outcome": SpanLimits(10)}


def default_limits(element: str) -> SpanLimits:
    return PAPER_LIMITS.get(element, SpanLimits())


def decode_probabilities(
    text: str, words: Sequence[tuple[int, int]], probabilities: Sequence[float], sensitive: bool
) -> list[Span]:
    """One sentence's spans: the runs of likely words, without the punctuation at their edges."""
    spans = []
    for first, last in _runs(probabilities, SENSITIVE_THRESHOLD if sensitive else THRESHOLD):
        alphanumeric = [n for n in range(first, last + 1) if any(map(str.isalnum, text[slice(*words[n])]))]
        if not alphanumeric:
            continue
        first, last = alphanumeric[0], alphanumeric[-1]
        # Punctuation at an edge goes, unless it closes a bracket that the span has opened.
        start, following = words[first][0], text[slice(*words[last + 1])] if last + 1 < len(words) else ""
        inside = text[start : words[last][1]]
        if following in CLOSERS and inside.count(CLOSERS[following]) > inside.count(following):
            last += 1
        spans.append(Span(start, words[last][1], round(fmean(probabilities[first : last + 1]), 4)))
    return spans


def with_whole_quantities(text: str, spans: Sequence[Span]) -> list[Span]:
    """Widens spans that cut a quantity, since a part of "two hundred" or "≥ 65" says something else."""
    quantities = [match.span() for match in QUANTITY.finditer(text)] if spans else []
    widened: list[Span] = []
    for span in spans:
        start = next((left for left, right in quantities if left < span.start < right), span.start)
        end = next((right for left, right in quantities if left < span.end < right), span.end)
        if widened and start < widened[-1].end:
            start = widened.pop().start
        widened.append(Span(start, end, span.score))
    return widened


def surviving_spans(word_contributions: Sequence[float], max_words: int) -> list[WordSpan]:
    """Nested span elimination: the spans that are worth scoring.

    The paper eliminates words with a negative contribution and then, going up by length, every span
    that splits into two eliminated halves. By induction those are the spans made of eliminated
    words alone, so a span survives as soon as it reaches one word that is not.
    """
    survivors = []
    for start in range(len(word_contributions)):
        survives = False
        for last in range(start, min(start + max_words, len(word_contributions))):
            survives = survives or word_contributions[last] >= 0
            if survives:
                survivors.append((start, last + 1))
    return survivors


def top_spans(contributions: Mapping[WordSpan, float], max_spans: int) -> list[WordSpan]:
    """The best positive spans that don't overlap, in reading order. Ties go to the shorter, then earlier."""
    chosen: list[WordSpan] = []
    for start, end in sorted(contributions, key=lambda span: (-contributions[span], span[1] - span[0], span)):
        if len(chosen) == max_spans or contributions[start, end] <= 0:
            break
        if all(end <= other_start or other_end <= start for other_start, other_end in chosen):
            chosen.append((start, end))
    return sorted(chosen)


def _runs(probabilities: Sequence[float], threshold: float) -> Iterator[tuple[int, int]]:
    """The first and last word of each run of likely words."""

    def are_apart(word: int, following: int) -> bool:
        gap = following - word - 1
        return gap > 1 or (gap == 1 and probabilities[word + 1] < BRIDGE * threshold)

    likely = [number for number, probability in enumerate(probabilities) if probability >= threshold]
    return ((run[0], run[-1]) for run in split_when(likely, are_apart))
