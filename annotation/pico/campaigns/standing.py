"""How a campaign and its workers are doing, for the admin."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, When

from annotation.pico.campaigns import gold, lessons, payouts
from annotation.pico.campaigns.models import (
    PAID,
    Campaign,
    Item,
    KnownAnswer,
    Reply,
    Stage,
    Task,
    Use,
    Worker,
)
from annotation.pico.campaigns.settling import crowd_model_of
from annotation.projects.models import Element

# Questions. Up to here a count takes a few thousandths of a second.
LARGEST_COUNTED_LIVE = 50_000


@dataclass(frozen=True)
class Progress:
    sentences: int
    finished: int
    # None where they were counted on the spot.
    counted_at: datetime | None = None


@dataclass(frozen=True)
class Reliability:
    element: Element
    sensitivity: float
    specificity: float


@dataclass(frozen=True)
class Report:
    worker: Worker
    balance: payouts.Balance
    gold: gold.Score
    # The median, since one coffee break would swamp a mean.
    seconds: float | None
    reliability: list[Reliability]

    @property
    def status(self) -> str:
        at_cap = self.worker.status == Stage.LABELLING and self.balance.answers >= self.worker.campaign.cap
        return "finished" if at_cap else self.worker.status


@dataclass(frozen=True)
class Gap:
    """Known answers that a campaign lacks."""

    element: Element
    use: Use
    advice: str


def progress_of(campaign: Campaign) -> Progress:
    """A large campaign's is that of its last assessment, and any change calls for another."""
    if not campaign.ready:
        return Progress(0, 0)
    if last := campaign.checkpoints.last():
        sentences = sum(own["sentences"] for own in last.elements.values())
        if sentences > LARGEST_COUNTED_LIVE:
            return Progress(
                sentences, sum(own["finished"] for own in last.elements.values()), last.created_at
            )
    return Progress(
        **campaign.items.aggregate(sentences=Count("id"), finished=Count("id", filter=Q(done=True)))
    )


def count_contested(campaign: Campaign) -> int:
    """The length of `moderation.queue_of`, from two small indexes. A ruling clears the probability."""
    flagged = Task.objects.filter(worker__campaign=campaign, reply=Reply.FLAG, worker__voter__excluded=False)
    item = Item.objects.filter(campaign=campaign, question=OuterRef("question"), contested_probability=None)
    only_flagged = flagged.filter(Exists(item), question__ruling="").values("question").distinct()
    return (
        campaign.items.filter(contested_probability__isnull=False).count() + only_flagged.order_by().count()
    )


def workers_of(campaign: Campaign) -> QuerySet[Worker]:
    """Those who wait for the admin's decision come first."""
    waits = Case(When(paused_because="", then=1), When(voter__excluded=True, then=1), default=0)
    return campaign.workers.select_related("voter").order_by(waits, "id")


def reports_on(campaign: Campaign, workers: Sequence[Worker]) -> list[Report]:
    answered = Task.objects.filter(PAID, worker__in=workers)
    seconds, checks = defaultdict(list), defaultdict(list)
    for worker, taken in answered.values_list("worker", "seconds"):
        seconds[worker].append(taken or 0)
    for worker, is_yes, reply in gold.answered_gold(answered).values_list("worker", "known__is_yes", "reply"):
        checks[worker].append((is_yes, reply))
    balances = {one.worker.id: one for one in payouts.balances(campaign, workers)}
    models = {element: crowd_model_of(element) for element in campaign.elements.all()}
    return [
        Report(
            worker,
            balance=balances[worker.id],
            gold=gold.score(checks[worker.id]),
            seconds=median(seconds[worker.id]) if seconds[worker.id] else None,
            reliability=[
                Reliability(element, *rates)
                for element, model in models.items()
                if (rates := model.reliability(worker.voter_id))
            ],
        )
        for worker in workers
    ]


def gaps_of(campaign: Campaign) -> list[Gap]:
    known = KnownAnswer.objects.filter(element__in=campaign.elements.all()).order_by()
    kinds = {row[:3] for row in known.values_list("element", "use", "is_yes").annotate(Count("id"))}
    needed, gaps = gold.pairs_needed(campaign.cap, campaign.elements.count()), []
    for element in campaign.elements.all():
        supply = lessons.supply_of(campaign, element)
        if campaign.pay_per_answer and not supply.suits_pay:
            least = supply.least_gold
            advice = f"Mark gold until you have {least} yes and {least} no, which a paid campaign needs"
            gaps.append(Gap(element, Use.GOLD, advice))
        elif supply.gold < needed:
            pairs = needed + (
                lessons.test_pairs(campaign) - supply.own_test if campaign.pay_per_answer else 0
            )
            advice = f"Mark gold until you have {pairs} yes and {pairs} no, to check each worker to the end"
            gaps.append(Gap(element, Use.GOLD, advice))
        if kinds.isdisjoint((element.id, Use.PRACTICE, is_yes) for is_yes in (True, False)):
            gaps.append(Gap(element, Use.PRACTICE, "Add practice sentences, or workers start without any"))
        has_test = kinds.issuperset((element.id, Use.TEST, is_yes) for is_yes in (True, False))
        if not (has_test or campaign.pay_per_answer):
            advice = "Add yes and no test sentences, or workers are not tested on it"
            gaps.append(Gap(element, Use.TEST, advice))
    return gaps
