"""What a span is, and how the masked method chooses its own. `whole_spans` decodes the taggers'.

The masked method gives each candidate span a contribution: how far the classifier's positive logit falls
when the span is masked. `surviving_spans` picks the candidates, and `top_spans` keeps the best, as in
Sent2Span (Liu et al., Findings of EMNLP 2021).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# A suggestion that scores less is more likely than usual to be wrong, and is drawn more lightly.
DOUBTFUL_BELOW = 0.75

# A half-open range of word numbers in a sentence.
WordSpan = tuple[int, int]


@dataclass(frozen=True)
class Span:
    """A half-open range of code points in a text."""

    start: int
    end: int
    # The probability that it is right or, by the masked method, its contribution.
    score: float


@dataclass(frozen=True)
class SpanLimits:
    """The longest span, and the most spans in a sentence: the Sent2Span paper's M and K."""

    max_words: int = 10
    max_spans: int = 2


PAPER_LIMITS = {"population": SpanLimits(20), "intervention": SpanLimits(7), "outcome": SpanLimits(10)}


def default_limits(element: str) -> SpanLimits:
    return PAPER_LIMITS.get("intervention" if element == "comparator" else element, SpanLimits())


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


def top_spans(
    contributions: Mapping[WordSpan, float], max_spans: int, falls_of_no: Mapping[WordSpan, float]
) -> list[WordSpan]:
    """The best spans that don't overlap, in reading order. Ties go to the shorter, then earlier.

    As in the authors' code, one is then dropped unless masking it lowers the yes by more than the no.
    """
    chosen: list[WordSpan] = []
    for start, end in sorted(contributions, key=lambda span: (-contributions[span], span[1] - span[0], span)):
        if len(chosen) == max_spans:
            break
        if all(end <= other_start or other_end <= start for other_start, other_end in chosen):
            chosen.append((start, end))
    return sorted(span for span in chosen if contributions[span] > falls_of_no[span])
