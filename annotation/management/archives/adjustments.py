"""How a restored row differs from the archived one. Its foreign keys have their new values by then."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from importlib import import_module
from typing import Any

from django.apps import apps
from django.db.models import Model

from annotation.management.archives.ids import IdMap
from annotation.pico.campaigns.models import State
from annotation.pico.crowd.models import Vote, Voter
from annotation.pico.training.models import Start
from annotation.projects.models import Project
from reviewapp.jobs.models import ACTIVE, Status

Row = dict[str, Any]
DATA_MIGRATIONS = [
    ("reporting", 3, "annotation.reviews.reporting.migrations.0003_earlier_decisions"),
    ("campaigns", 4, "annotation.pico.campaigns.migrations.0004_earlier_earnings"),
]


@dataclass
class Arrival:
    """What a restoration knows so far."""

    archived_at: datetime
    ids: dict[type[Model], IdMap] = field(default_factory=lambda: defaultdict(IdMap))
    # For the admin. A dict, so that each is said once and in order.
    notes: dict[str, None] = field(default_factory=dict)

    def note(self, text: str) -> None:
        self.notes[text] = None


def end_job(job: Row, arrival: Arrival) -> None:
    if job["status"] in ACTIVE:
        job.update(status=Status.CANCELLED.value, seconds_left=None, finished_at=arrival.archived_at)
        job["log"] += f"{arrival.archived_at:%H:%M:%S}  The project was archived before this had finished\n"
        arrival.note("Jobs that were unfinished are marked cancelled.")


def settle_campaign(campaign: Row, arrival: Arrival) -> None:
    campaign["last_vote_seen"] = arrival.ids[Vote].newest_up_to(campaign["last_vote_seen"])
    if campaign["state"] == State.OPEN:
        campaign["state"] = State.PAUSED.value
    if campaign["state"] != State.CLOSED:
        arrival.note("Open campaigns are paused, and none has a link until you make a new one.")


def pause_search(search: Row, arrival: Arrival) -> None:
    search["is_paused"] = True
    arrival.note("Saved PubMed searches are paused until you resume them.")


def renumber_voters(fit: Row, arrival: Arrival) -> None:
    model, voters = fit["crowd_model"], arrival.ids[Voter]
    if "workers" in model:
        model["workers"] = [[new, *rates] for old, *rates in model["workers"] if (new := voters.get(old))]


def upgrade_rows(project: Project, migrations: Mapping[str, int]) -> None:
    """Does to an older archive's rows what the data migrations since have done to a database's."""
    for app, number, module in DATA_MIGRATIONS:
        if migrations.get(app, 0) < number:
            import_module(module).upgrade_project(apps, project.id)


def hold_retraining(project: Project, arrival: Arrival) -> None:
    """Or an archive could have a worker fetch any backbone that it names, unasked."""
    last = project.model_versions.first()
    if project.retrain_after and last and last.start == Start.BACKBONE:
        arrival.note(
            f"It retrained by itself after {project.retrain_after:,} new votes, from the backbone "
            f"“{last.backbone:.200}”. That is off until you set it again."
        )
        project.retrain_after = None
