"""Plain SQL for what every vote runs: the ORM takes longer to write such a statement than it takes to run.

A statement must suit both SQLite and PostgreSQL. It names its values, as in `voter_id = %(voter)s`, and a
list of ids stands for its bracketed items, as in `id IN %(ids)s`. A plus, as in `+campaign_id = 7`, keeps the
database off that column's indexes: it takes a campaign that is newer than its statistics to be tiny.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model

Row = TypeVar("Row", bound=Model)


def run(statement: str, **values: object) -> None:
    with connection.cursor() as cursor:
        cursor.execute(*_bound(statement, values))


def rows(statement: str, **values: object) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(*_bound(statement, values))
        return cursor.fetchall()


def instances(model: type[Row], clauses: str, **values: object) -> list[Row]:
    """`clauses` are all that follow `SELECT … FROM` the model's table."""
    return [one for (one,) in joined([model], f"FROM {model._meta.db_table} {clauses}", **values)]


def joined(models: Sequence[type[Model]], clauses: str, **values: object) -> list[list[Any]]:
    """For each row, an instance of each model. `clauses` begin at FROM, and give no table another name."""
    readers = [_reader(model) for model in models]
    found = rows(f"SELECT {', '.join(reader.names for reader in readers)} {clauses}", **values)
    return [[reader.read(row) for reader in readers] for row in map(iter, found)]


def moment(stored: datetime) -> datetime:
    """SQLite gives times without their zone."""
    return stored if stored.tzinfo else stored.replace(tzinfo=UTC)


def locking(clause: str) -> str:
    """SQLite has no row locks, and needs none."""
    return clause if connection.features.has_select_for_update else ""


class Reader:
    """Makes a model's instances, with the conversions that the ORM would look up for each query."""

    def __init__(self, model: type[Model]) -> None:
        table = model._meta.db_table
        self.model, self.columns = model, [field.get_col(table) for field in model._meta.concrete_fields]
        self.names = ", ".join(f'{table}."{column.target.column}"' for column in self.columns)
        self.conversions = [
            (place, convert)
            for place, column in enumerate(self.columns)
            for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
        ]

    def read(self, row: Iterator[Any]) -> Model:
        values = list(islice(row, len(self.columns)))
        for place, convert in self.conversions:
            values[place] = convert(values[place], self.columns[place], connection)
        return self.model.from_db(DEFAULT_DB_ALIAS, [], values)


_reader = cache(Reader)


def _bound(statement: str, values: dict[str, object]) -> tuple[str, dict[str, Any]]:
    bound: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, list):
            # SQL has no empty list, and no row has the id 0.
            items = {f"{name}_{place}": item for place, item in enumerate(value or [0])}
            statement = statement.replace(f"%({name})s", f"({', '.join(f'%({key})s' for key in items)})")
            bound |= items
        elif isinstance(value, datetime):
            bound[name] = connection.ops.adapt_datetimefield_value(value)
        else:
            bound[name] = value
    return statement, bound
