"""Sent2Span's masked span prediction: a span matters as much as hiding it lowers the sentence's yes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import torch

from inference.encoders.windows import Window, split_into_windows
from inference.spans.classifier import NO, YES, SentenceClassifier
from inference.spans.settings import SpanLimits
from inference.spans.span import Span
from inference.spans.span_selection import WordSpan, surviving_spans, top_spans

# The log-odds of yes from which a sentence is searched. The paper's is 0.
SENSITIVE_LOG_ODDS = -2.0


@torch.no_grad()
def find_spans(
    classifier: SentenceClassifier,
    text: str,
    sentences: Iterable[tuple[int, int]],
    limits: Mapping[str, SpanLimits],
    sensitive: bool = False,
    check: Callable[[], None] = lambda: None,
) -> dict[str, list[Span]]:
    """Spans for each element in `limits`, in the sentences that the classifier calls positive."""
    found: dict[str, list[Span]] = {element: [] for element in limits}
    for start, end in sentences:
        words, windows = split_into_windows(text[start:end], classifier.tokenizer, classifier.max_pieces)
        contributions: dict[str, dict[WordSpan, float]] = defaultdict(dict)
        for window in windows:
            check()
            for element, scored in _score_window(classifier, window, limits, sensitive).items():
                contributions[element].update(scored)
        for element, scored in contributions.items():
            found[element] += [
                Span(start + words[first][0], start + words[stop - 1][1], round(scored[first, stop], 4))
                for first, stop in top_spans(scored, limits[element].max_spans)
            ]
    return found


def _score_window(
    classifier: SentenceClassifier, window: Window, limits: Mapping[str, SpanLimits], sensitive: bool
) -> dict[str, dict[WordSpan, float]]:
    """The contribution of each span that survives elimination. One pass serves every element."""
    unmasked = classifier(torch.tensor([window.pieces], device=classifier.device))[0]
    least = SENSITIVE_LOG_ODDS if sensitive else 0
    positive = {
        element: column
        for column, element in enumerate(classifier.elements)
        if element in limits and unmasked[column, YES] - unmasked[column, NO] > least
    }
    if not positive:
        return {}

    def measure(spans: Sequence[WordSpan]) -> dict[WordSpan, list[float]]:
        falls = unmasked[:, YES] - masked_logits(classifier, window, spans)[:, :, YES]
        return dict(zip(spans, falls.tolist(), strict=True))

    first, last = window.piece_words[1], window.piece_words[-2]
    words = [(word, word + 1) for word in range(first, last + 1)]
    falls = measure(words)
    candidates = {
        element: [
            (first + start, first + stop)
            for start, stop in surviving_spans(
                [falls[word][column] for word in words], limits[element].max_words
            )
        ]
        for element, column in positive.items()
    }
    if longer := sorted({span for spans in candidates.values() for span in spans} - falls.keys()):
        falls |= measure(longer)
    return {
        element: {span: falls[span][positive[element]] for span in spans}
        for element, spans in candidates.items()
    }


def masked_logits(classifier: SentenceClassifier, window: Window, spans: Sequence[WordSpan]) -> torch.Tensor:
    # Masking keeps the length, so these batches need no padding.
    pieces = torch.tensor(window.pieces, device=classifier.device)
    piece_words = torch.tensor(window.piece_words, device=classifier.device)
    rows = max(1, classifier.pieces_per_pass // len(pieces))
    logits = []
    for bounds in torch.tensor(spans, device=classifier.device).split(rows):
        hidden = (bounds[:, :1] <= piece_words) & (piece_words < bounds[:, 1:])
        logits.append(classifier(torch.where(hidden, classifier.tokenizer.mask_token_id, pieces)))
    return torch.cat(logits)
