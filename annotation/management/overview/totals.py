"""A project's totals, at a cost that does not grow with it.

A small project is counted on the spot. A large one is counted by the scheduler, and a page adds the votes
and decisions that have come since. So only a job's work, and a vote that is taken back, wait for the next
count.
"""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, Q, Sum
from django.utils import timezone

from annotation.documents.corpus.models import count_listed, primary_of
from annotation.pico.crowd.counting import counted_votes, excluded_voters, votes_after
from annotation.pico.crowd.models import Vote
from annotation.pico.crowd.questions import count_asked
from annotation.pico.review.highlighting import waiting_documents
from annotation.pico.review.models import Decision
from annotation.projects.models import Project, Totals, open_projects
from reviewapp.jobs.models import ACTIVE

# Abstracts. Up to here a count takes a few hundredths of a second.
LARGEST_COUNTED_LIVE = 2_000
# After a change, the scheduler rests this many times as long as its last count took.
REST_PER_WORK = 20
LEAST_REST, MOST_REST = timedelta(seconds=5), timedelta(hours=1)


@dataclass(frozen=True)
class Figures:
    """A project's totals, as a page shows them."""

    documents: int
    questions: int
    questions_done: int
    votes: int
    highlighted: int
    reviewed: int
    # None where they were counted on the spot.
    counted_at: datetime | None = None
    # A job has worked since then.
    is_behind: bool = False


def figures_of(project: Project) -> Figures:
    documents = count_listed(project)
    if documents <= LARGEST_COUNTED_LIVE:
        now = _count(project, documents)
        return Figures(documents, now.questions, now.questions_done, now.votes, now.highlighted, now.reviewed)
    return _from_store(project, documents) or _with_newer(project, _store(project, documents), documents)


def count_where_due() -> None:
    """Counts each large project again, if it has changed and rested. The scheduler calls it."""
    sizes = open_projects().annotate(listed=Sum("imports__added"))
    large = list(sizes.filter(listed__gt=LARGEST_COUNTED_LIVE))
    if shrunk := list(Totals.objects.exclude(project__in=large).values_list("id", flat=True)):
        Totals.objects.filter(id__in=shrunk).delete()
    for project in large:
        if _is_due(project, project.listed):
            _store(project, project.listed)


def _is_due(project: Project, documents: int) -> bool:
    if not (totals := Totals.objects.filter(project=project).first()):
        return True
    rested = timezone.now() - totals.counted_at
    if rested < max(LEAST_REST, REST_PER_WORK * timedelta(seconds=totals.seconds)):
        return False
    if rested > MOST_REST or not (now := _from_store(project, documents)):
        return True
    return now.is_behind or (now.votes, now.reviewed) != (totals.votes, totals.reviewed)


def _from_store(project: Project, documents: int) -> Figures | None:
    """The stored totals plus what has come since. None after a new setting, an exclusion or a merge."""
    totals = Totals.objects.filter(project=project, votes_per_sentence=project.votes_per_sentence).first()
    if not totals or totals.excluded_voters != excluded_voters(project):
        return None
    figures = _with_newer(project, totals, documents)
    return figures if figures.is_behind or documents == totals.documents else None


def _with_newer(project: Project, totals: Totals, documents: int) -> Figures:
    newer = votes_after(project, totals.last_vote)
    jobs_since = project.jobs.filter(Q(status__in=ACTIVE) | Q(finished_at__gt=totals.counted_at))
    return Figures(
        documents=documents,
        questions=totals.questions,
        questions_done=totals.questions_done + newer.questions_done,
        votes=totals.votes + newer.votes,
        highlighted=min(totals.highlighted, documents),
        reviewed=totals.reviewed + _first_reviewed(project, Q(id__gt=totals.last_decision)),
        counted_at=totals.counted_at,
        is_behind=jobs_since.exists(),
    )


def _store(project: Project, documents: int) -> Totals:
    totals = _count(project, documents)
    columns = [field.name for field in Totals._meta.concrete_fields if not field.unique]
    Totals.objects.bulk_create(
        [totals], update_conflicts=True, unique_fields=["project"], update_fields=columns
    )
    return totals


def _count(project: Project, documents: int) -> Totals:
    """Counts everything. What the totals depend on is noted first, so no change meanwhile is missed."""
    started = time.monotonic()
    totals = Totals(
        project=project,
        counted_at=timezone.now(),
        documents=documents,
        votes_per_sentence=project.votes_per_sentence,
        excluded_voters=excluded_voters(project),
        last_decision=Decision.objects.aggregate(last=Max("id", default=0))["last"],
        last_vote=Vote.objects.aggregate(last=Max("id", default=0))["last"],
    )
    totals.questions_done = count_asked(project, slots_filled__gte=project.votes_per_sentence)
    totals.questions = count_asked(project)
    totals.votes = counted_votes(project).filter(id__lte=totals.last_vote).count()
    totals.highlighted = max(0, documents - waiting_documents(project).count())
    totals.reviewed = _first_reviewed(project, Q(id__lte=totals.last_decision))
    totals.seconds = time.monotonic() - started
    return totals


def _first_reviewed(project: Project, decisions: Q) -> int:
    """How many records have their first decision among these."""
    earlier = Decision.objects.filter(document=OuterRef("document"), id__lt=OuterRef("id"))
    firsts = Decision.objects.filter(decisions, ~Exists(earlier))
    return project.documents.filter(id__in=firsts.values_list(primary_of("document"))).count()
