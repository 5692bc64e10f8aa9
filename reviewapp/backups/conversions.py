"""Turns a column's values into JSON that is the same from either database, and back."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import connection, models

Convert = Callable[[Any], Any]

# PostgreSQL stores neither a NUL nor half of a surrogate pair. One character for one keeps every offset.
UNSTORABLE, REPLACEMENT = re.compile(r"[\x00\ud800-\udfff]"), "\ufffd"


def converted(rows: Iterable[Sequence[Any]], converters: Sequence[Convert | None]) -> Iterator[list[Any]]:
    """The rows with each column's converter applied, where it has one. Nulls stay."""
    needed = [(place, convert) for place, convert in enumerate(converters) if convert]
    for given in rows:
        row = list(given)
        for place, convert in needed:
            if row[place] is not None:
                row[place] = convert(row[place])
        yield row


def to_backup(field: models.Field) -> Convert | None:
    """The converter from what the database's driver returns. None where that will do as it is."""
    match _kind_of(field):
        case models.DateTimeField():
            # SQLite's have no zone, and are in UTC.
            return lambda moment: (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
        case models.DateField() | models.TimeField() | models.DecimalField():
            return str
        case models.DurationField() if connection.features.has_native_duration_field:
            return lambda duration: duration // timedelta(microseconds=1)
        case models.UUIDField():
            return lambda value: str(UUID(str(value)))
        case models.BinaryField():
            return lambda value: b64encode(value).decode()
    return None


def to_database(field: models.Field) -> Convert | None:
    """The converter to what SQLite stores, or to what PostgreSQL's COPY reads once it is made text."""
    is_sqlite = connection.vendor == "sqlite"
    match _kind_of(field):
        case models.DateTimeField() if is_sqlite:
            return lambda text: str(datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None))
        case models.DateField() if is_sqlite:
            return lambda text: str(date.fromisoformat(text))
        case models.DurationField() if not is_sqlite:
            return "{} microseconds".format
        case models.UUIDField():
            return lambda text: UUID(text).hex
        case models.BinaryField():
            return b64decode if is_sqlite else lambda text: rf"\x{b64decode(text).hex()}"
        case models.JSONField() if is_sqlite:
            # SQLite compares JSON as text, so it must be spelt as Django spells it.
            return lambda text: json.dumps(json.loads(text))
    return None


def nearest_in_postgresql(field: models.Field) -> Convert | None:
    """The converter that makes a value fit PostgreSQL. SQLite enforces no size, and takes any character."""
    if field.primary_key or field.is_relation:
        return None
    match field:
        case models.JSONField():
            return _storable_json
        case models.CharField() | models.FileField():
            return lambda text: _storable(text)[: field.max_length]
        case models.TextField():
            return _storable
        case models.IntegerField():
            return _between(*connection.ops.integer_field_range(field.get_internal_type()))
        case models.DecimalField():
            most = Decimal("9" * field.max_digits).scaleb(-field.decimal_places)
            return lambda text: text if abs(Decimal(text)) <= most else str(most.copy_sign(Decimal(text)))
    return None


def _kind_of(field: models.Field) -> models.Field:
    """The field that gives a column its type. A foreign key has that of the column that it points at."""
    return _kind_of(field.target_field) if isinstance(field, models.ForeignKey) else field


def _between(least: int, most: int) -> Convert:
    return lambda number: number if least <= number <= most else min(max(number, least), most)


def _storable(text: str) -> str:
    return text.replace("\x00", REPLACEMENT)


def _storable_json(text: str) -> str:
    if r"\u0000" not in text and r"\ud" not in text:
        return text
    value = json.loads(text)
    mended = _mended(value)
    return text if mended == value else json.dumps(mended)


def _mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {_mended(key): _mended(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(_mended, value))
    return UNSTORABLE.sub(REPLACEMENT, value) if isinstance(value, str) else value
