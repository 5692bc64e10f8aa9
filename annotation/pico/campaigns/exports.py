"""A campaign's CSV sheets: its votes, checks, workers and payments."""

from collections.abc import Iterator

from django.db.models import F, OuterRef, Subquery
from django.http import Http404, StreamingHttpResponse
from more_itertools import chunked

from annotation.documents.corpus.models import sentence_text
from annotation.formats.writers.lines import csv_file
from annotation.pico.campaigns import pay
from annotation.pico.campaigns.dashboard import reports_on
from annotation.pico.campaigns.models import PAID, Campaign, Payout, Reply, Task, Worker, WorkerStage
from annotation.pico.crowd.models import Answer, Vote
from reviewapp.errors import Refusal
from reviewapp.pages import download

WORKERS_PER_QUERY = 200
VOTE_COLUMNS = (
    *("sentence", "element", "worker", "vote", "reply", "status"),
    *("seconds", "answered_at", "document", "text"),
)
WORKER_COLUMNS = (
    *("worker", "status", "reason", "answers", "earned", "currency", "test_score", "gold_answers"),
    *("gold_accuracy", "seconds_per_answer", "consented_at", "study_id", "session_id"),
    *("paid", "withheld", "owed"),
)
CHECK_COLUMNS = ("element", "worker", "kind", "reply", "right_answer", "seconds", "answered_at", "text")


def export(campaign: Campaign, sheet: str) -> StreamingHttpResponse:
    if sheet not in SHEETS:
        raise Http404(f"The sheets are {', '.join(SHEETS)}.")
    return download(f"{campaign.name} {sheet}", "csv", SHEETS[sheet](campaign))


def export_payout(payout: Payout) -> StreamingHttpResponse:
    """A payout's sheet for Prolific. Downloading it is noted, since its workers may then be erased."""
    if payout.withheld:
        raise Refusal("That pay was withheld, so it has no sheet.")
    Payout.objects.filter(id=payout.id).update(is_downloaded=True)
    amounts = [(one.worker, one.amount) for one in payout.payments.select_related("worker")]
    return download(f"{payout.campaign.name} payout {payout.number}", "csv", pay.prolific_sheet(amounts))


def _votes(campaign: Campaign) -> Iterator[str]:
    """Every answer to a real sentence, as `reply`. `vote` has only those that count, for `aggregate`."""
    vote = Vote.objects.filter(question=OuterRef("question"), voter=OuterRef("worker__voter"))
    tasks = (
        Task.objects.filter(PAID, worker__campaign=campaign, question__isnull=False)
        .select_related("worker__voter", "element")
        .annotate(slot=Subquery(vote.values("slot")), words=sentence_text("question__sentence__"))
        .annotate(sentence=F("question__sentence"), document=F("question__sentence__document__external_id"))
    )
    rows = (
        (
            *(task.sentence, task.element.key, task.worker.name),
            "" if not task.slot else Answer.UNSURE.value if task.reply == Reply.FLAG else task.reply,
            task.reply,
            "counted" if task.slot else _why_not_counted(task.worker),
            *(*_timing(task), task.document, task.words),
        )
        for task in tasks.iterator()
    )
    return csv_file(VOTE_COLUMNS, rows)


def _timing(task: Task) -> tuple[float, str]:
    return round(task.seconds or 0, 2), f"{task.answered_at:%Y-%m-%dT%H:%M:%SZ}"


def _why_not_counted(worker: Worker) -> str:
    return "excluded" if worker.voter.excluded else "paused" if worker.has_failed_checks else "late"


def _workers(campaign: Campaign) -> Iterator[str]:
    return csv_file(WORKER_COLUMNS, _worker_rows(campaign))


def _worker_rows(campaign: Campaign) -> Iterator[list[object]]:
    for batch in chunked(campaign.workers.select_related("voter").iterator(), WORKERS_PER_QUERY):
        for report in reports_on(campaign, batch):
            worker, balance, accuracy = report.worker, report.balance, report.gold.accuracy
            yield [
                *(worker.name, report.status, worker.paused_because, balance.answers, balance.earned),
                *(campaign.currency, worker.test_score, report.gold.answers, accuracy and round(accuracy, 3)),
                *(report.seconds and round(report.seconds, 2), f"{worker.consented_at:%Y-%m-%dT%H:%M:%SZ}"),
                *(worker.study_id, worker.session_id, balance.paid, balance.withheld, balance.owed),
            ]


def _checks(campaign: Campaign) -> Iterator[str]:
    """The answers that are no votes: to gold, the test and practice."""
    checks = Task.objects.filter(worker__campaign=campaign, question=None, element__is_deleted=False)
    answered = checks.exclude(reply="")
    rows = (
        (
            *(task.element.key, task.worker.name),
            "gold" if task.stage == WorkerStage.LABELLING else task.stage,
            task.reply,
            "" if not task.known else Reply.YES.value if task.known.is_yes else Reply.NO.value,
            *(*_timing(task), task.text),
        )
        for task in answered.select_related("worker", "element", "known").iterator()
    )
    return csv_file(CHECK_COLUMNS, rows)


def _payments(campaign: Campaign) -> Iterator[str]:
    """What a payout would have if it were recorded now."""
    return pay.prolific_sheet((one.worker, one.owed) for one in pay.due(campaign))


SHEETS = {"votes": _votes, "checks": _checks, "workers": _workers, "payments": _payments}
