"""A campaign's dashboard: its progress, its workers' records, the known answers it lacks, and its plots."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from statistics import median
from typing import Any, NamedTuple

from django.db.models import Case, Count, Q, QuerySet, When

from annotation.pico.campaigns import lessons, pay, quality
from annotation.pico.campaigns.models import (
    PAID,
    Campaign,
    Checkpoint,
    Item,
    KnownAnswer,
    Task,
    Use,
    Worker,
    WorkerStage,
)
from annotation.pico.campaigns.vote_stopping import crowd_model_of
from annotation.projects.models import Element
from reviewapp.plots import polyline

# Questions. Up to here a count takes a few thousandths of a second.
LARGEST_COUNTED_LIVE = 50_000
MOST_POINTS = 120

# A chart's lines: each one's element, and its value at each checkpoint.
Series = Iterable[tuple[Element | None, Sequence[float | None]]]


class Reliability(NamedTuple):
    """The crowd model's estimate of one worker on one element."""

    element: Element
    sensitivity: float
    specificity: float


class WorkerReport(NamedTuple):
    """One worker's answers, pay and accuracy."""

    worker: Worker
    balance: pay.Balance
    gold: quality.KnownAnswerScore
    # The median, since one coffee break would swamp a mean.
    seconds: float | None
    reliability: list[Reliability]

    @property
    def status(self) -> str:
        status, cap = self.worker.status, self.worker.campaign.cap
        return "finished" if status == WorkerStage.LABELLING and self.balance.answers >= cap else status


class Shortage(NamedTuple):
    """Known answers that a campaign lacks."""

    element: Element
    use: Use
    advice: str


class ChartLine(NamedTuple):
    points: str
    latest: float | None
    element: Element | None


class TimeChart(NamedTuple):
    lines: list[ChartLine]
    bottom: float
    top: float
    start: datetime
    end: datetime


def progress_of(campaign: Campaign) -> dict[str, Any]:
    """`count_items` for a campaign. A large one's are those of its last assessment, made at `counted_at`."""
    if not campaign.ready:
        return {"sentences": 0, "finished": 0}
    if last := campaign.checkpoints.last():
        counts = {key: sum(own[key] for own in last.elements.values()) for key in ("sentences", "finished")}
        if counts["sentences"] > LARGEST_COUNTED_LIVE:
            return counts | {"counted_at": last.created_at}
    return count_items(campaign.items.all())


def count_items(items: QuerySet[Item]) -> dict[str, Any]:
    """How many `sentences` these items ask about, and how many of them are `finished`."""
    return items.aggregate(sentences=Count("id"), finished=Count("id", filter=Q(done=True)))


def workers_of(campaign: Campaign) -> QuerySet[Worker]:
    """A campaign's workers. Those who wait for the admin's decision come first."""
    waits = Case(When(paused_because="", then=1), When(voter__excluded=True, then=1), default=0)
    return campaign.workers.select_related("voter").order_by(waits, "id")


def reports_on(campaign: Campaign, workers: Sequence[Worker]) -> list[WorkerReport]:
    """A report on each of these workers, from one pass over their answers."""
    seconds, checks = defaultdict(list), defaultdict(list)
    answered = Task.objects.filter(PAID, worker__in=workers).annotate(is_gold=quality.IS_GOLD)
    rows = answered.values_list("worker", "seconds", "is_gold", "known__is_yes", "reply")
    for worker, taken, is_gold, is_yes, reply in rows:
        seconds[worker].append(taken or 0)
        if is_gold:
            checks[worker].append((is_yes, reply))
    balances = pay.balances_given(workers, {worker: len(own) for worker, own in seconds.items()})
    models = {element: crowd_model_of(element.id) for element in campaign.elements.all()}
    return [
        WorkerReport(
            worker,
            balance=balance,
            gold=quality.score(checks[worker.id]),
            seconds=median(seconds[worker.id]) if seconds[worker.id] else None,
            reliability=[
                Reliability(element, *rates)
                for element, model in models.items()
                if (rates := model.reliability(worker.voter_id))
            ],
        )
        for worker, balance in zip(workers, balances, strict=True)
    ]


