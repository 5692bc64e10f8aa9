import hashlib
from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.http import FileResponse

from annotation.pico.campaigns.assessment import mark_stale
from annotation.pico.crowd.models import Snapshot
from annotation.pico.crowd.snapshots import finished_snapshots, start_snapshot
from annotation.pico.review.highlighting import highlights_hidden, live_versions, start_highlighting
from annotation.pico.review.models import STARTER, LiveModel, Reading
from annotation.pico.training.models import Method, ModelVersion, Scheme, Start
from annotation.pico.training.readiness import MIN_DECISIONS, how_to_get_labels, is_up_to_date, missing_labels
from annotation.projects.models import Element, Project
from annotation.projects.services import active_job, start_job
from inference.spans.settings import default_backbone
from inference.spans.starter import has_weights, starter_card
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
    snapshot: Snapshot | None = None,
    **settings: Any,
) -> ModelVersion:
    """Trains on the votes and on reviewers' decisions, for every element that has enough.

    Unless a snapshot is given, the votes are aggregated first if they have changed.
    """
    project.lock()
    if active_job(project, TRAINING):
        raise Refusal("A model is already being trained. Wait for it, or cancel it.")
    if backbone or method == Method.MASKED:
        start = Start.BACKBONE
    parent = _parent(project, start)
    inherited = {} if parent is None else card_of(project, parent)
    snapshot = snapshot or _fresh_snapshot(project)
    number = project.model_versions.aggregate(last=Max("number", default=0))["last"] + 1
    version = project.model_versions.create(
        number=number,
        job=start_job(project, TRAINING, f"Train model {number}"),
        snapshot=snapshot,
        scheme=scheme,
        method=method,
        start=start,
        parent=parent,
        backbone=inherited.get("backbone") or backbone or suggested_backbone(),
        **settings,
    )
    if not (snapshot and snapshot.job.is_active):
        choose_elements(version)
    return version


def _fresh_snapshot(project: Project) -> Snapshot | None:
    """It may still be in the making. None if no vote counts."""
    if (latest := finished_snapshots(project).first()) and is_up_to_date(latest):
        return latest
    try:
        return start_snapshot(project)
    except Refusal:
        return None


def choose_elements(version: ModelVersion) -> None:
    """Those that there is enough to learn from. Its snapshot's job must have ended."""
    project, snapshot = version.project, version.snapshot
    if snapshot and snapshot.job.status != Status.DONE:
        raise Refusal(f"The votes were not aggregated. {snapshot.job.error or 'That was cancelled.'}")
    known = () if version.parent is None else card_of(project, version.parent)["elements"]
    missing = missing_labels(project, snapshot, version.scheme, known)
    version.left_out = [f"{element.name} {lack}." for element, lack in missing.items() if lack]
    ready = [element for element, lack in missing.items() if not lack]
    if not ready and snapshot is None:
        or_else = f", or accept or reject {MIN_DECISIONS} spans of an element" if known else ""
        raise Refusal(f"There is nothing to learn from yet. Collect some votes first{or_else}.")
    if not ready and snapshot:
        raise Refusal(
            f"Snapshot {snapshot.number} has too few {version.scheme} targets. {' '.join(version.left_out)} "
            f"{how_to_get_labels(project)}, then retrain."
        )
    version.save(update_fields=["left_out"])
    version.elements.set(ready)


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


def known_elements(project: Project) -> dict[int, list[Element]]:
    """For each version that could be live: the newest first, and the starter last."""
    finished = project.model_versions.filter(job__status=Status.DONE).prefetch_related("elements")
    known = {version.number: list(version.elements.all()) for version in finished}
    if card := starter_card():
        known[STARTER] = list(project.elements.filter(key__in=card["elements"]))
    return known


def make_live(project: Project, number: int | None, elements: Collection[Element] | None = None) -> None:
    """An admin's choice, for all that the version knows unless some elements are named. None is no model."""
    known = list(project.elements.all()) if number is None else _require_usable(project, number)
    elements = known if elements is None else elements
    if unknown := [element.name for element in elements if element not in known]:
        raise Refusal(f"That model has not learnt {', '.join(unknown)}.")
    with transaction.atomic():
        set_live(project, number, elements)
        project.model_versions.filter(job__status=Status.DONE, elements__in=elements).update(is_decided=True)


def _require_usable(project: Project, number: int) -> list[Element]:
    """Returns the elements that it knows."""
    if number != STARTER:
        if not (version := project.model_versions.filter(number=number).first()):
            raise Refusal(f"This project has no model {number}.")
        _require_whole(version)
    elif not starter_card():
        raise Refusal("PICOLIGHT_STARTER has switched the starter model off.")
    elif not has_weights():
        raise Refusal("The starter model's files are missing. Check PICOLIGHT_STARTER, or install again.")
    return known_elements(project)[number]


def set_live(project: Project, number: int | None, elements: Collection[Element]) -> None:
    """Call it in a transaction. Reviewers' decisions stay as they are."""
    project.lock()
    if number == STARTER:
        LiveModel.objects.filter(element__in=elements).delete()
    else:
        for element in elements:
            LiveModel.objects.update_or_create(element=element, defaults={"version": number})
    # At once, and not by a job that could be cancelled or be kept waiting by a training.
    if number is None and Reading.objects.filter(element__in=elements, shown=True).update(shown=False):
        highlights_hidden.send(Project, project=project)
        mark_stale(project)
    start_highlighting(project)


def download(version: ModelVersion) -> FileResponse:
    _require_whole(version)
    return FileResponse(
        version.archive.open("rb"), as_attachment=True, filename=f"model-{version.number}.zip"
    )


def _require_whole(version: ModelVersion) -> None:
    """It reads the whole file, so call it outside any transaction."""
    if version.job.status != Status.DONE:
        raise Refusal(f"Model {version.number} has not finished training.")
    key, storage = version.archive.name, version.archive.storage
    if not (key and storage.exists(key)):
        raise missing_file(key)
    digest = hashlib.sha256()
    with storage.open(key) as stored:
        for chunk in stored.chunks():
            digest.update(chunk)
    if digest.hexdigest() != version.sha256:
        raise missing_file(key)


def missing_file(key: str) -> Refusal:
    return Refusal(f"The model's file, {key}, is missing or damaged. Restore it, or use another model.")
