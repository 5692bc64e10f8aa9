"""What a crowd's votes say about each sentence of an abstract.

Dawid and Skene's (1979) unreliable observers, with the hidden answers joined in a Markov chain, as
Nguyen et al. (2017) do for words. The chance of a yes depends on the answer before it and on the
sentence's place in the abstract. Expectation-maximisation learns all of it from the votes.

Where yeses are rare, most yes votes are slips, and a free fit takes some of them for an element that
people often miss, in places that chance has picked. So a rare element starts from workers who miss
little, and the fit heeds place and neighbours only as far as the votes show them to matter.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inference.aggregation.answer_chain import Chains, smooth
from inference.aggregation.dawid_skene import Floats, Indices

# The title and the next sentences each have a place of their own. The rest share equal parts.
OPENING = 3
PARTS = 5
PLACES = OPENING + PARTS

# A worker starts with imagined answers at the crowd's usual sensitivity and specificity, so that a few
# votes cannot make anyone look perfect. The crowd starts with imagined workers, and the share of yeses
# with imagined sentences.
IMAGINED_ANSWERS = 6.0
IMAGINED_WORKERS = 6
IMAGINED_SENTENCES = 25.0
# Workers who differ no more than by chance get up to this many imagined answers, on noes and on yeses.
MOST_ON_NO = 60.0
MOST_ON_YES_IF_PAIRED = 25.0
# An element goes from rare to common between these chances that two workers both say yes to a sentence.
RARE, COMMON = 0.11, 0.18
RARE_SHARE = 0.1
# The imagined workers. People overlook a common element more often than they invent it.
SENSITIVITY_IF_COMMON = 0.7
SENSITIVITY_IF_RARE = 0.88
SENSITIVITY_IF_RARE_AND_PAIRED = 0.93
SPECIFICITY = 0.9
# Someone who joined after the last fit may be saying yes to everything.
NEWCOMER = (0.7, 0.8)
# For place and for the answer before: the chi-square that chance alone passes about one time in ten, and
# the fewest imagined sentences on which it makes no difference.
BY_PLACE = (12.0, 10.0)
BY_NEIGHBOUR = (3.0, 25.0)
FIRST_ROUNDS = 10
MAX_ROUNDS = 100
TOLERANCE = 1e-3
DIGITS = 4

Pair = tuple[float, float]
# Answers to gold, as (worker, is yes, said yes, how often). They tell of workers, and not of places.
GoldCounts = Iterable[tuple[int, bool, bool, int]]


@dataclass(frozen=True)
class SentenceVotes:
    """One sentence's (worker, said yes) votes on one element, and an admin's ruling, which is certain."""

    votes: Sequence[tuple[int, bool]]
    ruling: bool | None = None

    @property
    def answered(self) -> bool:
        return bool(self.votes) or self.ruling is not None


@dataclass(frozen=True)
class CrowdModel:
    """What a fit has learnt: workers' (sensitivity, specificity), and each place's chances of a yes.

    Those chances are (after a no, after a yes).
    """

    workers: Mapping[int, Pair] = field(default_factory=dict)
    places: Sequence[Pair] = ((0.4, 0.4),) * PLACES

    def to_json(self) -> dict[str, Any]:
        return {
            "workers": [[worker, *rates] for worker, rates in self.workers.items()],
            "places": [list(chances) for chances in self.places],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "CrowdModel":
        """Reads a stored model. An empty mapping gives the one from before any votes."""
        return cls(
            {worker: (on_yes, on_no) for worker, on_yes, on_no in stored.get("workers", ())},
            tuple((after_no, after_yes) for after_no, after_yes in stored.get("places", cls.places)),
        )

    def reliability(self, worker: int) -> Pair | None:
        """Sensitivity and specificity, or None for a worker whose votes it was not fitted on."""
        return self.workers.get(worker)

    def beliefs(self, abstract: Sequence[SentenceVotes]) -> list[float]:
        """Each sentence's probability of yes. Takes every sentence in order, with or without votes."""
        chained = smooth(
            (*self.places[place], self._own_evidence(sentence))
            for place, sentence in zip(_places(len(abstract)), abstract, strict=True)
        )
        return [
            belief if sentence.ruling is None else float(sentence.ruling)
            for sentence, belief in zip(abstract, chained, strict=True)
        ]

    def _own_evidence(self, sentence: SentenceVotes) -> float:
        if sentence.ruling is not None:
            return float(sentence.ruling)
        log_odds = 0.0
        for worker, yes in sentence.votes:
            sensitivity, specificity = self.workers.get(worker, NEWCOMER)
            log_odds += math.log(sensitivity / (1 - specificity) if yes else (1 - sensitivity) / specificity)
        return (1 + math.tanh(log_odds / 2)) / 2


