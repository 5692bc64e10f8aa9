"""Recorded votes, replayed as a campaign would ask for them, and simulated spammers among them."""

import random
from collections import Counter
from collections.abc import Sequence

from inference.aggregation.crowd_model import CrowdModel, SentenceVotes, fit
from inference.aggregation.stopping_rule import is_sure

Abstracts = Sequence[Sequence[SentenceVotes]]

ABSTRACTS_PER_PRIORITY = 8
# The model is refitted whenever the votes have grown by this factor.
GROWTH = 1.25
# Each kind of spammer's chance of saying yes.
SPAMMERS = (0.5, 1.0, 0.0)


def replay(offered: Abstracts) -> Abstracts:
    """The votes that the stopping rule asks for. A sentence's limit is the votes that it has on offer."""
    cast: list[list[SentenceVotes]] = []
    model, votes, fitted_on = CrowdModel(), 0, 0
    for start in range(0, len(offered), ABSTRACTS_PER_PRIORITY):
        for abstract in offered[start : start + ABSTRACTS_PER_PRIORITY]:
            cast.append([SentenceVotes(()) for _ in abstract])
            votes += _ask_until_sure(model, cast[-1], abstract)
        if votes > GROWTH * fitted_on or len(cast) == len(offered):
            model, fitted_on = fit(cast), votes
            votes += sum(_ask_until_sure(model, *pair) for pair in zip(cast, offered, strict=False))
    return cast


def _ask_until_sure(model: CrowdModel, cast: list[SentenceVotes], offered: Sequence[SentenceVotes]) -> int:
    """Reads through the abstract again and again, voting on what is open. Returns the votes added."""
    beliefs, added, before = model.beliefs(cast), 0, -1
    while added > before:
        before = added
        for index, recorded in enumerate(offered):
            count = len(cast[index].votes)
            if count < len(recorded.votes) and not is_sure(cast[index], beliefs[index]):
                cast[index] = SentenceVotes(recorded.votes[: count + 1])
                beliefs = model.beliefs(cast)
                added += 1
    return added


def shuffled(abstracts: Abstracts, chance: random.Random) -> Abstracts:
    """With each sentence's votes in a random order."""
    return [[SentenceVotes(chance.sample(b.votes, len(b.votes))) for b in abstract] for abstract in abstracts]


def with_spammers(abstracts: Abstracts, share: float, chance: random.Random) -> Abstracts:
    """Adds spammers, numbered below zero, as `share` of the workers and about as much of the votes."""
    readers = ({worker for sentence in abstract for worker, _ in sentence.votes} for abstract in abstracts)
    real = sorted(Counter(worker for workers in readers for worker in workers).values())
    extra = share / (1 - share)
    each_kind = round(len(real) * extra / len(SPAMMERS))
    # A few workers do most of the work, so a random draw of workloads would vary wildly. Instead each
    # kind of spammer takes its share of the work of each slice of the real workers, idlest to busiest.
    slices = [real[len(real) * n // each_kind : len(real) * (n + 1) // each_kind] for n in range(each_kind)]
    spammers = [(round(sum(loads) * extra / len(SPAMMERS)), yes) for loads in slices for yes in SPAMMERS]
    votes = [[list(sentence.votes) for sentence in abstract] for abstract in abstracts]
    # Like the real workers, a spammer answers whole abstracts.
    for number, (workload, yes) in enumerate(spammers, start=1):
        for abstract in chance.sample(votes, workload):
            for sentence in abstract:
                sentence.append((-number, chance.random() < yes))
    return shuffled([[SentenceVotes(sentence) for sentence in abstract] for abstract in votes], chance)
