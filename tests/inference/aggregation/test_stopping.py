import pytest

from inference.aggregation.crowd_model import CrowdModel, SentenceVotes
from inference.aggregation.stopping_rule import MIN_VOTES, ItemState, is_sure, item_state

# Workers 0 and 1 are careful, 2 and 3 always say no, and 4 and 5 toss a coin.
MODEL = CrowdModel(dict(enumerate([(0.9, 0.95)] * 2 + [(0.01, 0.99)] * 2 + [(0.5, 0.5)] * 2)))


def unanimous(count, yes):
    return SentenceVotes([(worker, yes) for worker in range(count)])


@pytest.mark.parametrize("yes", [False, True])
def test_even_a_certain_belief_needs_the_least_number_of_votes(yes):
    assert not is_sure(unanimous(MIN_VOTES - 1, yes), float(yes))
    assert is_sure(unanimous(MIN_VOTES, yes), float(yes))


@pytest.mark.parametrize("yes", [False, True])
def test_a_ruling_needs_no_votes(yes):
    assert is_sure(SentenceVotes([], yes), float(yes))


@pytest.mark.parametrize("yes", [False, True])
def test_it_keeps_asking_while_unanimous_votes_would_overrule_the_belief(yes):
    assert not is_sure(unanimous(3, yes), float(not yes))


@pytest.mark.parametrize(
    ("votes", "sure"),
    [
        ([(0, True), (1, True)], True),
        ([(0, False), (1, False)], True),
        ([(0, True), (1, False)], False),
        ([(2, False), (3, False), (4, False), (5, False)], False),
        ([(0, True), (1, True), (2, False), (3, False), (4, False)], True),
        ([(98, True), (99, True)], False),
    ],
)
def test_only_workers_known_to_be_careful_make_a_sentence_sure_quickly(votes, sure):
    assert is_sure(SentenceVotes(votes), *MODEL.beliefs([SentenceVotes(votes)])) == sure


def test_one_vote_against_one_is_never_sure():
    assert not is_sure(SentenceVotes([(1, True), (2, False)]), 0.001)
    assert is_sure(SentenceVotes([(1, True), (2, False), (3, False)]), 0.001)


@pytest.mark.parametrize(
    ("said_yes", "belief", "cast", "stop_early", "state"),
    [
        ([True, True], 0.99, 2, True, ItemState(True, None, 1)),
        ([True, True], 0.99, 2, False, ItemState(False, None, 0)),
        ([True, False], 0.5, 2, True, ItemState(False, None, 1)),
        ([True, False], 0.5, 3, True, ItemState(False, 0.5, 2)),
        ([True, False], 0.5, 5, True, ItemState(True, 0.5, 4)),
    ],
)
def test_a_question_is_done_when_sure_or_full_and_contested_from_its_third_vote(
    said_yes, belief, cast, stop_early, state
):
    assert item_state(SentenceVotes(list(enumerate(said_yes))), belief, cast, 5, stop_early) == state