def fit(abstracts: Sequence[Sequence[SentenceVotes]], gold: GoldCounts = ()) -> CrowdModel:
    """Learns the model from one element's abstracts, each with every sentence in order."""
    abstracts = [abstract for abstract in abstracts if any(sentence.answered for sentence in abstract)]
    sentences = [sentence for abstract in abstracts for sentence in abstract]
    if not any(sentence.votes for sentence in sentences):
        return CrowdModel()
    chains = Chains([len(abstract) for abstract in abstracts])
    places = np.array([place for abstract in abstracts for place in _places(len(abstract))])
    answered = np.array([sentence.answered for sentence in sentences])
    crowd = _Crowd(sentences, gold)

    def share_of(belief: Floats) -> float:
        yeses = belief[answered].sum() + IMAGINED_SENTENCES * crowd.start.share_of_yeses
        return yeses / (answered.sum() + IMAGINED_SENTENCES)

    # The first rounds take the sentences as independent.
    belief = crowd.first_guess
    for _ in range(FIRST_ROUNDS):
        own = crowd.weigh(belief, misses_from_gold_alone=crowd.start.is_rare_and_paired)
        share = np.full(len(sentences), share_of(belief))
        belief = share * own / (share * own + (1 - share) * (1 - own))
    imagined = _imagined_sentences(places, belief, answered, share_of(belief))

    belief, before, both = chains.smooth(share, share, own)
    for _ in range(MAX_ROUNDS):
        own = crowd.weigh(belief)
        seen = places[answered], belief[answered], before[answered], both[answered]
        after_no, after_yes = _chances(*seen, share_of(belief), imagined)
        previous = belief
        belief, before, both = chains.smooth(after_no[places], after_yes[places], own)
        if np.abs(belief - previous).max() < TOLERANCE:
            break
    return CrowdModel(
        dict(zip(crowd.ids, _rounded(*crowd.rates), strict=True)), _rounded(after_no, after_yes)
    )


class _Start(NamedTuple):
    """What a fit assumes until the votes say otherwise."""

    share_of_yeses: float
    worker: Pair
    # Two votes cannot tell a miss from a slip, and a free fit takes a rare element's slips for misses.
    is_rare_and_paired: bool


def _start(yeses: Floats, votes: Indices) -> _Start:
    """A fit's first assumptions, from the counts of each sentence that has votes.

    A lone vote is taken to agree with itself.
    """
    both_yes = np.mean(yeses / votes * np.where(votes > 1, (yeses - 1) / np.maximum(votes - 1, 1), 1))
    split = votes[(yeses > 0) & (yeses < votes)]
    is_paired = 2 * np.count_nonzero(split == 2) > len(split)
    sensitivity = SENSITIVITY_IF_RARE_AND_PAIRED if is_paired else SENSITIVITY_IF_RARE

    def by_rarity(if_rare: float, if_common: float) -> float:
        return float(np.interp(both_yes, (RARE, COMMON), (if_rare, if_common)))

    return _Start(
        by_rarity(RARE_SHARE, (yeses.sum() + 1) / (votes.sum() + 2)),
        (by_rarity(sensitivity, SENSITIVITY_IF_COMMON), SPECIFICITY),
        bool(both_yes < COMMON and is_paired),
    )


class _Crowd:
    """The votes as arrays, and the latest estimate of each worker's sensitivity and specificity."""

    def __init__(self, sentences: Sequence[SentenceVotes], gold: GoldCounts) -> None:
        counts = np.array([len(sentence.votes) for sentence in sentences])
        ids, workers = np.unique(
            [who for sentence in sentences for who, _ in sentence.votes], return_inverse=True
        )
        said_yes = np.array([yes for sentence in sentences for _, yes in sentence.votes], dtype=np.int64)
        self.ids: list[int] = ids.tolist()
        self._sentence_of = np.repeat(np.arange(len(sentences)), counts)
        # Numbers each worker's noes and yeses apart, so that one pass over the votes counts both.
        self._kinds = 2 * workers + said_yes
        self._cast = np.bincount(self._kinds, minlength=2 * len(ids)).reshape(-1, 2)
        self._gold_no, self._gold_yes = _on_gold(self.ids, gold)
        self._rulings = np.array(
            [sentence.ruling for sentence in sentences], dtype=np.float64
        )  # None becomes NaN.
        yeses = _sums(self._sentence_of, said_yes, len(sentences))
        # Each sentence's share of yeses, and a half where it has no votes.
        self.first_guess = self._ruled((yeses + 0.01) / (counts + 0.02))
        self.start = _start(yeses[counts > 0], counts[counts > 0])
        self.rates = np.tile(self.start.worker, (len(ids), 1)).T

    def weigh(self, belief: Floats, misses_from_gold_alone: bool = False) -> Floats:
        """Rates the workers by these beliefs, and gives each sentence's probability from its votes alone."""
        # Each worker's expected (noes, yeses), on true yeses and on true noes.
        on_yes = _sums(self._kinds, belief[self._sentence_of], self._cast.size).reshape(-1, 2)
        on_no = self._gold_no + self._cast - on_yes
        on_yes = self._gold_yes if misses_from_gold_alone else self._gold_yes + on_yes
        usual_sensitivity, usual_specificity = self._usual_rates()
        most_on_yes = MOST_ON_YES_IF_PAIRED if self.start.is_rare_and_paired else IMAGINED_ANSWERS
        sensitivity = _accuracies(on_yes[:, 1], on_yes.sum(axis=1), usual_sensitivity, most_on_yes)
        specificity = _accuracies(on_no[:, 0], on_no.sum(axis=1), usual_specificity, MOST_ON_NO)
        self.rates = np.array([sensitivity, specificity])
        weights = np.log([(1 - sensitivity) / specificity, sensitivity / (1 - specificity)]).T.ravel()
        return self._ruled(_probability(_sums(self._sentence_of, weights[self._kinds], len(belief))))

    def _usual_rates(self) -> tuple[Floats, Floats]:
        sensitivity, specificity = np.column_stack([self.rates, *[self.start.worker] * IMAGINED_WORKERS])
        # Averaged as log-odds, so that a few who say yes to anything hardly lower it for the rest.
        return sensitivity.mean(), _probability(np.log(specificity / (1 - specificity)).mean())

    def _ruled(self, probability: Floats) -> Floats:
        return np.where(np.isnan(self._rulings), probability, self._rulings)


