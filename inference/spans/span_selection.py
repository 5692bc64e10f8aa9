"""Sent2Span's choice among a sentence's spans (Liu et al., Findings of EMNLP 2021).

A span here is a half-open range of word numbers. Its contribution is how far the classifier's
positive logit falls when the span is masked.
"""

from collections.abc import Mapping, Sequence

WordSpan = tuple[int, int]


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
