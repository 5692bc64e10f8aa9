"""Votes on one element become the three kinds of training target."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from inference.aggregation.crowd_model import GoldCounts, SentenceVotes, fit
from inference.aggregation.dawid_skene import probability_of_yes

SCHEMES = ("agg", "major", "minor")
# Added to the threshold that would be best if the probabilities were exact. A rare yes's are often too high.
CAUTION = 0.1

Item = TypeVar("Item", bound=Hashable)


@dataclass(frozen=True)
class Tally:
    """One question's counts of yes and no, and the targets that follow from them."""

    yes: int
    no: int
    probability: float
    ruling: bool | None = None
    threshold: float = 0.5

    @property
    def targets(self) -> dict[str, bool]:
        if self.ruling is not None:
            return dict.fromkeys(SCHEMES, self.ruling)
        # Reliability only decides disagreements. Where workers hardly overlap it cannot be
        # estimated, and the model would otherwise explain every rare yes away as a slip.
        agg = self.probability > self.threshold if self.yes and self.no else self.yes > 0
        return {"agg": agg, "major": self.yes > self.no, "minor": self.yes > 0}


def aggregate(votes: Iterable[tuple[Item, Hashable, int | None]]) -> dict[Item, Tally]:
    """Tallies (item, worker, answer) votes by Dawid-Skene.

    Unsure is None, and an item with nothing else gets no tally.
    """
    item_numbers: dict[Item, int] = {}
    worker_numbers: dict[Hashable, int] = {}
    rows = [
        (
            item_numbers.setdefault(item, len(item_numbers)),
            worker_numbers.setdefault(worker, len(worker_numbers)),
            answer,
        )
        for item, worker, answer in votes
        if answer is not None
    ]
    if not rows:
        return {}
    items, workers, answers = np.array(rows, dtype=np.int64).T
    probability = probability_of_yes(items, workers, answers.astype(np.float64))
    yes, no = np.bincount(items, answers), np.bincount(items, 1 - answers)
    return {
        item: Tally(int(yes[number]), int(no[number]), float(probability[number]))
        for item, number in item_numbers.items()
    }


def aggregate_abstracts(
    abstracts: Sequence[Sequence[SentenceVotes]], gold: GoldCounts = ()
) -> list[list[Tally | None]]:
    """Like `aggregate`, with the help of sentence order. No votes and no ruling gives no tally."""
    model = fit(abstracts, gold)
    judged = [list(zip(abstract, model.beliefs(abstract), strict=True)) for abstract in abstracts]
    threshold = _threshold(
        [belief for abstract in judged for sentence, belief in abstract if sentence.answered]
    )
    return [[_tally(sentence, belief, threshold) for sentence, belief in abstract] for abstract in judged]


def _threshold(beliefs: Sequence[float]) -> float:
    """The probability above which agg is a yes: half of the best expected F1 (Lipton et al. 2014).

    At 0.5, a rare element with careless workers would lose most of its yeses, since few are ever likely.
    """
    likeliest = np.sort(beliefs)[::-1]
    expected_f1 = 2 * likeliest.cumsum() / (np.arange(1, len(beliefs) + 1) + likeliest.sum())
    return min(float(expected_f1.max(initial=0)) / 2 + CAUTION, 0.5)


def _tally(sentence: SentenceVotes, belief: float, threshold: float) -> Tally | None:
    if not sentence.answered:
        return None
    yes = sum(said_yes for _, said_yes in sentence.votes)
    return Tally(yes, len(sentence.votes) - yes, belief, sentence.ruling, threshold)