def shortages_of(campaign: Campaign) -> list[Shortage]:
    """The gold, practice and test sentences that the admin should add."""
    known = KnownAnswer.objects.filter(element__in=campaign.elements.all()).order_by()
    kinds = {row[:3] for row in known.values_list("element", "use", "is_yes").annotate(Count("id"))}
    needed, shortages = quality.pairs_needed(campaign.cap, campaign.elements.count()), []
    for element in campaign.elements.all():
        supply = lessons.supply_of(campaign, element)
        if campaign.pay_per_answer and not supply.suits_pay:
            least = supply.least_gold
            advice = f"Mark gold until you have {least} yes and {least} no, which a paid campaign needs"
            shortages.append(Shortage(element, Use.GOLD, advice))
        elif supply.gold < needed:
            for_test = lessons.test_pairs(campaign) - supply.own_test if campaign.pay_per_answer else 0
            pairs = needed + for_test
            advice = f"Mark gold until you have {pairs} yes and {pairs} no, to check each worker to the end"
            shortages.append(Shortage(element, Use.GOLD, advice))
        if kinds.isdisjoint((element.id, Use.PRACTICE, is_yes) for is_yes in (True, False)):
            advice = "Add practice sentences, or workers start without any"
            shortages.append(Shortage(element, Use.PRACTICE, advice))
        has_test = kinds.issuperset((element.id, Use.TEST, is_yes) for is_yes in (True, False))
        if not (has_test or campaign.pay_per_answer):
            advice = "Add yes and no test sentences, or workers are not tested on it"
            shortages.append(Shortage(element, Use.TEST, advice))
    return shortages


def charts_of(campaign: Campaign) -> dict[str, TimeChart]:
    """Progress, spend and agreement over time, or nothing before the first answers."""
    history = _history(campaign)
    if len(history) < 2:
        return {}
    figures = {e: [point.elements[e.key] for point in history] for e in campaign.elements.all()}
    progress = {e: [100 * f["finished"] / max(f["sentences"], 1) for f in own] for e, own in figures.items()}
    alphas = {element: [f["alpha"] for f in own] for element, own in figures.items()}
    lowest_alpha = min((alpha for own in alphas.values() for alpha in own if alpha is not None), default=0)
    # Volunteers cost nothing, so their answers are plotted instead.
    spend = [float(campaign.with_fee(p.spent) if campaign.is_paid else p.paid_answers) for p in history]
    return {
        "progress": _chart(history, progress.items(), 0, 100),
        "spend": _chart(history, [(None, spend)], 0, max(*spend, float(campaign.budget or 0)) or 1),
        "agreement": _chart(history, alphas.items(), -1 if lowest_alpha < 0 else 0, 1),
    }


def _history(campaign: Campaign) -> list[Checkpoint]:
    """The checkpoints from just before the first answer to the last change, thinned."""
    rows = list(campaign.checkpoints.values_list("id", "paid_answers"))
    first = max((number for number, (_, answers) in enumerate(rows) if not answers), default=0)
    ids = [one for one, _ in rows[first:]]
    return list(campaign.checkpoints.filter(id__in=ids[:: len(ids) // MOST_POINTS + 1] + ids[-1:]))


def _chart(history: Sequence[Checkpoint], series: Series, bottom: float, top: float) -> TimeChart:
    start, end = history[0].created_at, history[-1].created_at
    seconds = [(point.created_at - start).total_seconds() for point in history]
    lines = []
    for element, values in series:
        points = [(x, y) for x, y in zip(seconds, values, strict=True) if y is not None]
        # The last point twice, so that a single one still draws a dot.
        lines.append(ChartLine(polyline(points + points[-1:], seconds[-1], top, bottom), values[-1], element))
    return TimeChart(lines, bottom, top, start, end)
