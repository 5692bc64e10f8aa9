"""Model folders in Django's storage, addressed by key and hash, so that workers need share no disk."""

import hashlib
import shutil
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from django.core.files import File
from django.core.files.storage import default_storage

from annotation.pico.review.models import STARTER
from annotation.pico.training.services import missing_file
from annotation.projects.models import Project
from inference.encoders.encoder import ElementModel
from inference.errors import ModelError
from inference.spans import model_folder
from inference.spans.starter import starter_folder
from inference.spans.training import Trained
from reviewapp.errors import Refusal

MODELS_KEPT_LOADED = 3


def store(trained: Trained) -> tuple[str, str]:
    """The stored archive's key and hash."""
    with TemporaryDirectory() as scratch:
        folder, packed = Path(scratch, "model"), Path(scratch, "model.zip")
        model_folder.save(trained.model, folder, trained.facts)
        with ZipFile(packed, "w") as archive:
            for path in sorted(folder.iterdir()):
                archive.write(path, path.name)
        sha256 = _sha256(packed)
        with packed.open("rb") as file:
            return default_storage.save(f"models/{sha256}.zip", File(file)), sha256


def load_version(project: Project, number: int) -> ElementModel:
    """Models stay loaded between tasks."""
    if number != STARTER:
        version = project.model_versions.get(number=number)
        return load(version.archive.name, version.sha256)
    if not (folder := starter_folder()):
        raise Refusal("PICOLIGHT_STARTER has switched the starter model off.")
    try:
        return _load_starter(folder)
    except ModelError as error:
        raise Refusal(f"The starter model did not load. {error}") from error


_load_starter = lru_cache(1)(model_folder.load)


@lru_cache(MODELS_KEPT_LOADED)
def load(key: str, sha256: str) -> ElementModel:
    # Windows will not delete weights that are still mapped into memory.
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, packed = Path(scratch, "model"), Path(scratch, "model.zip")
        if default_storage.exists(key):
            with default_storage.open(key) as stored, packed.open("wb") as copy:
                shutil.copyfileobj(stored, copy)
        if not packed.exists() or _sha256(packed) != sha256:
            raise missing_file(key)
        shutil.unpack_archive(packed, folder)
        try:
            return model_folder.load(folder)
        except ModelError as error:
            cause = str(error).removeprefix(f"{folder}: ")
            raise Refusal(f"The model's file, {key}, did not load: {cause}") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
