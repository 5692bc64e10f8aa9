"""Pauses a worker who fails gold or answers too fast to have read."""

from statistics import median

from django.db.models import Count, Q
from django.utils import timezone

from annotation.campaigns import gold
from annotation.campaigns.holding import release
from annotation.campaigns.models import Campaign, KnownAnswer, Use, Worker
from annotation.crowd import sql

# Both must hold, so that an early slip or two pauses nobody.
MISSES_TO_FAIL = 4
FAILING_ACCURACY = 0.6
ANSWERS_TO_TIME = 20
JUDGED = "worker_id = %(worker)s AND stage = 'labelling' AND answered_at >= %(since)s"


def judge(worker: Worker, answered_gold: bool) -> None:
    if worker.paused_because:
        return
    on_gold = _fails_gold(worker) if answered_gold else ""
    if reason := on_gold or _too_fast(worker):
        pause(worker, reason)


def pause(worker: Worker, reason: str) -> None:
    worker.paused_because = reason
    worker.save(update_fields=["paused_because"])
    release(Worker.objects.filter(id=worker.id))


def gold_pairs(campaign: Campaign) -> dict[int, int]:
    """For each element with gold, how many pairs of a yes and a no it has."""
    counts = (
        KnownAnswer.objects.filter(element__in=campaign.elements.all(), use=Use.GOLD)
        .values_list("element")
        .annotate(yes=Count("id", filter=Q(is_yes=True)), no=Count("id", filter=Q(is_yes=False)))
    )
    return {element: min(yes, no) for element, yes, no in counts.order_by()}


def _fails_gold(worker: Worker) -> str:
    replies = sql.rows(
        f"""SELECT is_yes, reply
        FROM campaigns_task JOIN campaigns_knownanswer AS known ON known.id = known_id
        WHERE {JUDGED} AND use = 'gold'""",
        worker=worker.id,
        since=worker.judged_since,
    )
    score = gold.score(replies)
    if score.accuracy is None or score.accuracy > FAILING_ACCURACY:
        return ""
    # Always saying no must fail, even where there is too little gold to miss the usual number.
    if score.missed < min(MISSES_TO_FAIL, max(1, sum(gold_pairs(worker.campaign).values()))):
        return ""
    return f"Scored {score.accuracy:.0%} on {score.answers} gold sentences, where guessing scores 50%."


def _too_fast(worker: Worker) -> str:
    if not (least := worker.campaign.min_seconds):
        return ""
    latest = sql.rows(
        f"""SELECT seconds, dealt_at FROM campaigns_task WHERE {JUDGED}
        ORDER BY answered_at DESC LIMIT %(count)s""",
        worker=worker.id,
        since=worker.judged_since,
        count=ANSWERS_TO_TIME,
    )
    if len(latest) < ANSWERS_TO_TIME:
        return ""
    # The browser's times could be made up, but the time since the tasks left the server cannot.
    elapsed = (timezone.now() - sql.moment(min(dealt_at for _, dealt_at in latest))).total_seconds()
    seconds = min(median(seconds or 0 for seconds, _ in latest), elapsed / len(latest))
    if seconds >= least:
        return ""
    return f"Took {seconds:.2f} seconds an answer, where the least allowed is {least:g}."
