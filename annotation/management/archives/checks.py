"""Checks what comes out of an archive: each value against its column, and then the project as a whole.

Lengths and constraints are left to the database.
"""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.core.validators import DecimalValidator
from django.db import DataError, IntegrityError, models
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Length

from annotation.documents.corpus.models import Sentence
from annotation.management.archives.archive_zip import MAX_INDEX_BYTES, open_within_limits
from annotation.pico.review.models import STARTER, Decision, LiveModel, Prediction
from annotation.projects.models import Project
from inference.encoders.presets import SMALL_BACKBONE
from inference.spans.model_folder import CARD, DIFFERENCES, starter_card
from reviewapp.checked_zips import ARCHIVE, ZIP_FAULTS

Parser = Callable[[Any], Any]

# JSON and the databases hold these as they are, in these Python types.
PLAIN: dict[type[models.Field], type] = {
    models.BooleanField: bool,
    models.IntegerField: int,
    models.FloatField: float,
    models.CharField: str,
    models.TextField: str,
}
BAD_VALUE = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, ValidationError)
MODEL_FILE = re.compile(r"\w[\w.-]*\.(json|safetensors|txt|model|jinja)", re.ASCII)


def is_plain(field: models.Field) -> bool:
    """Whether the database takes this column's values as they are."""
    return isinstance(field, (*PLAIN, models.ForeignKey, models.FileField))


@contextmanager
def checking(table: str) -> Iterator[None]:
    """Reports a wrong value, or a row that the database refuses, as damage to that table."""
    try:
        yield
    except (*BAD_VALUE, IntegrityError, DataError) as error:
        cause = str(error).partition("\n")[0]
        raise ARCHIVE.damaged(f"the rows of {table} cannot be stored ({cause:.200})") from error


def parser_for(field: models.Field) -> Parser:
    """A function that checks and converts a column's values. It is not for links, files or nulls."""
    parse = _typed(field)
    if not (validators := field.deconstruct()[3].get("validators")):
        return parse

    def parse_and_validate(value: Any) -> Any:
        value = parse(value)
        for validate in validators:
            validate(value)
        return value

    return parse_and_validate


def _typed(field: models.Field) -> Parser:
    if isinstance(field, models.FloatField):
        return _finite
    if isinstance(field, models.JSONField):
        return _of_type(type(field.get_default())) if field.default in (dict, list) else lambda value: value
    if isinstance(field, models.DateTimeField):
        return parse_moment
    if isinstance(field, models.DecimalField):
        return _amount(field)
    if field.choices:
        blank = {""} if field.blank or field.default == "" else set()
        return _one_of({choice for choice, _ in field.flatchoices} | blank)
    for kind, python_type in PLAIN.items():
        if isinstance(field, kind):
            return _of_type(python_type)
    return lambda value: field.to_python(parse_text(value))


def parse_moment(value: str) -> datetime:
    moment = datetime.fromisoformat(value)
    if moment.tzinfo is None:
        raise ValueError("it has no time zone")
    return moment.astimezone(UTC)


def _of_type(wanted: type) -> Parser:
    def parse(value: Any) -> Any:
        if type(value) is not wanted:
            raise ValueError("it is of the wrong type")
        return value

    return parse


parse_text = _of_type(str)


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("it is not finite")
    return float(value)


def _one_of(choices: set[Any]) -> Parser:
    def parse(value: Any) -> Any:
        if value not in choices:
            raise ValueError("it is none of the choices")
        return value

    return parse


def _amount(field: models.DecimalField) -> Parser:
    # SQLite would store any, and Django then fail to read it.
    check = DecimalValidator(field.max_digits, field.decimal_places)

    def parse(value: Any) -> Decimal:
        check(amount := Decimal(parse_text(value)))
        return amount

    return parse


def check_project(project: Project) -> None:
    """Refuses a restored project whose rows disagree with each other, or that has an unsafe model."""
    for fault, rows in _faults(project):
        if rows.exists():
            raise ARCHIVE.damaged(fault)
    for version in project.model_versions.exclude(archive=""):
        if version.archive.storage.exists(version.archive.name):
            with version.archive.open("rb") as file:
                if not is_plain_model(file):
                    raise ARCHIVE.damaged(f"the file of model {version.number} is not as Picolight writes it")


def _faults(project: Project) -> Iterator[tuple[str, QuerySet[Any]]]:
    # Such a record would be listed nowhere.
    yield "a record is merged into a copy", project.documents.copies().filter(copies__isnull=False)
    for model, via in ((Sentence, "document"), (Decision, "document"), (Prediction, "reading__document")):
        beyond = model._base_manager.filter(**{f"{via}__project": project}, end__gt=Length(f"{via}__text"))
        yield f"a {model._meta.verbose_name} ends beyond its text", beyond
    made = project.model_versions.filter(number=OuterRef("version"))
    live = LiveModel.objects.filter(element__project=project, version__gt=STARTER)
    yield "a live model is missing", live.filter(~Exists(made))


def is_plain_model(file: IO[bytes]) -> bool:
    """Whether a model holds only settings and weights. A job worker will hand it to transformers."""
    try:
        with open_within_limits(file) as model:
            names = model.namelist()
            if not all(map(MODEL_FILE.fullmatch, names)):
                return False
            if DIFFERENCES in names:
                # A job worker will fetch the backbone that it names, so it must be one that is used anyway.
                with model.open(CARD) as card:
                    backbone = json.loads(card.read(MAX_INDEX_BYTES))["backbone"]
                return backbone in (SMALL_BACKBONE, starter_card().get("backbone", SMALL_BACKBONE))
            with model.open("config.json") as config:
                return not _names_code(json.loads(config.read(MAX_INDEX_BYTES)))
    except (*ZIP_FAULTS, KeyError, TypeError, RecursionError):
        return False


def _names_code(settings: object) -> bool:
    """Whether settings name code for transformers to fetch, as an implementation "owner/kernel" does."""
    return isinstance(settings, dict) and any(
        ("_implementation" in key and "/" in str(value)) or _names_code(value)
        for key, value in settings.items()
    )
