"""How many of a project's votes count, without reading them all where it has stored totals."""

from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from annotation.pico.crowd.models import Vote
from annotation.projects.models import Project, Totals


class Newer(NamedTuple):
    votes: int
    questions_done: int


def counted_votes(project: Project) -> QuerySet[Vote]:
    return Vote.objects.filter(voter__project=project, slot__isnull=False)


def count_votes(project: Project) -> int:
    totals = Totals.objects.filter(project=project).first()
    if totals and totals.excluded_voters == excluded_voters(project):
        return totals.votes + votes_after(project, totals.last_vote).votes
    return counted_votes(project).count()


def votes_after(project: Project, last_vote: int) -> Newer:
    """Slots have no gaps, so the vote in the last one completes its question."""
    newer = counted_votes(project).filter(id__gt=last_vote)
    completing = Count("id", filter=Q(slot=project.votes_per_sentence))
    return Newer(**newer.aggregate(votes=Count("id"), questions_done=completing))


def excluded_voters(project: Project) -> list[int]:
    return sorted(project.voters.filter(excluded=True).values_list("id", flat=True))
