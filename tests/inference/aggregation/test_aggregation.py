import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks._simulated_crowd import CrowdSettings, compare, made_up_truths, voted
from inference.aggregation.crowd_model import SentenceVotes
from inference.aggregation.targets import SCHEMES, aggregate, aggregate_abstracts

vote_tables = st.dictionaries(st.tuples(st.integers(0, 8), st.integers(0, 4)), st.sampled_from([0, 1, None]))


def targets(*answers):
    return aggregate(("s", worker, answer) for worker, answer in enumerate(answers))["s"].targets


def test_a_tie_is_no_by_major_and_yes_by_minor():
    assert (targets(1, 0)["major"], targets(1, 0)["minor"]) == (False, True)


def test_unsure_is_not_a_no():
    assert targets(1, None, None) == {"agg": True, "major": True, "minor": True}


def test_a_sentence_with_only_unsure_answers_has_no_target():
    assert aggregate([("s", "w", None)]) == {}


def test_a_lone_workers_rare_yeses_stand():
    tallies = aggregate((item, "alone", int(item % 40 == 0)) for item in range(400))
    assert [item for item in tallies if tallies[item].targets["agg"]] == list(range(0, 400, 40))


def test_agg_trusts_careful_workers_over_a_majority_of_guessers():
    chance = random.Random(0)
    truth = [chance.random() < 0.3 for _ in range(400)]
    accuracies = [0.95, 0.95, 0.95, 0.5, 0.5, 0.5, 0.5]
    tallies = aggregate(
        (item, worker, int(answer == (chance.random() < accuracy)))
        for item, answer in enumerate(truth)
        for worker, accuracy in enumerate(accuracies)
    )
    wrong = {
        scheme: sum(tallies[item].targets[scheme] != answer for item, answer in enumerate(truth))
        for scheme in ("agg", "major")
    }
    assert wrong["agg"] <= 8 < 30 <= wrong["major"]


@given(vote_tables)
def test_targets_follow_the_counts(table):
    tallies = aggregate((item, worker, answer) for (item, worker), answer in table.items())
    assert tallies.keys() == {item for (item, _), answer in table.items() if answer is not None}
    for item, tally in tallies.items():
        answers = [answer for (other, _), answer in table.items() if other == item and answer is not None]
        assert tally.targets["major"] == (sum(answers) > len(answers) / 2)
        assert all(answers) <= tally.targets["agg"] <= tally.targets["minor"] == any(answers)
        assert 0 <= tally.probability <= 1


@given(vote_tables, st.randoms())
def test_the_order_of_votes_does_not_matter(table, chance):
    votes = [(item, worker, answer) for (item, worker), answer in table.items()]
    first, second = aggregate(votes), aggregate(chance.sample(votes, len(votes)))
    assert {item: first[item].targets for item in first} == {item: second[item].targets for item in second}


@given(st.booleans(), st.lists(st.booleans(), max_size=5))
def test_a_ruling_wins_in_every_scheme(ruling, answers):
    [[tally]] = aggregate_abstracts([[SentenceVotes(list(enumerate(answers)), ruling)]])
    assert tally.targets == dict.fromkeys(SCHEMES, ruling)
    assert (tally.yes, tally.no) == (answers.count(True), answers.count(False))


@given(vote_tables)
def test_sentence_order_changes_nothing_but_contested_agg_targets(table):
    votes = [(item, worker, answer) for (item, worker), answer in table.items() if answer is not None]
    abstract = [SentenceVotes([(who, bool(yes)) for item, who, yes in votes if item == n]) for n in range(9)]
    unordered, [[], ordered] = aggregate(votes), aggregate_abstracts([[], abstract])
    assert {item for item, tally in enumerate(ordered) if tally} == unordered.keys()
    for item, tally in unordered.items():
        assert (ordered[item].yes, ordered[item].no) == (tally.yes, tally.no)
        assert ordered[item].targets == tally.targets or (tally.yes and tally.no)


def test_a_sentences_place_decides_a_split_vote():
    usual = [SentenceVotes([(0, place == 0), (1, place == 0)]) for place in range(6)]
    split = [SentenceVotes([(2, True), (3, False)])] * 6
    tallies = aggregate_abstracts([*[usual] * 30, split])[-1]
    assert [tally.targets["agg"] for tally in tallies] == [True] + [False] * 5


@pytest.mark.parametrize(
    ("crowd", "share"),
    [
        (CrowdSettings(votes=2, workers=2, skill="careful"), 0.06),
        (CrowdSettings(votes=2, workers=2, skill="careless"), 0.1),
        (CrowdSettings(votes=2, workers=15, skill="expert"), 0.03),
        (CrowdSettings(votes=3, workers=15, skill="mixed", gold=True), 0.03),
        (CrowdSettings(votes=2, workers=2, skill="careless"), 0.7),
    ],
)
def test_with_no_pattern_to_help_it_the_crowd_model_keeps_up_with_dawid_and_skene(crowd, share):
    chance = random.Random(0)
    projects = [made_up_truths(80, share, False, chance) for _ in range(8)]
    scores = [compare(truths, *voted(truths, crowd, chance)) for truths in projects]
    # Eight small projects leave this much to chance. `bench rare` has a thousand.
    assert fmean(ours - plain for ours, plain in scores) > -0.02


def test_where_few_yeses_are_ever_likely_the_likeliest_are_kept():
    chance = random.Random(0)
    abstracts, _ = voted(made_up_truths(200, 0.03, False, chance), CrowdSettings(3, 15, "careless"), chance)
    split = [tally for own in aggregate_abstracts(abstracts) for tally in own if tally.yes and tally.no]
    kept, left = ([one.probability for one in split if one.targets["agg"] == yes] for yes in (True, False))
    assert max(left) < min(kept) < 0.45
