"""The ledger: what each worker has earned, what has been paid, and so what is still owed."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import Count, Max, QuerySet, Sum

from annotation.pico.campaigns.models import PENNY, Campaign, Payment, Payout, Stage, Task, Worker
from annotation.pico.campaigns.templatetags.campaigns import money
from reviewapp.errors import Refusal

NOTHING = Decimal("0.00")


@dataclass(frozen=True)
class Balance:
    worker: Worker
    answers: int
    paid: Decimal
    withheld: Decimal

    @property
    def earned(self) -> Decimal:
        return self.worker.pay_for(self.answers)

    @property
    def owed(self) -> Decimal:
        """Never less than nothing, though they may undo an answer that has been paid."""
        return max(NOTHING, self.earned - self.paid - self.withheld)


def balances(campaign: Campaign, workers: Collection[Worker] | None = None) -> list[Balance]:
    """Of all of its workers, unless some are given."""
    chosen = campaign.workers.select_related("voter") if workers is None else workers
    answered = Task.objects.filter(worker__in=chosen, stage=Stage.LABELLING).order_by()
    answers = dict(answered.values_list("worker").annotate(Count("answered_at")))
    payments = Payment.objects.filter(worker__in=chosen).values_list("worker", "payout__withheld").order_by()
    sums = {row[:2]: row[2].quantize(PENNY) for row in payments.annotate(Sum("amount"))}
    return [
        Balance(
            worker,
            answers.get(worker.id, 0),
            paid=sums.get((worker.id, False), NOTHING),
            withheld=sums.get((worker.id, True), NOTHING),
        )
        for worker in chosen
    ]


def due(campaign: Campaign) -> list[Balance]:
    """What a payout takes by default. Pay for work that failed the checks waits for an admin's decision."""
    return [one for one in balances(campaign) if one.owed and not one.worker.has_failed_checks]


@transaction.atomic
def record(campaign: Campaign, workers: Collection[Worker] | None = None, withheld: bool = False) -> Payout:
    """Enters all that is `due`, or all that these workers are owed, as paid or as withheld."""
    campaign.lock()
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
    """Its amounts are owed again."""
    payout.campaign.lock()
    if payout.payments.filter(through_prolific=True, worker__prolific_id="").exists():
        raise Refusal("One of its workers has been erased, and could not be paid again.")
    payout.delete()


def ledger(campaign: Campaign) -> QuerySet[Payout]:
    sums = campaign.payouts.annotate(total=Sum("payments__amount"), workers=Count("payments"))
    return sums.order_by("-id")


def debt_to(workers: QuerySet[Worker]) -> str:
    """In words, or empty. It stands in the way of whatever would lose the means to pay them."""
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
