"""A project's finished model versions: what each knows, and storing, loading and downloading its files.

A version's folder is a zip in Django's storage, addressed by key and hash, so job workers need share no disk.
The starter is version 0. It has no row, and its folder comes with Picolight.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import ZipFile

from django.core.files import File
from django.core.files.storage import default_storage
from django.http import FileResponse

from annotation.formats.limits import MAX_ELEMENTS
from annotation.pico.review.models import STARTER
from annotation.pico.training.models import ModelVersion
from annotation.projects.models import Element, Project
from inference.errors import ModelError
from inference.spans import model_folder
from inference.spans.base import Facts, SpanModel
from inference.spans.model_folder import starter_card, starter_folder
from inference.spans.registry import TAUGHT
from inference.spans.training import Trained
from reviewapp.errors import Refusal
from reviewapp.jobs.models import Status

MODELS_KEPT_LOADED = 3
STARTER_IS_OFF = "PICOLIGHT_STARTER has switched the starter model off."


@contextmanager
def model_errors_as_refusals() -> Iterator[None]:
    """Shows the errors of `inference` on a page or a failed job, as they are worded. Also a decorator."""
    try:
        yield
    except ModelError as error:
        raise Refusal(str(error)) from error


def card_of(project: Project, number: int) -> Facts:
    """A finished version's elements and facts, as its folder has them."""
    if number == STARTER:
        return starter_card()
    version = project.model_versions.get(number=number)
    return {"elements": list(version.elements.values_list("key", flat=True)), **version.facts}


def known_elements(project: Project) -> dict[int, list[Element]]:
    """The elements of each version that could be live: the newest first, and the starter last."""
    finished = project.model_versions.filter(job__status=Status.DONE).prefetch_related("elements")
    known = {version.number: list(version.elements.all()) for version in finished}
    if card := starter_card():
        known[STARTER] = list(project.elements.filter(key__in=card["elements"]))
    return known


def require_usable(project: Project, number: int) -> None:
    """Refuses a missing, unfinished or damaged version. It is slow, so keep it out of transactions."""
    if number != STARTER:
        if not (version := project.model_versions.filter(number=number).first()):
            raise Refusal(f"This project has no model {number}.")
        open_finished(version).close()
    elif not starter_card():
        raise Refusal(STARTER_IS_OFF)
    elif not model_folder.starter_has_weights():
        raise Refusal("The starter model's files are missing. Check PICOLIGHT_STARTER, or install again.")


def download(version: ModelVersion) -> FileResponse:
    return FileResponse(open_finished(version), as_attachment=True, filename=f"model-{version.number}.zip")


def store(trained: Trained) -> tuple[str, str]:
    """Stores a model's folder as a zip, and returns its key and hash."""
    with TemporaryDirectory() as scratch:
        folder, packed = Path(scratch, "model"), Path(scratch, "model.zip")
        model_folder.save(trained.model, folder, trained.facts)
        with ZipFile(packed, "w") as archive:
            for path in sorted(folder.iterdir()):
                archive.write(path, path.name)
        with packed.open("rb") as file:
            return store_zip(file)


def store_zip(file: IO[bytes]) -> tuple[str, str]:
    file.seek(0)
    sha256 = _sha256(file)
    return default_storage.save(f"models/{sha256}.zip", File(file)), sha256


def load_version(project: Project, number: int) -> SpanModel:
    """A version's model, which stays loaded between jobs. It may import torch, so only a job calls it."""
    if number != STARTER:
        version = project.model_versions.get(number=number)
        return (_load_taught if version.method == TAUGHT else load_stored)(
            version.archive.name, version.sha256
        )
    if not (folder := starter_folder()):
        raise Refusal(STARTER_IS_OFF)
    try:
        return _load_starter(folder)
    except ModelError as error:
        raise Refusal(f"The starter model did not load. {error}") from error


@lru_cache(MODELS_KEPT_LOADED)
def load_stored(key: str, sha256: str) -> SpanModel:
    # Windows will not delete weights that are still mapped into memory.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with _open_checked(key, sha256) as stored, ZipFile(stored) as archive:
            archive.extractall(folder)
        try:
            return model_folder.load(Path(folder))
        except ModelError as error:
            cause = str(error).removeprefix(f"{folder}: ")
            raise Refusal(f"The model's file, {key}, did not load: {cause}") from error


# They share their encoder, so every element's can stay loaded.
_load_taught = lru_cache(MAX_ELEMENTS + MODELS_KEPT_LOADED)(load_stored.__wrapped__)
_load_starter = lru_cache(1)(model_folder.load)


def open_finished(version: ModelVersion) -> File:
    """A finished version's zip, which has been checked against its hash."""
    if version.job.status != Status.DONE:
        raise Refusal(f"Model {version.number} has not finished training.")
    return _open_checked(version.archive.name, version.sha256)


def _open_checked(key: str | None, sha256: str) -> File:
    """Opens a stored zip, once it has read all of it and found the right hash."""
    if key and default_storage.exists(key):
        if _sha256(stored := default_storage.open(key)) == sha256:
            return stored
        stored.close()
    raise Refusal(f"The model's file, {key}, is missing or damaged. Restore it, or use another model.")


def _sha256(file: Any) -> str:
    """An open file's hash. The file is then at its start again."""
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    return digest
