"""Checks a value from an archive against its column. Lengths and constraints are left to the database."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import DecimalValidator
from django.db import DataError, IntegrityError, models

from annotation.management.archives.manifest import Damaged

Parser = Callable[[Any], Any]

# JSON and the databases hold these as they are.
PLAIN: dict[type[models.Field], tuple[type, ...]] = {
    models.BooleanField: (bool,),
    models.IntegerField: (int,),
    models.FloatField: (float, int),
    models.CharField: (str,),
    models.TextField: (str,),
}


def is_plain(field: models.Field) -> bool:
    return isinstance(field, (*PLAIN, models.ForeignKey, models.FileField))


BAD_VALUE = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, ValidationError)


@contextmanager
def checking(table: str) -> Iterator[None]:
    try:
        yield
    except (*BAD_VALUE, IntegrityError, DataError) as error:
        cause = str(error).partition("\n")[0]
        raise Damaged(f"the rows of {table} cannot be stored ({cause:.200})") from error


def parser_for(field: models.Field) -> Parser:
    """For a column that is neither a link nor a file, and a value that is not null."""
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
        return _one_of({choice for choice, _ in field.flatchoices} | _blank(field))
    for kind, types in PLAIN.items():
        if isinstance(field, kind):
            return _of_type(*types)
    return lambda value: field.to_python(parse_text(value))


def parse_moment(value: str) -> datetime:
    moment = datetime.fromisoformat(value)
    if moment.tzinfo is None:
        raise ValueError("it has no time zone")
    return moment.astimezone(UTC)


def _of_type(*types: type) -> Parser:
    def parse(value: Any) -> Any:
        if type(value) not in types:
            raise ValueError("it is of the wrong type")
        return value

    return parse


parse_text = _of_type(str)


def _finite(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("it is not finite")
    return float(value)


def _blank(field: models.Field) -> set[str]:
    return {""} if field.blank or field.default == "" else set()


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