def _accuracies(right: Floats, answers: Floats, usual: Floats, most_imagined: float) -> Floats:
    """Each worker's accuracy, drawn towards the pooled rate unless the workers differ beyond chance."""
    pooled = _rate(right.sum(), answers.sum(), usual, IMAGINED_ANSWERS * len(answers))
    seen = answers > 0
    chi_square = ((right - pooled * answers)[seen] ** 2 / answers[seen]).sum() / (pooled * (1 - pooled))
    excess = chi_square - (seen.sum() - 1)
    imagined = answers.sum() / excess if excess > 0 else math.inf
    more = min(max(imagined, IMAGINED_ANSWERS), most_imagined) - IMAGINED_ANSWERS
    return _rate(right + more * pooled, answers + more, usual, IMAGINED_ANSWERS)


def _on_gold(workers: Sequence[int], gold: GoldCounts) -> Floats:
    """Counts by the true answer, the worker and their answer."""
    counts, rows = np.zeros((2, len(workers), 2)), {worker: row for row, worker in enumerate(workers)}
    for worker, is_yes, said_yes, count in gold:
        if worker in rows:
            counts[int(is_yes), rows[worker], int(said_yes)] += count
    return counts


def _places(length: int) -> list[int]:
    """The place in its abstract of each of so many sentences."""
    return [
        index if index < OPENING else OPENING + PARTS * (index - OPENING) // (length - OPENING)
        for index in range(length)
    ]


def _imagined_sentences(places: Indices, belief: Floats, answered: NDArray[np.bool_], share: float) -> Pair:
    """How many sentences to imagine on which place makes no difference, and the same for the answer before.

    Takes beliefs that know of neither. This is empirical Bayes: how far they follow each, beyond chance,
    estimates the variance of its effect on the log-odds, which sets the strength of a beta prior.
    """

    def imagined(squared_score: float, information: float, by_chance: float, fewest: float) -> float:
        excess = squared_score - by_chance * information
        enough = information**2 / (excess * share * (1 - share)) if excess > 0 else math.inf
        return min(max(enough, fewest), 1e9)

    total = np.bincount(places[answered], minlength=PLACES)
    means = _sums(places[answered], belief[answered], PLACES) / np.maximum(total, 1)
    between = total.sum() * (total * (means - belief[answered].mean()) ** 2).sum()
    rest = belief - means[places]
    pairs = (rest[1:] * rest[:-1])[answered[1:] & answered[:-1] & (places[1:] > 0)]
    return (
        imagined(between, total.sum() * belief[answered].var(), *BY_PLACE),
        imagined(pairs.sum() ** 2, len(pairs) * rest[answered].var() ** 2, *BY_NEIGHBOUR),
    )


def _chances(
    places: Indices, belief: Floats, before: Floats, both: Floats, share: float, imagined: Pair
) -> tuple[Floats, Floats]:
    """Each place's chance of a yes after a no and after a yes, drawn towards the place's overall chance."""
    yes, yes_before, yes_both = (_sums(places, weights, PLACES) for weights in (belief, before, both))
    total = np.bincount(places, minlength=PLACES)
    by_place, by_neighbour = imagined
    overall = _rate(yes, total, share, by_place)
    return (
        _rate(yes - yes_both, total - yes_before, overall, by_neighbour),
        _rate(yes_both, yes_before, overall, by_neighbour),
    )


def _probability(log_odds: Floats) -> Floats:
    return (1 + np.tanh(log_odds / 2)) / 2


def _sums(groups: Indices, values: Floats | Indices, count: int) -> Floats:
    return np.asarray(np.bincount(groups, values, count), dtype=np.float64)


def _rate(hits: Floats, tries: Floats | Indices, usual: Floats | float, imagined: float) -> Floats:
    # Kept clear of 0 and 1, which rounding would otherwise turn into certainty.
    return np.clip((hits + imagined * usual) / (tries + imagined), 10**-DIGITS, 1 - 10**-DIGITS)


def _rounded(first: Floats, second: Floats) -> tuple[Pair, ...]:
    """Pairs up two arrays, with few enough digits to keep the stored model small."""
    return tuple(zip(first.round(DIGITS).tolist(), second.round(DIGITS).tolist(), strict=True))
