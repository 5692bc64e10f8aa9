"""Made-up answers and voters, and the F1 of the app's targets and of plain Dawid-Skene's on their votes."""

import math
import random
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from benchmarks._crowd_replay import Abstracts
from inference.aggregation.crowd_model import GoldCounts, Pair, SentenceVotes
from inference.aggregation.targets import Tally, aggregate, aggregate_abstracts
from inference.spans.evaluation import precision_recall_f1

Truths = Sequence[Sequence[bool]]
Tallies = Sequence[Sequence[Tally | None]]

# The ranges of sensitivity and of specificity. A mixed crowd has some of each kind, and guessers.
SKILLS = {
    "expert": ((0.93, 0.96), (0.975, 0.985)),
    "careful": ((0.8, 0.98), (0.93, 0.99)),
    "careless": ((0.6, 0.85), (0.7, 0.93)),
    "hasty": ((0.45, 0.75), (0.96, 0.998)),
}
GUESSERS_IN_A_MIX = 0.2
GOLD_OF_EACH_ANSWER = 4


class CrowdSettings(NamedTuple):
    """`votes` are for each sentence, and `skill` is one of `SKILLS` or "mixed"."""

    votes: int
    workers: int
    skill: str
    gold: bool = False


def made_up_truths(abstracts: int, share: float, pattern: bool, chance: random.Random) -> Truths:
    """With a pattern, the yeses gather around one part of each abstract, and come in runs."""
    peak, repeat = chance.random(), chance.uniform(0, 0.4) if pattern else 0

    def truth(length: int) -> list[bool]:
        weights = [0.1 + pattern * math.exp(-6 * abs(index / length - peak)) for index in range(length)]
        answers, scale = [False], share * length / sum(weights) * (1 - repeat)
        for weight in weights:
            answers.append(chance.random() < scale * weight + repeat * answers[-1])
        return answers[1:]

    return [truth(chance.randint(6, 16)) for _ in range(abstracts)]


def voted(truths: Truths, crowd: CrowdSettings, chance: random.Random) -> tuple[Abstracts, GoldCounts]:
    """A few workers do most of the work, and each answers whole abstracts."""
    rates = [_rates(crowd.skill, worker, chance) for worker in range(crowd.workers)]
    workloads = list(accumulate(chance.lognormvariate(0, 0.8) for _ in rates))

    def says_yes(worker: int, is_yes: bool) -> bool:
        return chance.random() < (rates[worker][0] if is_yes else 1 - rates[worker][1])

    def votes_on(truth: Sequence[bool]) -> list[SentenceVotes]:
        readers: dict[int, None] = {}
        while len(readers) < crowd.votes:
            readers[chance.choices(range(crowd.workers), cum_weights=workloads)[0]] = None
        return [SentenceVotes([(worker, says_yes(worker, is_yes)) for worker in readers]) for is_yes in truth]

    abstracts = [votes_on(truth) for truth in truths]
    gold = [True, False] * GOLD_OF_EACH_ANSWER * crowd.gold
    return abstracts, [(who, yes, says_yes(who, yes), 1) for who in range(crowd.workers) for yes in gold]


def _rates(skill: str, worker: int, chance: random.Random) -> Pair:
    if skill == "mixed":
        # The first worker always reads, so that there is something to find.
        if worker and chance.random() < GUESSERS_IN_A_MIX:
            yes = chance.choice((0.02, 0.3, 0.5, 0.98))
            return yes, 1 - yes
        skill = chance.choice(list(SKILLS))
    sensitivity, specificity = SKILLS[skill]
    return chance.uniform(*sensitivity), chance.uniform(*specificity)


def compare(truths: Truths, abstracts: Abstracts, checks: GoldCounts = ()) -> Pair:
    """The F1 of the crowd model, and of plain Dawid-Skene."""
    return agreement(aggregate_abstracts(abstracts, checks), truths), agreement(
        dawid_skene(abstracts), truths
    )


def dawid_skene(abstracts: Abstracts) -> Tallies:
    tallies = aggregate(
        ((number, index), worker, yes)
        for number, abstract in enumerate(abstracts)
        for index, sentence in enumerate(abstract)
        for worker, yes in sentence.votes
    )
    return [[tallies.get((number, i)) for i in range(len(own))] for number, own in enumerate(abstracts)]


def targets(tallies: Tallies, scheme: str = "agg") -> list[bool]:
    return [tally is not None and tally.targets[scheme] for abstract in tallies for tally in abstract]


def agreement(tallies: Tallies, truths: Truths, scheme: str = "agg") -> float:
    """The targets' F1."""
    answers = (yes for truth in truths for yes in truth)
    return precision_recall_f1(zip(targets(tallies, scheme), answers, strict=True))["f1"]
