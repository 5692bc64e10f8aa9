"""Pauses a worker who fails gold or answers too fast to have read."""

from statistics import median

from django.db.models import Count
from django.utils import timezone

from annotation.pico.campaigns import gold
from annotation.pico.campaigns.holding import release
from annotation.pico.campaigns.models import PAID, KnownAnswer, Stage, Use, Worker
from annotation.pico.crowd import sql

# Both must hold, so that an early slip or two pauses nobody.
MISSES_TO_FAIL = 4
FAILING_ACCURACY = 0.6
GUESSING_ACCURACY = 0.5
# One answer to everything is this share of at least so many.
NEARLY_ALL, LEAST_ANSWERS = 0.9, 10
ANSWERS_TO_TIME = 20
JUDGED = "worker_id = %(worker)s AND stage = 'labelling' AND answered_at >= %(since)s"


def judge(worker: Worker, answered_gold: bool) -> None:
    if worker.paused_because:
        return
    on_gold = fails_gold(worker) if answered_gold else ""
    if reason := on_gold or _too_fast(worker):
        pause(worker, reason)


def pause(worker: Worker, reason: str) -> None:
    worker.paused_because = reason
    worker.save(update_fields=["paused_because"])
    release(Worker.objects.filter(id=worker.id))


def fails_gold(worker: Worker, has_finished: bool = False) -> str:
    """The reason, if they do."""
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
    misses: float = MISSES_TO_FAIL
    if score.accuracy <= GUESSING_ACCURACY:
        # A short stint meets little gold, so less evidence must do once no more will come.
        misses /= (2 if has_finished else 1) * (2 if _gives_one_answer(worker) else 1)
    # Always saying no must fail, even where there is too little gold to miss the usual number.
    if score.missed < min(misses, max(1, _pairs_for(worker))):
        return ""
    return f"Scored {score.accuracy:.0%} on {score.answers} gold sentences, where guessing scores 50%."


def _gives_one_answer(worker: Worker) -> bool:
    judged = worker.tasks.filter(PAID, answered_at__gte=worker.judged_since)
    counts = [count for _, count in judged.values_list("reply").annotate(Count("id")).order_by()]
    return sum(counts) >= LEAST_ANSWERS and max(counts) >= NEARLY_ALL * sum(counts)


def _pairs_for(worker: Worker) -> int:
    """Of the gold that their test did not use."""
    tested = worker.tasks.filter(stage=Stage.TEST, known__isnull=False).values("known")
    left = KnownAnswer.objects.filter(element__in=worker.campaign.elements.all(), use=Use.GOLD)
    return sum(gold.pairs_in(left.exclude(id__in=tested)).values())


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
