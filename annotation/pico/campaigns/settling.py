"""Decides which of a campaign's questions need no more votes, and which need the admin."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from annotation.documents.corpus.models import IS_LISTED_SQL
from annotation.pico.campaigns.models import Campaign, CrowdFit
from annotation.pico.crowd import sql
from annotation.pico.crowd.models import RULED_ANSWERS, Answer
from annotation.projects.models import Element
from inference.aggregation.crowd_model import Ballot, CrowdModel
from inference.aggregation.stopping import MIN_VOTES, is_sure

# With fewer, a disagreement is too fresh to trouble the admin with.
VOTES_TO_CONTEST = 3
ABSTRACTS_AT_ONCE = 500


class Standing(NamedTuple):
    """The fields of an `Item` that follow its votes."""

    done: bool
    contested_probability: float | None = None
    vote_round: int = 0


@dataclass
class Asked:
    """An item as it stands, with its question's counted votes."""

    ruling: str
    is_copy: bool
    standing: Standing
    votes: list[tuple[int, str]] = field(default_factory=list)


def crowd_model_of(element: Element) -> CrowdModel:
    return _crowd_model(element.id)


def settle(campaign: Campaign, element: Element, document_ids: Collection[int]) -> None:
    """Whole abstracts, since a vote is also evidence on its neighbours. Needs the lock on its items."""
    ids = list(document_ids)
    for start in range(0, len(ids), ABSTRACTS_AT_ONCE):
        _settle(campaign, element.id, ids[start : start + ABSTRACTS_AT_ONCE])


def settle_answered(campaign: Campaign) -> None:
    """The abstracts that have had answers since it last ran. Needs the lock on the campaign's items.

    A task that is locked is being answered again, which leaves it for the next time.
    """
    answered = sql.rows(
        f"""UPDATE campaigns_task SET unsettled = false
        WHERE id IN (
            SELECT id FROM campaigns_task
            WHERE unsettled AND (SELECT campaign_id FROM campaigns_worker WHERE id = worker_id) = %(campaign)s
            {sql.locking("FOR NO KEY UPDATE SKIP LOCKED")}
        )
        RETURNING element_id, (
            SELECT document_id FROM crowd_question AS question
            JOIN corpus_sentence AS sentence ON sentence.id = sentence_id WHERE question.id = question_id
        )""",
        campaign=campaign.id,
    )
    for element_id in {element for element, _ in answered}:
        _settle(campaign, element_id, {document for element, document in answered if element == element_id})


def _settle(campaign: Campaign, element_id: int, document_ids: Collection[int]) -> None:
    model = _crowd_model(element_id)
    # The votes of those whom an admin has paused still count, but nothing is sure on their word.
    paused = sql.rows(
        """SELECT voter_id FROM campaigns_worker
        WHERE campaign_id = %(campaign)s AND NOT (paused_because = '')""",
        campaign=campaign.id,
    )
    unheard = {voter for (voter,) in paused}
    changed = defaultdict(list)
    for abstract in _abstracts(campaign, element_id, document_ids):
        ballots = [_ballot(asked, unheard) for asked in abstract.values()]
        for (item, asked), ballot, belief in zip(
            abstract.items(), ballots, model.beliefs(ballots), strict=True
        ):
            is_over = asked.ruling or asked.is_copy
            after = Standing(done=True) if is_over else _standing(campaign, len(asked.votes), ballot, belief)
            if after != asked.standing:
                changed[after].append(item)
    for standing, ids in changed.items():
        sql.run(
            """UPDATE campaigns_item
            SET done = %(done)s, contested_probability = %(contested_probability)s,
                vote_round = %(vote_round)s, taken_until = NULL
            WHERE id IN %(ids)s""",
            ids=ids,
            **standing._asdict(),
        )


def _abstracts(
    campaign: Campaign, element_id: int, document_ids: Collection[int]
) -> Iterable[dict[int, Asked]]:
    """Each one's items by id, in its sentences' order. One statement, since answers arrive meanwhile."""
    rows = sql.rows(
        f"""SELECT item.document_id, item.id, done, contested_probability, vote_round,
            ruling, voter_id, answer,
            {IS_LISTED_SQL.format("item.document_id")}
        FROM campaigns_item AS item
        JOIN crowd_question AS question ON question.id = item.question_id
        LEFT JOIN crowd_vote AS vote ON vote.question_id = item.question_id AND slot IS NOT NULL
        WHERE item.document_id IN %(documents)s
            AND +campaign_id = %(campaign)s AND +item.element_id = %(element)s
        ORDER BY (SELECT start FROM corpus_sentence WHERE id = sentence_id), vote.id""",
        documents=list(document_ids),
        campaign=campaign.id,
        element=element_id,
    )
    abstracts: dict[int, dict[int, Asked]] = defaultdict(dict)
    for document, item, done, contested_probability, vote_round, ruling, voter, answer, is_listed in rows:
        if item not in (abstract := abstracts[document]):
            abstract[item] = Asked(ruling, not is_listed, Standing(done, contested_probability, vote_round))
        if voter:
            abstract[item].votes.append((voter, answer))
    return abstracts.values()


def _ballot(asked: Asked, unheard: Collection[int]) -> Ballot:
    heard = [
        (voter, answer) for voter, answer in asked.votes if voter not in unheard and answer != Answer.UNSURE
    ]
    return Ballot([(voter, answer == Answer.YES) for voter, answer in heard], RULED_ANSWERS.get(asked.ruling))


def _crowd_model(element_id: int) -> CrowdModel:
    fits = sql.rows(
        "SELECT fitted_at FROM campaigns_crowdfit WHERE element_id = %(element)s", element=element_id
    )
    return _as_fitted(element_id, fits[0][0]) if fits else CrowdModel()


@lru_cache(maxsize=32)
def _as_fitted(element_id: int, fitted_at: datetime) -> CrowdModel:
    """Read once for each fit, since it grows with the crowd."""
    return CrowdModel.from_json(CrowdFit.objects.get(element=element_id).crowd_model)


def _standing(campaign: Campaign, votes: int, ballot: Ballot, belief: float) -> Standing:
    """`votes` counts the unsure ones too, which the ballot lacks."""
    sure = is_sure(ballot, belief)
    unanimous = len({said_yes for _, said_yes in ballot.votes}) == 1
    contested = not (sure or unanimous) and votes >= min(VOTES_TO_CONTEST, campaign.votes_per_sentence)
    return Standing(
        done=votes >= campaign.votes_per_sentence or (sure and campaign.stop_early),
        contested_probability=round(belief, 2) if contested else None,
        vote_round=max(0, votes + 1 - MIN_VOTES) if campaign.stop_early else 0,
    )
