"""Active learning: which questions teach a model most, and how often to retrain on the answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from inference.spans.evaluation import Ranges
from inference.spans.training import Example, Marks

EXAMPLES_WANTED = 10
# Until there are this many, the likeliest yeses are asked about.
FEW_YESES = 30
# One question in this many is about the words of a sentence that is known to be a yes.
WORDS_EVERY = 3
# How much it counts against a sentence to be like one that has just been chosen.
VARIETY = 0.5
# The sentences that variety chooses among, for each question.
SHORTLIST = 5
LEAST_NEW_ANSWERS, GROWTH = 20, 0.5


@dataclass(frozen=True)
class Judgement:
    """What a model makes of one sentence."""

    of_yes: float
    # Those that it would mark if the sentence were a yes.
    spans: Ranges
    # The entropy of its words, in bits.
    edge_doubt: float
    # Near to those of sentences that say similar things.
    meaning: NDArray[np.float32]


@dataclass(frozen=True)
class Query:
    """One thing to ask, of the sentence with this number."""

    sentence: int
    spans: Ranges
    # "Are these the right words?", and otherwise the element's own question.
    is_about_words: bool


def answers_before_retraining(learnt: int) -> int:
    """How many answers the next model waits for. A fixed number would add less and less."""
    return max(LEAST_NEW_ANSWERS, round(GROWTH * learnt))


def choose(examples: Sequence[Example], judged: Sequence[Judgement], element: str, count: int) -> list[Query]:
    """The most useful questions about these sentences, in the order in which to ask them."""
    yeses = sum(example.answer(element) is True for example in examples)
    # A sentence that several abstracts have is asked about once.
    answered = {example.text for example in examples if example.answer(element) is not None}
    unanswered = {e.text: n for n, e in enumerate(examples) if e.text not in answered and judged[n].spans}
    sentences = _varied(list(unanswered.values()), judged, count, FEW_YESES - yeses)
    unmarked = [
        number
        for number, example in enumerate(examples)
        if example.answer(element) and _is_open(example.marks.get(element, Marks()), judged[number].spans)
    ]
    # Words that have been called wrong before come last, since a second guess is seldom right.
    words = iter(sorted(unmarked, key=lambda n: (element in examples[n].marks, -judged[n].edge_doubt)))
    queries: list[Query] = []
    for number in sentences:
        queries.append(Query(number, judged[number].spans, False))
        if len(queries) % WORDS_EVERY == WORDS_EVERY - 1:
            queries += [Query(one, judged[one].spans, True) for one in islice(words, 1)]
    queries += [Query(one, judged[one].spans, True) for one in words]
    return queries[:count]


def _is_open(marks: Marks, spans: Ranges) -> bool:
    return bool(spans) and not marks.inside and not set(spans) <= set(map(tuple, marks.misfits))


def _varied(
    numbers: list[int], judged: Sequence[Judgement], count: int, yeses_wanted: float
) -> Iterator[int]:
    """Likely yeses until enough are expected, and then doubtful sentences. Each is unlike those before it."""
    if not numbers:
        return
    of_yes = np.array([judged[number].of_yes for number in numbers])
    meanings = np.stack([judged[number].meaning for number in numbers])
    meanings -= meanings.mean(0)
    meanings /= np.linalg.norm(meanings, axis=1, keepdims=True) + 1e-9
    doubt = 1 - 2 * np.abs(of_yes - 0.5)
    left = np.union1d(np.argsort(-of_yes)[: SHORTLIST * count], np.argsort(-doubt)[: SHORTLIST * count])
    likeness = np.zeros(len(left))
    for _ in range(min(count, len(left))):
        worth = (of_yes if yeses_wanted > 0 else doubt)[left] * (1 - VARIETY * likeness)
        best = left[place := worth.argmax()]
        left, likeness = np.delete(left, place), np.delete(likeness, place)
        likeness = np.maximum(likeness, meanings[left] @ meanings[best])
        yeses_wanted -= of_yes[best]
        yield numbers[best]
