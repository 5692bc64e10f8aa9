"""When a sentence has had enough votes: a sequential test (Wald 1945) on the crowd model's belief."""

from inference.aggregation.crowd_model import Ballot

# With one vote a sentence, workers would seldom meet, and nothing would show who is guessing.
MIN_VOTES = 2
# Chosen with `bench crowd --split dev`. Lower loses yeses; higher spends votes and changes few targets.
SURE = 0.97


def is_sure(ballot: Ballot, belief: float) -> bool:
    """Takes the sentence's entry in `CrowdModel.beliefs`, which a neighbour's vote or a refit can move."""
    if ballot.ruling is not None:
        return True
    if len(ballot.votes) < MIN_VOTES or max(belief, 1 - belief) < SURE:
        return False
    agreeing = sum(yes == (belief > 0.5) for _, yes in ballot.votes)
    # Unanimous votes decide the target, so a belief that nobody has voted for would be overruled.
    # And one against one is never sure: among a few bad workers, the model itself can be far off.
    return agreeing > 0 and (agreeing > 1 or len(ballot.votes) > 2)
