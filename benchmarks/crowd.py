"""pico-data's votes replayed through the stopping rule, with and without spammers: agg's F1 and its cost.

Every figure is the mean of three seeded orders. All the abstracts are replayed, and one split is scored.
"""

import argparse
import json
import random
import sys
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from benchmarks._corpora import records
from benchmarks._crowd_replay import Abstracts, replay, shuffled, with_spammers
from benchmarks._harness import data_folder
from benchmarks._simulated_crowd import Tallies, agreement, dawid_skene, targets
from inference.aggregation.crowd_model import SentenceVotes
from inference.aggregation.targets import aggregate_abstracts

SEEDS = (0, 1, 2)
ELEMENT = "population"
SPAM_SHARE = 0.3


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--split",
        choices=("dev", "test"),
        default="test",
        help="dev is for tuning: it leaves the test abstracts out, and scores against the crowd's targets",
    )
    data = data_folder(__doc__, parser)
    split = parser.parse_args().split
    others = ("train",) if split == "dev" else ("train", "dev")
    corpus = [(_votes_in(record), _reference(record)) for record in records(data, f"pico-data/{split}")]
    corpus += [(_votes_in(record), []) for name in others for record in records(data, f"pico-data/{name}")]
    runs = [_run(corpus, split, seed) for seed in SEEDS]
    means = {name: round(fmean(run[name] for run in runs), 4) for name in runs[0]}
    by_seed = {name: [run[name] for run in runs] for name in ("f1", "f1_with_spammers")}
    print(json.dumps({"split": split, **means, "by_seed": by_seed}))


def _votes_in(record: dict[str, Any]) -> list[SentenceVotes]:
    return [
        SentenceVotes(
            [(int(worker.removeprefix("w")), bool(yes)) for worker, yes in own["votes"][ELEMENT].items()]
        )
        for own in record["sentences"]
    ]


def _reference(record: dict[str, Any]) -> list[bool]:
    """The sentences that a span touches. The spans are the experts' in test and the crowd's in dev."""
    return [
        any(start < sentence["end"] and sentence["start"] < end for start, end in record["spans"][ELEMENT])
        for sentence in record["sentences"]
    ]


def _run(corpus: Sequence[tuple[list[SentenceVotes], list[bool]]], split: str, seed: int) -> dict[str, float]:
    """Abstracts that are not scored have an empty reference."""
    chance = random.Random(seed)
    in_order, references = zip(*chance.sample(corpus, len(corpus)), strict=True)
    scored = [index for index, reference in enumerate(references) if reference]

    def f1(tallies: Tallies, scheme: str = "agg") -> float:
        return agreement([tallies[index] for index in scored], references, scheme)

    offered = shuffled(in_order, chance)
    spammed = with_spammers(offered, SPAM_SHARE, chance)
    three = [[SentenceVotes(sentence.votes[:3]) for sentence in abstract] for abstract in offered]
    print(f"Seed {seed}: replaying the real votes", file=sys.stderr)
    cast = replay(offered)
    print(f"Seed {seed}: replaying them among spammers", file=sys.stderr)
    cast_with_spam = replay(spammed)
    stopped, everything, all_with_spam = map(aggregate_abstracts, (cast, offered, spammed))
    same = (early == late for early, late in zip(targets(stopped), targets(everything), strict=True))
    return {
        "f1": f1(stopped),
        "f1_all_votes": f1(everything),
        "share_of_votes": _votes(cast) / _votes(offered),
        f"share_of_{split}_votes": _votes([cast[i] for i in scored]) / _votes([offered[i] for i in scored]),
        "votes_per_sentence": _votes(cast) / sum(map(len, cast)),
        "same_target_as_all_votes": fmean(same),
        "f1_with_spammers": f1(aggregate_abstracts(cast_with_spam)),
        "f1_all_votes_with_spammers": f1(all_with_spam),
        "spam_share_on_offer": 1 - _votes(offered) / _votes(spammed),
        "share_of_votes_with_spammers": _votes(cast_with_spam) / _votes(spammed),
        "votes_per_sentence_with_spammers": _votes(cast_with_spam) / sum(map(len, cast)),
        # The rest are baselines with no stopping rule.
        "f1_majority": f1(everything, "major"),
        "f1_majority_with_spammers": f1(all_with_spam, "major"),
        "f1_dawid_skene": f1(dawid_skene(offered)),
        "f1_three_votes": f1(aggregate_abstracts(three)),
        "f1_three_votes_dawid_skene": f1(dawid_skene(three)),
    }


def _votes(abstracts: Abstracts) -> int:
    return sum(len(sentence.votes) for abstract in abstracts for sentence in abstract)


if __name__ == "__main__":
    main()
