from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse

from annotation.crowd.snapshots import finished_snapshots
from annotation.projects.models import Element, Project
from annotation.projects.services import active_job, start_job
from annotation.review.highlighting import live_versions, start_highlighting
from annotation.review.models import STARTER, LiveModel
from annotation.training.models import Method, ModelVersion, Scheme, Start
from annotation.training.readiness import MIN_DECISIONS, how_to_get_labels, missing_labels
from inference.settings import default_backbone
from inference.starter import starter_card
from reviewapp.errors import Refusal
from reviewapp.jobs import presence
from reviewapp.jobs.models import JobKind, Queue, Status

TRAINING = JobKind("train", Queue.TRAINING)


@transaction.atomic
def start_training(
    project: Project,
    scheme: str = Scheme.AGG,
    method: str = Method.ONE_PASS,
    start: str = Start.CURRENT,
    backbone: str = "",
    **settings: Any,
) -> ModelVersion:
    """Trains on the latest snapshot and on reviewers' decisions, for every element that has enough."""
    project.lock()
    if active_job(project, TRAINING):
        raise Refusal("A model is already being trained. Wait for it, or cancel it.")
    if backbone or method == Method.MASKED:
        start = Start.BACKBONE
    parent = _parent(project, start)
    inherited = {} if parent is None else card_of(project, parent)
    snapshot = finished_snapshots(project).first()
    missing = missing_labels(project, snapshot, scheme, inherited.get("elements", ()))
    left_out = [f"{element.name} {lack}." for element, lack in missing.items() if lack]
    ready = [element for element, lack in missing.items() if not lack]
    if not ready and snapshot is None:
        or_else = f", or accept or reject {MIN_DECISIONS} spans of an element" if inherited else ""
        raise Refusal(f"There is nothing to learn from yet. Aggregate the votes first{or_else}.")
    if not ready and snapshot:
        raise Refusal(
            f"Snapshot {snapshot.number} has too few {scheme} targets. {' '.join(left_out)} "
            f"{how_to_get_labels(project)}, then aggregate again."
        )
    number = project.model_versions.count() + 1
    version = project.model_versions.create(
        number=number,
        job=start_job(project, TRAINING, f"Train model {number}"),
        snapshot=snapshot,
        left_out=left_out,
        scheme=scheme,
        method=method,
        start=start,
        parent=parent,
        backbone=inherited.get("backbone") or backbone or suggested_backbone(),
        **settings,
    )
    version.elements.set(ready)
    return version


def _parent(project: Project, start: str) -> int | None:
    """Elements can have different live models. Unless one of them has wholly replaced the starter, training
    starts from the starter again. Little is lost by that, since it uses every vote and decision anew.
    """
    live = live_versions(project).values()
    if start == Start.CURRENT and STARTER not in live:
        versions = project.model_versions.filter(number__in=live, method=Method.ONE_PASS)
        widest = max(versions, key=lambda version: version.elements.count(), default=None)
        starters = project.elements.filter(key__in=starter_card().get("elements", ()))
        if widest and set(starters) <= set(widest.elements.all()):
            return widest.number
    return STARTER if start != Start.BACKBONE and starter_card() else None


def card_of(project: Project, number: int) -> dict[str, Any]:
    """A finished version's elements and facts, as its folder has them."""
    if number == STARTER:
        return starter_card()
    version = project.model_versions.get(number=number)
    return {"elements": list(version.elements.values_list("key", flat=True)), **version.facts}


def suggested_backbone() -> str:
    return default_backbone(presence.workers(Queue.TRAINING).filter(is_gpu=True).exists())


@transaction.atomic
def go_back_to_starter(project: Project) -> None:
    if not starter_card():
        raise Refusal("PICOLIGHT_STARTER has switched the starter model off.")
    project.lock()
    LiveModel.objects.filter(element__project=project, element__key__in=starter_card()["elements"]).delete()
    start_highlighting(project)


@transaction.atomic
def make_live(version: ModelVersion, elements: Iterable[Element] | None = None) -> None:
    """For all of its elements, unless some are named. Reviewers' decisions stay as they are."""
    _require_finished(version)
    version.project.lock()
    for element in version.elements.all() if elements is None else elements:
        LiveModel.objects.update_or_create(element=element, defaults={"version": version.number})
    start_highlighting(version.project)


def live_elements(version: ModelVersion) -> QuerySet[Element]:
    return version.elements.filter(live_model__version=version.number)


def download(version: ModelVersion) -> FileResponse:
    _require_finished(version)
    if not version.archive.storage.exists(version.archive.name):
        raise Refusal(f"The model's file, {version.archive.name}, is missing. Restore it, or retrain.")
    return FileResponse(
        version.archive.open("rb"), as_attachment=True, filename=f"model-{version.number}.zip"
    )


def _require_finished(version: ModelVersion) -> None:
    if version.job.status != Status.DONE:
        raise Refusal(f"Model {version.number} has not finished training.")
