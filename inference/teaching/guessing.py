"""First guesses at an element, from its wording alone: no model has been trained for it yet."""

from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from inference.ranking.embedding import Embedder
from inference.spans.base import Check
from inference.spans.question_answering import Answerer, Worded, answer_words
from inference.spans.whole_spans import WordLogits, whole_spans
from inference.teaching.choosing import Query
from inference.text.words import word_offsets

# How many sentences the question-answering model reads.
SHORTLIST = 200
# In standard deviations of the other scores.
SEED_BONUS = 3
WORDING_WEIGHT = 0.5


def guess(
    sentences: Sequence[str],
    question: str,
    ask: str,
    seed_words: Sequence[str],
    yeses: Sequence[str],
    embedder: Embedder | None,
    count: int,
    check: Check,
) -> list[Query]:
    """The sentences that are likeliest to be a yes, each with the words that best answer `ask`.

    It prefers those that are like the wording, and like any sentences that are known to be `yeses`.
    """
    numbers = list({text: n for n, text in enumerate(sentences) if any(map(str.isalnum, text))}.values())
    if not numbers:
        return []
    texts = [sentences[number] for number in numbers]
    seeded = np.zeros(len(texts))
    if seed_words:
        # A seed word also finds longer words that start with it, such as its plural.
        pattern = regex.compile(r"\b\L<seeds>", regex.IGNORECASE, seeds=seed_words)
        seeded = SEED_BONUS * np.array([bool(pattern.search(text)) for text in texts])
    likeness = np.zeros(len(texts))
    if embedder:
        wording = embedder.embed([question, ask, *seed_words]).astype(np.float32).mean(0)
        vectors = embedder.embed(texts).astype(np.float32)
        likeness = WORDING_WEIGHT * _standardised(vectors @ wording)
        if yeses:
            likeness += _standardised(vectors @ (embedder.embed(yeses).mean(0) - vectors.mean(0)))
    shortlist = np.argsort(-(likeness + seeded), kind="stable")[:SHORTLIST]

    worded = [Worded(texts[n], word_offsets(texts[n])) for n in shortlist]
    scores = Answerer(ask).span_scores(worded, check)
    sureness = _standardised(np.array([float(table.max()) for table in scores]))
    queries = []
    for best in np.argsort(-(sureness + (likeness + seeded)[shortlist]), kind="stable")[:count]:
        sentence, inside = worded[best], (answer_words(scores[best]) >= 0.5).float().tolist()
        spans = whole_spans(sentence.text, sentence.words[: len(inside)], WordLogits.without_edges(inside))
        queries.append(Query(numbers[shortlist[best]], [(span.start, span.end) for span in spans], False))
    return queries


def _standardised(values: NDArray[np.floating]) -> NDArray[np.float64]:
    return (values - values.mean()) / (values.std() + 1e-9)
