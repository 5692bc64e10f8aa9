"""Starting fetches, and keeping saved searches. Every change is made under the project's lock."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.text import Truncator

from annotation.projects.models import Membership, Project
from annotation.projects.services import start_job
from annotation.reviews.living.models import INTERVALS, Fetch, SavedSearch
from annotation.reviews.living.terms import FIRST_DAY, OVERLAP, pubmed_today
from reviewapp.errors import Refusal
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import JobKind, Queue

FETCH = JobKind("fetch-from-pubmed", Queue.LIGHT)
MAX_SAVED_SEARCHES = 50
TITLE_CHARS = 40


def validate_since(day: date) -> None:
    if not FIRST_DAY <= day <= timezone.localdate():
        raise ValidationError(f"Choose a day from the year {FIRST_DAY.year} up to today.")


def fetch_query(member: Membership, query: str, since: date | None = None, name: str = "") -> Fetch:
    return _start(member.project, _title(name, query), created_by=member.user, query=query, since=since)


def fetch_pmids(member: Membership, pmids: Sequence[int], name: str = "") -> Fetch:
    title = name or (f"PMID {pmids[0]}" if len(pmids) == 1 else f"{len(pmids):,} ids")
    return _start(member.project, title, created_by=member.user, pmids=list(pmids))


def fetch_again(member: Membership, fetch: Fetch) -> Fetch:
    """Only what is still lacking is fetched."""
    if fetch.search:
        return run_now(fetch.search)
    asked = {
        name: getattr(fetch, name) for name in ("query", "pmids", "since", "window_start", "for_inboxes")
    }
    return _start(member.project, fetch.title, created_by=member.user, **asked)


@transaction.atomic
def save_search(member: Membership, query: str, name: str = "", **settings: Any) -> SavedSearch:
    """Its first run starts now, or when the project's current fetch has ended."""
    project = member.project
    project.lock()
    if project.saved_searches.count() >= MAX_SAVED_SEARCHES:
        raise Refusal(f"A project can have at most {MAX_SAVED_SEARCHES} saved searches.")
    search = project.saved_searches.create(
        created_by=member.user, query=query, name=_title(name, query), next_run_at=timezone.now(), **settings
    )
    run_if_due(search)
    return search


@transaction.atomic
def change_search(search: SavedSearch, **changes: Any) -> None:
    _lock(search)
    changed = {name for name, value in changes.items() if value != getattr(search, name)}
    follows_query = "name" not in changed and search.name == _title("", search.query)
    vars(search).update(changes)
    search.name = _title("" if follows_query else search.name, search.query)
    if changed & {"query", "since"}:
        # What the old query covered says nothing about the new one.
        search.covered_until, search.next_run_at, search.failures = None, timezone.now(), 0
    elif "schedule" in changed and not search.failures and search.next_run_at > timezone.now():
        last = search.runs.select_related("job").first()
        search.next_run_at = (last.job.created_at if last else timezone.now()) + INTERVALS[search.schedule]
    search.save()


@transaction.atomic
def delete_search(search: SavedSearch) -> None:
    """Its runs and their records stay."""
    _lock(search)
    if fetch := Fetch.objects.under_way().filter(search=search).first():
        jobs.cancel(fetch.job)
    search.delete()


@transaction.atomic
def run_now(search: SavedSearch, from_start: bool = False) -> Fetch:
    """Even if it is paused. `from_start` also looks again at the days that it has covered."""
    _lock(search)
    if from_start:
        search.covered_until = None
        search.save()
    covered = search.covered_until
    return _start(
        search.project,
        search.name,
        search=search,
        created_by_id=search.created_by_id,
        query=search.query,
        since=search.since,
        window_start=covered - OVERLAP if covered else None,
        for_inboxes=True,
    )


@transaction.atomic
def run_if_due(search: SavedSearch) -> None:
    _lock(search)
    if search.is_due and not Fetch.objects.under_way().filter(project=search.project).exists():
        run_now(search)


@transaction.atomic
def _start(project: Project, title: str, **fields: Any) -> Fetch:
    project.lock()
    if other := Fetch.objects.under_way().filter(project=project).first():
        raise Refusal(f"“{other.title}” is still coming in from PubMed. Try again when it has finished.")
    job = start_job(project, FETCH, f"Fetch from PubMed: {title}")
    return project.fetches.create(job=job, title=title, searched_on=pubmed_today(), **fields)


def _lock(search: SavedSearch) -> None:
    search.project.lock()
    try:
        search.refresh_from_db()
    except SavedSearch.DoesNotExist:
        raise Refusal("That search has been deleted.") from None


def _title(name: str, query: str) -> str:
    return name or Truncator(query[: TITLE_CHARS + 1]).chars(TITLE_CHARS)
