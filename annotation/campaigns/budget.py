"""A campaign's money. An answer is spent, and a task in someone's hand is reserved.

Adding up every hand is slow, so `Campaign.reserved` only grows, and is counted again when it gets in the way.
Every worker waits for the campaign's row, so `spend` and `reserve` come last in their transactions.
"""

from decimal import Decimal
from typing import NamedTuple

from django.db.models import Subquery, Sum

from annotation.campaigns.holding import held
from annotation.campaigns.models import Campaign, Task, Worker
from annotation.crowd import sql


class Cover(NamedTuple):
    tasks: int
    # By how much the campaign's `reserved` was found to be too high.
    freed: Decimal = Decimal(0)


def cover(worker: Worker, tasks: int) -> Cover:
    """How many of these the budget allows. Needs the lock on the campaign's items, until `reserve`."""
    pay = worker.pay_per_answer
    (campaign,) = sql.instances(Campaign, "WHERE id = %(campaign)s", campaign=worker.campaign_id)
    if (
        campaign.budget is None
        or not pay
        or campaign.spent + campaign.reserved + tasks * pay <= campaign.budget
    ):
        return Cover(tasks)
    hands = held(Task.objects.filter(worker__campaign=campaign)).values("worker__campaign")
    their_pay = Subquery(hands.annotate(pay=Sum("worker__pay_per_answer")).values("pay"))
    # One statement, since answers turn the one sum into the other meanwhile.
    spent, reserved, in_hands = Campaign.objects.values_list("spent", "reserved", their_pay).get(
        id=campaign.id
    )
    in_hands = round(in_hands or 0, 4)
    return Cover(min(tasks, int((campaign.budget - spent - in_hands) / pay)), reserved - in_hands)


def reserve(worker: Worker, tasks: int, freed: Decimal) -> None:
    sql.run(
        "UPDATE campaigns_campaign SET reserved = ROUND(reserved + %(more)s, 4) WHERE id = %(campaign)s",
        campaign=worker.campaign_id,
        more=tasks * worker.pay_per_answer - freed,
    )


def spend(worker: Worker, answers: int, undos: int) -> None:
    """An undone task is in hand again. The sums are rounded, since SQLite adds in floating point."""
    sql.run(
        """UPDATE campaigns_campaign SET paid_answers = paid_answers + %(answers)s, stale = true,
            spent = ROUND(spent + %(pay)s, 4), reserved = ROUND(reserved + %(undone)s, 4)
        WHERE id = %(campaign)s""",
        campaign=worker.campaign_id,
        answers=answers,
        pay=answers * worker.pay_per_answer,
        undone=undos * worker.pay_per_answer,
    )
