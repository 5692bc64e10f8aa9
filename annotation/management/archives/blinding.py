"""An archive has to hold blind work, or moving a project would lose it. So the download is guarded."""

from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from annotation.documents.corpus.models import primary_of
from annotation.management.archives.models import Archive
from annotation.pico.review.models import Assignment, Decision, Remark
from annotation.pico.review.workspace import visible_to
from annotation.projects.models import Project
from annotation.reviews.screening.models import Opinion, Review, Stage, Standing
from annotation.reviews.screening.queue import candidates_of
from reviewapp.accounts.models import User


def would_unblind(archive: Archive, person: User) -> bool:
    """Whether it holds work that is still hidden from them, on a record that is or may become theirs too."""
    project, made_at = archive.project, archive.job.finished_at or timezone.now()
    return _has_partners_spans(project, person, made_at) or any(
        _has_first_verdicts(review, person, made_at) for review in project.reviews.filter(is_dual=True)
    )


def _has_partners_spans(project: Project, person: User, made_at: datetime) -> bool:
    own = Assignment.objects.filter(review__document__project=project, reviewer=person, handed_over=False)
    hidden = Q(assignment__review__in=own.values("review"), created_at__lte=made_at) & ~visible_to(person)
    return Decision.ever.filter(hidden).exists() or Remark.ever.filter(hidden).exists()


def _has_first_verdicts(review: Review, person: User, made_at: datetime) -> bool:
    """Screeners are not assigned, so any admin may be a record's second."""
    unfinished = candidates_of(review).filter(standing__in=[Standing.OPEN, Standing.HALF])
    verdicts = Opinion.ever.filter(candidate__review=review, stage=Stage.SCREENING, created_at__lte=made_at)
    others = verdicts.exclude(screener=person).alias(record=primary_of("candidate__document"))
    return others.filter(record__in=unfinished.values("document")).exists()
