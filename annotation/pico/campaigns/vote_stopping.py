"""Applies the stopping rule to a campaign's items: which need no more votes, and which need an admin.

The rule itself is `inference.aggregation.stopping_rule`. Callers hold the lock on the campaign's items.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from more_itertools import chunked

from annotation.pico.campaigns.models import Campaign, CrowdFit, Item
from annotation.pico.crowd import sql
from annotation.pico.crowd.models import RULED_ANSWERS, Answer
from annotation.projects.models import Element
from inference.aggregation.crowd_model import CrowdModel, SentenceVotes
from inference.aggregation.stopping_rule import ItemState, item_state

ABSTRACTS_AT_ONCE = 500


def apply_stopping_rule(campaign: Campaign, element: Element, document_ids: Collection[int]) -> None:
    """Updates the items of whole abstracts, since a vote is also evidence on its neighbours."""
    for documents in chunked(document_ids, ABSTRACTS_AT_ONCE):
        _apply(campaign, element.id, documents)


def apply_to_answered(campaign: Campaign) -> None:
    """Applies the stopping rule to the abstracts that have had answers since this last ran."""
    answered = sql.claim_answered(campaign.id)
    for element_id in {element for element, _ in answered}:
        _apply(campaign, element_id, {document for element, document in answered if element == element_id})


def crowd_model_of(element_id: int) -> CrowdModel:
    """The model that was last fitted to an element's votes, or the one from before any."""
    fitted_at = CrowdFit.objects.filter(element=element_id).values_list("fitted_at", flat=True)
    return _as_fitted(element_id, fitted_at[0]) if fitted_at else CrowdModel()


@dataclass
class _StoredItem:
    id: int
    ruling: str
    is_listed: bool
    state: ItemState
    # Its question's counted votes, as (voter, answer).
    votes: list[tuple[int, str]] = field(default_factory=list)

    def evidence(self, paused: Collection[int]) -> SentenceVotes:
        """The votes of those whom an admin has paused still count, but nothing is sure on their word."""
        votes = [
            (voter, answer == Answer.YES)
            for voter, answer in self.votes
            if voter not in paused and answer != Answer.UNSURE
        ]
        return SentenceVotes(votes, RULED_ANSWERS.get(self.ruling))


def _apply(campaign: Campaign, element_id: int, document_ids: Collection[int]) -> None:
    model, most = crowd_model_of(element_id), campaign.votes_per_sentence
    paused = set(campaign.workers.exclude(paused_because="").order_by().values_list("voter", flat=True))
    changed = defaultdict(list)
    for items in _by_abstract(sql.items_with_votes(campaign.id, element_id, document_ids)):
        sentences = [item.evidence(paused) for item in items]
        for item, sentence, belief in zip(items, sentences, model.beliefs(sentences), strict=True):
            if item.ruling or not item.is_listed:
                state = ItemState(done=True)
            else:
                state = item_state(sentence, belief, len(item.votes), most, campaign.stop_early)
            if state != item.state:
                changed[state].append(item.id)
    for state, ids in changed.items():
        Item.objects.filter(id__in=ids).update(**state._asdict(), taken_until=None)


def _by_abstract(rows: Iterable[tuple[Any, ...]]) -> Iterable[list[_StoredItem]]:
    """Each abstract's items, in the order of its sentences."""
    abstracts: dict[int, list[_StoredItem]] = defaultdict(list)
    for document, item, ruling, is_listed, voter, answer, *state in rows:
        if not (items := abstracts[document]) or items[-1].id != item:
            items.append(_StoredItem(item, ruling, is_listed, ItemState(*state)))
        if voter:
            items[-1].votes.append((voter, answer))
    return abstracts.values()


@lru_cache(maxsize=32)
def _as_fitted(element_id: int, fitted_at: datetime) -> CrowdModel:
    """Read once for each fit, since it grows with the crowd."""
    return CrowdModel.from_json(CrowdFit.objects.get(element=element_id).crowd_model)
