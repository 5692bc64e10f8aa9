import json
import math
import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.aggregation.answer_chain import Chains, smooth
from inference.aggregation.crowd_model import CrowdModel, SentenceVotes, fit

chances = st.floats(0.01, 0.99)
chains = st.lists(st.tuples(chances, chances, chances | st.sampled_from([0.0, 1.0])), min_size=1, max_size=5)
sentences = st.builds(
    SentenceVotes,
    st.dictionaries(st.integers(0, 4), st.booleans()).map(lambda votes: list(votes.items())),
    st.sampled_from([None, None, False, True]),
)
projects = st.lists(st.lists(sentences, max_size=6), max_size=4)

CAREFUL = [(0.9, 0.95)] * 3


def voted(truths, workers):
    """Every worker, given as (sensitivity, specificity), answers every sentence."""
    chance = random.Random(0)

    def votes_on(yes):
        return SentenceVotes(
            [(n, chance.random() < (a if yes else 1 - b)) for n, (a, b) in enumerate(workers)]
        )

    return [[votes_on(yes) for yes in truth] for truth in truths]


def scattered(abstracts, length=10):
    chance = random.Random(1)
    return [[chance.random() < 0.3 for _ in range(length)] for _ in range(abstracts)]


def by_enumeration(chain):
    """For each sentence, the probability of a yes here, before, and on both, summed over every path."""
    sums, total = np.zeros((len(chain), 3)), 0.0
    for path in product([0, 1], repeat=len(chain)):
        steps = list(zip(path, (0, *path), strict=False))
        weight = math.prod(
            after[before] * own if yes else (1 - after[before]) * (1 - own)
            for (yes, before), (*after, own) in zip(steps, chain, strict=True)
        )
        sums += weight * np.array([(yes, before, yes * before) for yes, before in steps])
        total += weight
    return sums / total


@given(st.lists(chains, min_size=1, max_size=3))
def test_smoothing_equals_the_sum_over_every_path(several):
    expected = np.concatenate([by_enumeration(chain) for chain in several])
    together = Chains([len(chain) for chain in several]).smooth(*np.concatenate(several).T)
    assert np.transpose(together) == pytest.approx(expected, abs=1e-9)
    assert [belief for chain in several for belief in smooth(chain)] == pytest.approx(
        expected[:, 0], abs=1e-9
    )


def test_it_recovers_each_workers_habits():
    workers = [(0.9, 0.95), (0.6, 0.95), (0.9, 0.7), (0.5, 0.5), (1, 0), (0, 1)]
    model = fit(voted(scattered(200), workers))
    for worker, rates in enumerate(workers):
        assert model.reliability(worker) == pytest.approx(rates, abs=0.06)
    assert model.reliability(99) is None


def test_it_learns_where_in_an_abstract_the_element_comes():
    model = fit(voted([[True] + [False] * 8 + [True]] * 200, CAREFUL))
    first, *middle, _ = model.beliefs([SentenceVotes([])] * 10)
    assert max(middle) < 0.1 < 0.9 < first


def test_neighbours_count_where_yeses_come_in_runs():
    def sway(truths):
        model = fit(voted(truths, CAREFUL))
        yes, no = (
            model.beliefs(
                [SentenceVotes([], ruling)] * 5 + [SentenceVotes([])] + [SentenceVotes([], ruling)] * 4
            )[5]
            for ruling in (True, False)
        )
        return yes - no

    assert sway([[first] * 5 + [second] * 5 for first, second in scattered(300, 2)]) > 0.8
    assert abs(sway(scattered(300))) < 0.15


def test_a_few_scattered_yeses_make_no_pattern():
    chance = random.Random(0)
    model = fit(voted([[chance.random() < 0.04 for _ in range(10)] for _ in range(40)], CAREFUL))
    assert np.ptp(model.places) < 0.01


def test_rulings_show_which_of_two_workers_is_right():
    abstracts = [[SentenceVotes([(0, yes), (1, not yes)], yes) for yes in truth] for truth in scattered(10)]
    assert fit(abstracts).beliefs([SentenceVotes([(0, True), (1, False)])])[0] > 0.9


def test_sentences_that_wait_for_votes_teach_it_nothing():
    abstracts = voted(scattered(5), CAREFUL)
    assert fit([*abstracts, [SentenceVotes([])] * 10, []]) == fit(abstracts)
    assert fit([]) == fit([[SentenceVotes([])]]) == CrowdModel() == CrowdModel.from_json({})


def test_a_lone_worker_is_believed():
    model = fit(voted(scattered(30), [(1, 1)]))
    no, yes = (model.beliefs([SentenceVotes([(0, answer)])])[0] for answer in (False, True))
    assert no < 0.5 < yes


def test_a_very_long_text_does_not_underflow():
    [truth] = scattered(1, length=1000)
    [abstract] = voted([truth], [(1, 1)] * 3)
    assert fit([abstract]).beliefs(abstract) == pytest.approx(list(map(float, truth)), abs=0.01)


def test_a_ruling_stands_against_a_huge_unanimous_crowd():
    crowd = [(worker, True) for worker in range(2000)]
    abstract = [SentenceVotes(crowd), SentenceVotes(crowd, ruling=False), SentenceVotes(crowd)]
    assert fit([abstract]).beliefs(abstract) == pytest.approx([1, 0, 1])


@pytest.mark.filterwarnings("error")
@given(projects)
def test_any_votes_give_probabilities_and_a_model_that_survives_storage(abstracts):
    model = fit(abstracts)
    assert CrowdModel.from_json(json.loads(json.dumps(model.to_json(), allow_nan=False))) == model
    for abstract in abstracts:
        for sentence, belief in zip(abstract, model.beliefs(abstract), strict=True):
            assert 0 <= belief <= 1
            assert sentence.ruling in (None, belief)
