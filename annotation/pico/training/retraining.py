"""Retraining by itself after every so many new votes: first a snapshot, then a model."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from annotation.pico.crowd.counting import count_votes
from annotation.pico.crowd.snapshots import start_snapshot
from annotation.pico.training.models import ModelVersion, Start
from annotation.pico.training.services import start_training
from annotation.projects.models import Project
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Status

REST_AFTER_FAILURE = timedelta(hours=1)


def retrain_where_due() -> None:
    """Takes at most one step in each project, and keeps no state, so call it every few seconds."""
    # A project has no members while it is being restored.
    for project in Project.objects.exclude(memberships=None):
        if project.retrain_after:
            with suppress(Refusal):
                _step(project, project.retrain_after)


def _step(project: Project, every: int) -> None:
    snapshot, last = project.snapshots.first(), project.model_versions.first()
    if (snapshot and snapshot.job.is_active) or (last and last.job.is_active):
        return
    learnt = last.snapshot.votes if last and last.snapshot else 0
    if snapshot and snapshot.job.status != Status.DONE:
        if timezone.now() - (snapshot.job.finished_at or snapshot.job.created_at) < REST_AFTER_FAILURE:
            return
    elif snapshot and snapshot.votes - learnt >= every:
        # Votes that have come since wait for the next turn, but an exclusion or a ruling does not.
        with suppress(Refusal):
            start_training(project, snapshot=None if snapshot.outdated else snapshot, **_settings_like(last))
            return
        learnt = snapshot.votes  # They were too few to train on, so wait for as many again.
    if count_votes(project) - learnt >= every:
        start_snapshot(project)


def _settings_like(last: ModelVersion | None) -> dict:
    if last is None:
        return {}
    same = {name: getattr(last, name) for name in ("scheme", "method", "start", "epochs", "seed")}
    return same | {"backbone": last.backbone if last.start == Start.BACKBONE else ""}
