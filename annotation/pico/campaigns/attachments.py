"""What a merge does to a campaign: it stops asking about a document while that is a merged copy."""

from collections import defaultdict

from annotation.documents.corpus.attachments import Attachments, Regrouping, Work
from annotation.pico.campaigns.locks import lock_campaigns
from annotation.pico.campaigns.models import Campaign, Item, KnownAnswer, State, Task
from annotation.pico.campaigns.vote_stopping import apply_stopping_rule
from annotation.pico.crowd.attachments import LABELLED, VOTED_ON


def _regroup(change: Regrouping) -> None:
    documents = defaultdict(list)
    items = Item.objects.filter(document__in=[*change.hidden, *change.returned]).order_by()
    for campaign_id, document in items.values_list("campaign", "document").distinct():
        documents[campaign_id].append(document)
    for campaign in lock_campaigns(change.project) if documents else ():
        for element in campaign.elements.all() if campaign.id in documents else ():
            apply_stopping_rule(campaign, element, documents[campaign.id])


ATTACHMENTS = Attachments(
    work=[
        Work(Task.objects.exclude(reply=""), LABELLED, VOTED_ON, precedence=None),
        Work(
            Campaign.documents.through.objects.exclude(campaign__state=State.CLOSED),
            "its abstracts are in a campaign. Close or delete that first",
        ),
    ],
    # A known answer has its own text, and only loses its link to the sentence.
    derived=[Item, KnownAnswer],
    regroup=_regroup,
)
