"""The supervisor's part: hands on fetched records, closes fetches, and starts the searches that are due."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from annotation.documents.duplicates.searching import start_search
from annotation.reviews.living.models import INTERVALS, Fetch, SavedSearch
from annotation.reviews.living.services import run_if_due
from annotation.reviews.living.terms import FIRST_DAY, OVERLAP
from annotation.reviews.screening.inbox import deliver
from reviewapp.errors import Refusal
from reviewapp.jobs.models import ACTIVE, Status

# After the first failure in a row, the second, and so on. The last holds until a run succeeds.
RETRY_AFTER = [timedelta(minutes=5), timedelta(minutes=30), timedelta(hours=2), timedelta(hours=6)]
WORST_FIRST: list[str] = [Status.FAILED, Status.CANCELLED, Status.DONE]


def search_where_due() -> None:
    """Keeps no state, so call it every few seconds. A run that was missed while stopped is simply overdue."""
    for fetch in Fetch.objects.under_way().select_related("project").only("project"):
        while _deliver_a_part(fetch):
            pass
        _close_if_ended(fetch)
    due = SavedSearch.objects.due().exclude(project__fetches__status=Status.RUNNING)
    for search in due.order_by("next_run_at"):
        with suppress(Refusal):
            run_if_due(search)


def _deliver_a_part(fetch: Fetch) -> bool:
    """Also what an import stored before it failed, since the next run will not fetch that again."""
    ended = fetch.parts.filter(is_delivered=False).exclude(source__job__status__in=ACTIVE)
    if not ended.exists():
        return False
    with transaction.atomic():
        fetch.project.lock()
        if part := ended.defer("pmids").first():
            if part.source.added and part.source.job.status != Status.DONE:
                start_search(fetch.project)  # The import stopped before it had looked for duplicates.
            if fetch.for_inboxes:
                deliver(fetch.project, part.source.documents.listed().values_list("id", flat=True))
            ended.filter(id=part.id).update(is_delivered=True)
    return True


def _close_if_ended(fetch: Fetch) -> None:
    # The job first: once it has ended, no more parts can come.
    ended = Fetch.objects.under_way().filter(id=fetch.id).exclude(job__status__in=ACTIVE)
    if not ended.exists() or fetch.parts.filter(is_delivered=False).exists():
        return
    with transaction.atomic():
        fetch.project.lock()
        if not (current := ended.for_lists().first()):
            return
        jobs = [current.job, *(source.job for source in current.imports)]
        worst = min(jobs, key=lambda job: WORST_FIRST.index(job.status))
        current.status, current.error = worst.status, worst.error
        current.save(update_fields=["status", "error"])
        current.batches.all().delete()
        if current.search:
            _plan_next_run(current.search, current)


def _plan_next_run(search: SavedSearch, run: Fetch) -> None:
    if (search.query, search.since) != (run.query, run.since):
        return
    if run.status == Status.FAILED:
        search.next_run_at = timezone.now() + RETRY_AFTER[min(search.failures, len(RETRY_AFTER) - 1)]
        search.failures += 1
    else:
        # From its start, so that the time of day holds. One that waited out a long stop is overdue at once.
        search.next_run_at, search.failures = run.job.created_at + INTERVALS[search.schedule], 0
    # The window stays open for a record that PubMed lists and does not send, or that an undo took meanwhile.
    joins_up = not run.window_start or run.window_start + OVERLAP <= (search.covered_until or FIRST_DAY)
    if run.status == Status.DONE and not run.missing and joins_up:
        search.covered_until = run.searched_on
    search.save()
