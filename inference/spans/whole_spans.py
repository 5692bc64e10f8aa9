"""Turns a tagger's logits for words into whole spans: one for each item of a list, and never a scrap.

A word has three logits: that it is inside a span and, if so, that it begins one and that it ends one. The
spans are the set that agrees best with all three. It needs no torch.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from more_itertools import split_at

from inference.concepts.word_lists import IN_WORDS, is_modifier
from inference.spans.decoding import Span, WordSpan

# A word counts for a span from this probability, and against it below.
THRESHOLD = 0.4
SENSITIVE_THRESHOLD = 0.1
# What each span costs, in logits, so that one weak word neither makes a span nor cuts one in two.
SPAN_COST = 0.5
# How much the edges count beside the words. Wrong edges cost recall.
EDGE_WEIGHT, SENSITIVE_EDGE_WEIGHT = 1.0, 0.25
# What a plain list adds to the logits of its items' edges. It decides until a model has learnt better.
LIST_BONUS = 2.0
LONGEST_ITEM = 4
# No word is surer than this, so that none can outweigh all else.
SUREST = 6.0

OPENER_OF = {")": "(", "]": "["}
SEPARATORS = frozenset({",", ";", "and", "or", "versus", "vs", "plus"})
NEVER_FIRST = SEPARATORS | {"but", "nor", "of", "than", "that", "which", "who", "was", "were", "such", "with"}
NEVER_LAST = NEVER_FIRST | {
    *("a", "an", "the", "its", "their", "either", "both", "whose", "is", "are", "had", "has", "have"),
    *("as", "at", "by", "for", "from", "in", "into", "on", "to", "without", "per", "among"),
    *("between", "during"),
}
# As in "65 years or older" and "types 1 and 2", which are no lists.
COMPARATIVE = re.compile("older|younger|over|under|above|below|more|less|fewer|greater|higher|lower|longer")
LABEL = re.compile(r"\d.*|[IVX]+[A-Ca-c]?|[A-Z]")
QUANTITY = re.compile(rf"(?:[≥≤<>~]=?\s?)?\b(?:{IN_WORDS}|\d+(?:[\u2009\u202f]\d{{3}}\b)*)", re.IGNORECASE)

Offsets = Sequence[tuple[int, int]]


class WordLogits(NamedTuple):
    """A sentence's logits for one element, by word. Edges of 0 say that the model knows nothing of them."""

    inside: Sequence[float]
    begins: Sequence[float]
    ends: Sequence[float]

    @classmethod
    def without_edges(cls, probabilities: Sequence[float]) -> "WordLogits":
        return cls(list(map(logit, probabilities)), unknown := [0.0] * len(probabilities), unknown)


def logit(probability: float) -> float:
    probability = min(max(probability, 1e-9), 1 - 1e-9)
    return math.log(probability / (1 - probability))


class Calibration(NamedTuple):
    """How a span's log-odds of being right follow from its words. By default they are their mean logit."""

    constant: float = 0
    by_logit: float = 1
    # The weight of the logarithm of their number.
    by_length: float = 0
    # Only the sensitive setting keeps a span that scores less.
    least_score: float = 0

    def score(self, mean_logit: float, log_length: float) -> float:
        log_odds = self.constant + self.by_logit * mean_logit + self.by_length * log_length
        return round((1 + math.tanh(log_odds / 2)) / 2, 4)


UNCALIBRATED = Calibration()


def whole_spans(
    text: str,
    words: Offsets,
    logits: WordLogits,
    sensitive: bool = False,
    calibration: Calibration = UNCALIBRATED,
) -> list[Span]:
    """One sentence's spans, with their scores. `words` are offsets into `text`."""
    spans = (
        Span(words[first][0], words[stop - 1][1], calibration.score(*evidence_for((first, stop), logits)))
        for first, stop in best_spans(text, words, logits, sensitive)
    )
    kept = [span for span in spans if sensitive or span.score >= calibration.least_score]
    return with_whole_quantities(text, words, kept)


def best_spans(text: str, words: Offsets, logits: WordLogits, sensitive: bool = False) -> list[WordSpan]:
    """The spans that agree best with the logits, among those that are no scraps."""
    least = logit(SENSITIVE_THRESHOLD if sensitive else THRESHOLD)
    if max(logits.inside, default=least) <= least:
        return []
    said = [text[start:end] for start, end in words]
    margins = [min(inside, SUREST) - least for inside in logits.inside]
    begins, ends = list(logits.begins), list(logits.ends)
    for last, following in _list_cuts(said, margins):
        ends[last] += LIST_BONUS
        begins[following] += LIST_BONUS
    weight = SENSITIVE_EDGE_WEIGHT if sensitive else EDGE_WEIGHT
    begins, ends = ([weight * one for one in own] for own in (begins, ends))
    # A word pays for looking like an edge, and gets that back if it is one. A separator earns nothing, so
    # that only the edges decide whether a span runs through it.
    gains = [
        (min(margin, 0) if _plain(word) in SEPARATORS else margin) - max(begin, 0) - max(end, 0)
        for word, margin, begin, end in zip(said, margins, begins, ends, strict=True)
    ]
    return _best_set(said, gains, [begin - SPAN_COST for begin in begins], ends)


