"""The stopping rule for votes: a sequential test (Wald 1945) on the crowd model's belief in each sentence."""

from typing import NamedTuple

from inference.aggregation.crowd_model import SentenceVotes

# With one vote a sentence, workers would seldom meet, and nothing would show who is guessing.
MIN_VOTES = 2
# Chosen with `bench crowd --split dev`. Lower loses yeses; higher spends votes and changes few targets.
SURE = 0.97
# With fewer, a disagreement is too fresh to trouble the admin with.
VOTES_TO_CONTEST = 3


class ItemState(NamedTuple):
    """What a campaign does next with a question."""

    # It needs no more votes.
    done: bool
    # The probability of yes, while its voters disagree and an admin could rule on it.
    contested_probability: float | None = None
    # Lower rounds are asked first.
    vote_round: int = 0


def item_state(sentence: SentenceVotes, belief: float, cast: int, most: int, stop_early: bool) -> ItemState:
    """A question is done at `most` votes or, with `stop_early`, as soon as its answer is sure.

    `cast` also counts the votes that `sentence` leaves out, such as the unsure ones.
    """
    sure = is_sure(sentence, belief)
    unanimous = len({said_yes for _, said_yes in sentence.votes}) == 1
    contested = not (sure or unanimous) and cast >= min(VOTES_TO_CONTEST, most)
    return ItemState(
        done=cast >= most or (sure and stop_early),
        contested_probability=round(belief, 2) if contested else None,
        vote_round=max(0, cast + 1 - MIN_VOTES) if stop_early else 0,
    )


def is_sure(sentence: SentenceVotes, belief: float) -> bool:
    """Whether a sentence's answer is certain enough to stop asking.

    `belief` is its entry in `CrowdModel.beliefs`, which a neighbour's vote or a refit can move.
    """
    if sentence.ruling is not None:
        return True
    if len(sentence.votes) < MIN_VOTES or max(belief, 1 - belief) < SURE:
        return False
    agreeing = sum(yes == (belief > 0.5) for _, yes in sentence.votes)
    # Unanimous votes decide the target, so a belief that nobody has voted for would be overruled.
    # And one against one is never sure: among a few bad workers, the model itself can be far off.
    return agreeing > 0 and (agreeing > 1 or len(sentence.votes) > 2)
