"""The crowd model against plain Dawid-Skene where few sentences are yes: each one's F1 on the same votes.

Each simulation draws its settings at random. Tune with another --seed than the one that is reported.
"""

import argparse
import csv
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, quantiles
from typing import Any

from tqdm import trange

from benchmarks._corpora import records
from benchmarks._crowd_replay import replay
from benchmarks._harness import data_folder
from benchmarks._simulated_crowd import SKILLS, CrowdSettings, compare, made_up_truths, voted
from inference.aggregation.crowd_model import Pair, SentenceVotes

SHARES = (0.03, 0.06, 0.1)
# Small projects vary most, so they are drawn most often.
ABSTRACTS = {30: 8, 80: 7, 250: 4, 1000: 1}
VOTES = (2, 2, 3, 3, 5, 7)
CROWDS_PER_REAL_ELEMENT = 15


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--simulations", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    data = data_folder(__doc__, parser)
    options = parser.parse_args()
    scores = defaultdict(list)
    for groups, pair in _simulated(options.simulations, random.Random(options.seed)):
        for group in groups:
            scores[group].append(pair)
    for element, pair in _new_elements(data, random.Random(options.seed)):
        scores[f"new-elements: {element}"].append(pair)
    for votes in ("many", "three"):
        scores[f"sentence-votes: {votes}"] += _sentence_votes(data / "sentence-votes", votes)
    print(json.dumps({group: _summary(scores[group]) for group in sorted(scores)}))


def _simulated(count: int, chance: random.Random) -> Iterator[tuple[list[str], Pair]]:
    for _ in trange(count, disable=None):
        share, pattern, crowd = chance.choice(SHARES), chance.random() < 0.5, _any_crowd(chance)
        (abstracts,) = chance.choices(list(ABSTRACTS), list(ABSTRACTS.values()))
        truths = made_up_truths(abstracts, share, pattern, chance)
        workers = "the same workers" if crowd.workers == crowd.votes else "many workers"
        order = "a pattern" if pattern else "no pattern"
        groups = ["all", f"share {share}", f"{abstracts} abstracts", "gold" if crowd.gold else "no gold"]
        groups += [f"{crowd.votes} votes, {workers}, {order}", f"{crowd.skill}, {order}"]
        offered, checks = voted(truths, crowd, chance)
        yield groups, compare(truths, offered, checks)
        if crowd.votes > 3 and abstracts < 100:
            yield ["the votes that the stopping rule asks for"], compare(truths, replay(offered), checks)


def _any_crowd(chance: random.Random) -> CrowdSettings:
    votes = chance.choice(VOTES)
    workers = chance.choice((votes, votes, 15, 60))
    return CrowdSettings(votes, workers, chance.choice([*SKILLS, "mixed"]), gold=chance.random() < 0.5)


def _new_elements(data: Path, chance: random.Random) -> Iterator[tuple[str, Pair]]:
    """Real answers, and simulated voters."""
    abstracts = [record["sentences"] for record in records(data, "new-elements/train")]
    for element in abstracts[0][0]["targets"]["agg"]:
        truths = [[bool(one["targets"]["agg"][element]) for one in sentences] for sentences in abstracts]
        for _ in range(CROWDS_PER_REAL_ELEMENT):
            some = chance.sample(truths, chance.choice((100, 200, len(truths))))
            yield element, compare(some, *voted(some, _any_crowd(chance), chance))


def _sentence_votes(folder: Path, name: str) -> Iterator[Pair]:
    """Real answers and real votes, on elements that are not rare."""
    votes = defaultdict(list)
    for row in _rows(folder / f"votes-{name}.csv"):
        votes[row["sentence"], row["element"]].append((int(row["worker"][1:]), row["vote"] == "1"))
    abstracts = defaultdict(list)
    for row in sorted(_rows(folder / "expert.csv"), key=lambda row: int(row["sentence"].split(":")[1])):
        abstracts[row["sentence"].split(":")[0]].append(row)
    for element in ("population", "intervention", "outcome"):
        yield compare(
            [[row[element] == "1" for row in rows] for rows in abstracts.values()],
            [[SentenceVotes(votes[row["sentence"], element]) for row in rows] for rows in abstracts.values()],
        )


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _summary(pairs: Sequence[Pair]) -> dict[str, Any]:
    leads = [ours - plain for ours, plain in pairs]
    figures = {
        "f1": fmean(ours for ours, _ in pairs),
        "f1_dawid_skene": fmean(plain for _, plain in pairs),
        "lead": fmean(leads),
        "lead_at_5th_percentile": quantiles(leads, n=20, method="inclusive")[0] if leads[1:] else leads[0],
    }
    return {"runs": len(pairs), **{name: round(figure, 3) for name, figure in figures.items()}}


if __name__ == "__main__":
    main()
