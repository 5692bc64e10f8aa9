"""A campaign's money: keeping within its budget, and the ledger of what has been paid.

A task promises its pay when it is assigned, and spends it when it is answered. A promise outlasts the task's
lease, since an answer may wait in a browser for any time. So every answer can be paid, and the budget is
never passed. Only an admin calls a promise off. Both sums add up workers' totals, each rounded up to the
penny. Every worker waits for the campaign's row, so `promise` and `spend` come last in their transactions.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet, Sum
from django.utils import timezone

from annotation.pico.campaigns.locks import lock_campaign
from annotation.pico.campaigns.models import PENNY, Campaign, Payment, Payout, Task, Worker, WorkerStage
from annotation.pico.campaigns.templatetags.campaigns import money
from annotation.pico.crowd import sql
from reviewapp.errors import Refusal

NOTHING = Decimal("0.00")


def affordable(worker: Worker, had: int, more: int) -> int:
    """How many `more` tasks the budget allows a worker who has `had` some, while the items are locked."""
    if not worker.pay_per_answer:
        return more
    campaign = Campaign.objects.only("budget", "fee_percent", "promised").get(id=worker.campaign_id)
    if (left := campaign.pay_left) is None:
        return more
    most = int((worker.pay_for(had) + left) / worker.pay_per_answer)
    return max(0, min(more, most - had))


def promise(worker: Worker, had: int, has: int) -> None:
    """Sets pay aside for a worker who `had` some tasks, and now `has` others too."""
    if more := worker.pay_for(has) - worker.pay_for(had):
        sql.add_to_totals(worker.campaign_id, promised=more)


def spend(worker: Worker, answers: int) -> None:
    """Adds answers that are stored already to the campaign's totals. An undo is minus one."""
    earned = answers * worker.pay_per_answer
    if worker.pay_per_answer % PENNY:
        total = sql.count_answered(worker.id)
        earned = worker.pay_for(total) - worker.pay_for(total - answers)
    sql.add_to_totals(worker.campaign_id, answers, spent=earned)


def abandoned(campaign: Campaign) -> QuerySet[Task]:
    """Unanswered tasks whose worker has gone silent, or has been stopped."""
    unanswered = Task.objects.filter(worker__campaign=campaign, stage=WorkerStage.LABELLING, answered_at=None)
    return unanswered.exclude(held_until__gt=timezone.now())


@transaction.atomic
def release_abandoned(campaign: Campaign) -> None:
    """Frees the pay of abandoned tasks for others. A late answer to one is then reported as lost."""
    lock_campaign(campaign)
    abandoned(campaign).delete()
    workers = campaign.workers.annotate(assigned=Count("tasks", filter=Q(tasks__stage=WorkerStage.LABELLING)))
    campaign.promised = sum(worker.pay_for(worker.assigned) for worker in workers)
    campaign.save(update_fields=["promised"])


class Balance(NamedTuple):
    """What one worker has earned, and what has become of it."""

    worker: Worker
    answers: int
    paid: Decimal
    withheld: Decimal

    @property
    def earned(self) -> Decimal:
        return self.worker.pay_for(self.answers)

    @property
    def owed(self) -> Decimal:
        """What is neither paid nor withheld. It is never negative, though a paid answer can be undone."""
        return max(NOTHING, self.earned - self.paid - self.withheld)

    @property
    def on_hold(self) -> Decimal:
        """Pay for work that failed the checks waits for an admin's decision."""
        return self.owed if self.worker.has_failed_checks else NOTHING

    @property
    def due(self) -> Decimal:
        return self.owed - self.on_hold


def balances(campaign: Campaign, workers: Collection[Worker] | None = None) -> list[Balance]:
    """The balances of these workers, or of all of the campaign's."""
    chosen = campaign.workers.select_related("voter") if workers is None else workers
    answered = Task.objects.filter(worker__in=chosen, stage=WorkerStage.LABELLING).order_by()
    return balances_given(chosen, dict(answered.values_list("worker").annotate(Count("answered_at"))))


def balances_given(workers: Collection[Worker], answers: Mapping[int, int]) -> list[Balance]:
    """`balances`, for a caller that has counted the `answers` of each worker's id already."""
    payments = Payment.objects.filter(worker__in=workers).values_list("worker", "payout__withheld").order_by()
    sums = {row[:2]: row[2].quantize(PENNY) for row in payments.annotate(Sum("amount"))}
    return [
        Balance(
            worker,
            answers.get(worker.id, 0),
            paid=sums.get((worker.id, False), NOTHING),
            withheld=sums.get((worker.id, True), NOTHING),
        )
        for worker in workers
    ]


def due(campaign: Campaign) -> list[Balance]:
    """The balances that a payout takes by default."""
    return [one for one in balances(campaign) if one.due]


@transaction.atomic
def record_payout(
    campaign: Campaign, workers: Collection[Worker] | None = None, withheld: bool = False
) -> Payout:
    """Enters all that is `due`, or all that these workers are owed, as paid or as withheld."""
    lock_campaign(campaign)
    if withheld and workers is None:
        raise Refusal("Name the workers whose pay is withheld.")
    owed = due(campaign) if workers is None else [one for one in balances(campaign, set(workers)) if one.owed]
    if not owed:
        raise Refusal("Nothing is owed. An earlier payout may have it already.")
    last = campaign.payouts.aggregate(last=Max("number", default=0))["last"]
    payout = campaign.payouts.create(number=last + 1, withheld=withheld)
    Payment.objects.bulk_create(
        Payment(
            payout=payout, worker=one.worker, amount=one.owed, through_prolific=bool(one.worker.prolific_id)
        )
        for one in owed
    )
    return payout


@transaction.atomic
def take_back(payout: Payout) -> None:
    """Deletes a payout, so that its amounts are owed again."""
    lock_campaign(payout.campaign)
    if payout.payments.filter(through_prolific=True, worker__prolific_id="").exists():
        raise Refusal("One of its workers has been erased, and could not be paid again.")
    payout.delete()


def ledger(campaign: Campaign) -> QuerySet[Payout]:
    """A campaign's payouts, newest first, each with its `total` and its number of `workers`."""
    sums = campaign.payouts.annotate(total=Sum("payments__amount"), workers=Count("payments"))
    return sums.order_by("-id")


def debt_to(workers: QuerySet[Worker]) -> str:
    """Says what is still to be paid to these workers, or nothing. A debt blocks erasing or deleting them."""
    for campaign in Campaign.objects.filter(id__in=workers.values("campaign"), spent__gt=0):
        if owed := sum(one.owed for one in balances(campaign, workers.filter(campaign=campaign))):
            return (
                f"{money(owed, campaign)} is still owed in the campaign “{campaign.name}”. "
                "Pay or withhold it first, under Pay workers"
            )
    through_prolific = Payment.objects.filter(worker__in=workers.exclude(prolific_id=""))
    if unsent := through_prolific.filter(payout__withheld=False, payout__is_downloaded=False).first():
        return (
            f"Payout {unsent.payout.number} of the campaign “{unsent.payout.campaign.name}” is yet to "
            "be paid. Download its sheet first"
        )
    return ""


def prolific_sheet(amounts: Iterable[tuple[Worker, Decimal]]) -> Iterator[str]:
    """Prolific's bulk bonus format: an id and an amount on each line, with no header."""
    return (f"{worker.prolific_id},{amount}\n" for worker, amount in amounts if worker.prolific_id)