def without_scraps(text: str, words: Offsets) -> WordSpan | None:
    """The longest stretch of these words that is no scrap, if there is one."""
    said, nothing = [text[start:end] for start, end in words], [0.0] * len(words)
    found = _best_set(said, [1.0] * len(said), [-0.5] * len(said), nothing)
    return max(found, key=lambda span: span[1] - span[0], default=None)


def holds_a_list(text: str, words: Offsets) -> bool:
    """Whether a span of these words would be cut into items by a model that knew nothing of edges."""
    return any(_list_cuts([text[start:end] for start, end in words], [1.0] * len(words)))


def evidence_for(span: WordSpan, logits: WordLogits) -> tuple[float, float]:
    """What a `Calibration` weighs."""
    first, stop = span
    return fmean(min(one, SUREST) for one in logits.inside[first:stop]), math.log(stop - first)


def with_whole_quantities(text: str, words: Offsets, spans: Sequence[Span]) -> list[Span]:
    """Widens spans that cut a quantity, since a part of "two hundred" or "≥ 65" says something else."""
    quantities = (
        [found.span() for found in QUANTITY.finditer(text, words[0][0], words[-1][1])] if spans else []
    )
    widened: list[Span] = []
    for span in spans:
        start = next((left for left, right in quantities if left < span.start < right), span.start)
        end = next((right for left, right in quantities if left < span.end < right), span.end)
        if widened and start < widened[-1].end:
            start = widened.pop().start
        widened.append(Span(start, end, span.score))
    return widened


def _best_set(
    said: Sequence[str], gains: Sequence[float], to_begin: Sequence[float], to_end: Sequence[float]
) -> list[WordSpan]:
    """The spans with the highest total, by dynamic programming in one pass over the words."""
    best, gained = 0.0, 0.0
    # For each word, where the span that ends there begins, if the best set so far has one.
    began: list[int | None] = []
    # For the sentence and each bracket that is open: the best beginning inside it, and its worth.
    openers, starts = [""], [(-math.inf, 0)]
    for number, word in enumerate(said):
        if word in OPENER_OF.values():
            openers.append(word)
            starts.append((-math.inf, 0))
        elif word in OPENER_OF and openers[-1] == OPENER_OF[word]:
            del openers[-1], starts[-1]
        elif word in OPENER_OF:
            openers, starts = [""], [(-math.inf, 0)]
        elif _has_letters(word) and _plain(word) not in NEVER_FIRST:
            starts[-1] = max(starts[-1], (best - gained + to_begin[number], number))
        gained += gains[number]
        total = starts[-1][0] + gained + to_end[number]
        ends_here = total > best and _may_end(word, said[number - 1])
        began.append(starts[-1][1] if ends_here else None)
        best = total if ends_here else best

    spans, stop = [], len(said)
    while stop:
        first = began[stop - 1]
        spans += [] if first is None else [(first, stop)]
        stop = stop - 1 if first is None else first
    return spans[::-1]


def _may_end(word: str, before: str) -> bool:
    if word in ("+", "%"):  # "CD4+" and "50 %"
        return _has_letters(before)
    dangles = _plain(word) in NEVER_LAST or word.rpartition("-")[2] in SEPARATORS
    return word in OPENER_OF or (_has_letters(word) and not dangles)


def _list_cuts(said: Sequence[str], margins: Sequence[float]) -> Iterator[tuple[int, int]]:
    """Where likely words list short things: the last word of each item, and the first of the next."""
    separates = [_plain(word) in SEPARATORS for word in said]

    def is_plain(item: Sequence[int]) -> bool:
        words = [_plain(said[number]) for number in item]
        return len(words) <= LONGEST_ITEM and NEVER_LAST.isdisjoint(words[1:])

    for run in split_at(range(len(said)), lambda number: margins[number] <= 0 and not separates[number]):
        items = filter(None, split_at(run, separates.__getitem__)) if len(run) > 2 else ()
        for one, other in pairwise(items):
            last, following = said[one[-1]], said[other[0]]
            # In "head and neck cancer", the first item needs the last word.
            is_half = len(other) > 1 and is_modifier(last)
            is_range = COMPARATIVE.fullmatch(said[other[-1]]) or all(map(LABEL.fullmatch, (last, following)))
            if is_plain(one) and is_plain(other) and not (is_half or is_range):
                yield one[-1], other[0]


def _plain(word: str) -> str:
    """In lower case, unless it is all capitals, as the A of "vitamin A" and the abbreviation AS are."""
    return word if word.isupper() else word.lower()


def _has_letters(word: str) -> bool:
    return any(map(str.isalnum, word))
