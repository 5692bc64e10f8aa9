"""What a restored project must hold to, beyond its columns' types and the database's constraints."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Length

from annotation.documents.corpus.models import Sentence
from annotation.management.archives import limits, zips
from annotation.management.archives.manifest import Damaged
from annotation.pico.review.models import STARTER, Decision, LiveModel, Prediction
from annotation.projects.models import Project

MODEL_FILE = re.compile(r"\w[\w.-]*\.(json|safetensors|txt|model|jinja)", re.ASCII)
# It names a backbone for the worker to fetch. Only the starter is stored that way.
DIFFERENCES = "differences.safetensors"


def check_project(project: Project) -> None:
    for fault, rows in _faults(project):
        if rows.exists():
            raise Damaged(fault)
    for version in project.model_versions.exclude(archive=""):
        if version.archive.storage.exists(version.archive.name):
            with version.archive.open("rb") as file:
                if not _is_plain_model(file):
                    raise Damaged(f"the file of model {version.number} is not as Picolight writes it")


def _faults(project: Project) -> Iterator[tuple[str, QuerySet[Any]]]:
    # Such a record would be listed nowhere.
    yield "a record is merged into a copy", project.documents.copies().filter(copies__isnull=False)
    for model, via in ((Sentence, "document"), (Decision, "document"), (Prediction, "reading__document")):
        beyond = model._base_manager.filter(**{f"{via}__project": project}, end__gt=Length(f"{via}__text"))
        yield f"a {model._meta.verbose_name} ends beyond its text", beyond
    made = project.model_versions.filter(number=OuterRef("version"))
    live = LiveModel.objects.filter(element__project=project, version__gt=STARTER)
    yield "a live model is missing", live.filter(~Exists(made))


def _is_plain_model(file: IO[bytes]) -> bool:
    """A worker will unpack it and hand it to transformers."""
    try:
        with zips.open_zip(file) as model:
            names = model.namelist()
            if DIFFERENCES in names or not all(map(MODEL_FILE.fullmatch, names)):
                return False
            with model.open("config.json") as config:
                return not _names_code(json.loads(config.read(limits.MAX_INDEX_BYTES)))
    except (*zips.FAULTS, KeyError, RecursionError):
        return False


def _names_code(settings: object) -> bool:
    """transformers takes an implementation such as "owner/kernel" for code to fetch from the hub."""
    return isinstance(settings, dict) and any(
        ("_implementation" in key and "/" in str(value)) or _names_code(value)
        for key, value in settings.items()
    )
