"""A campaign's money. A task promises its pay when it is handed out, and spends it when it is answered.

A promise outlasts the task's lease, since an answer may wait in a browser for any time. So every answer can
be paid, and the budget is never passed. Only an admin calls a promise off. Both sums add up workers' totals,
each rounded up to the penny.
Every worker waits for the campaign's row, so `promise` and `spend` come last in their transactions.
"""

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from annotation.pico.campaigns import holding
from annotation.pico.campaigns.models import PENNY, Campaign, Stage, Task, Worker
from annotation.pico.crowd import sql


def affordable(worker: Worker, had: int, more: int) -> int:
    """How many `more` the budget allows a worker who has `had` some tasks, while the items are locked."""
    (campaign,) = sql.instances(Campaign, "WHERE id = %(campaign)s", campaign=worker.campaign_id)
    if campaign.pay_left is None or not worker.pay_per_answer:
        return more
    most = int((worker.pay_for(had) + campaign.pay_left) / worker.pay_per_answer)
    return max(0, min(more, most - had))


def promise(worker: Worker, had: int, has: int) -> None:
    """The sums are rounded, since SQLite adds in floating point."""
    sql.run(
        "UPDATE campaigns_campaign SET promised = ROUND(promised + %(more)s, 4) WHERE id = %(campaign)s",
        campaign=worker.campaign_id,
        more=worker.pay_for(has) - worker.pay_for(had),
    )


def spend(worker: Worker, answers: int) -> None:
    """For answers that are stored already. Undos count against them."""
    pay = answers * worker.pay_per_answer
    if worker.pay_per_answer % PENNY:
        total = holding.count_answered(worker)
        pay = worker.pay_for(total) - worker.pay_for(total - answers)
    sql.run(
        """UPDATE campaigns_campaign
        SET paid_answers = paid_answers + %(answers)s, spent = ROUND(spent + %(pay)s, 4), stale = true
        WHERE id = %(campaign)s""",
        campaign=worker.campaign_id,
        answers=answers,
        pay=pay,
    )


def abandoned(campaign: Campaign) -> QuerySet[Task]:
    """Unanswered tasks whose worker has gone silent, or has been stopped."""
    unanswered = Task.objects.filter(worker__campaign=campaign, stage=Stage.LABELLING, answered_at=None)
    return unanswered.exclude(held_until__gt=timezone.now())


@transaction.atomic
def release_abandoned(campaign: Campaign) -> None:
    """Their pay can go to others. An answer that still comes for one is reported to its worker as lost."""
    campaign.lock()
    abandoned(campaign).delete()
    workers = campaign.workers.annotate(dealt=Count("tasks", filter=Q(tasks__stage=Stage.LABELLING)))
    campaign.promised = sum(worker.pay_for(worker.dealt) for worker in workers)
    campaign.save(update_fields=["promised"])
