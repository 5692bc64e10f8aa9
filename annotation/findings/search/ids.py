"""Moves many ids between the database and numpy as one string, which is far quicker than a row for each."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Aggregate, QuerySet, TextField
from django.db.models.expressions import RawSQL
from numpy.typing import NDArray

Ids = NDArray[np.int64]


class Joined(Aggregate):
    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, *arguments: Any) -> Any:
        return self.as_sql(*arguments, template="ARRAY_TO_STRING(ARRAY_AGG(%(expressions)s), ',')")


def parsed(joined: str | None) -> Ids:
    return np.fromstring(joined or "", dtype=np.int64, sep=",")


def columns(rows: QuerySet[Any], *names: str) -> list[Ids]:
    """All in the same order of rows. None may be null."""
    joined = rows.aggregate(**{f"all_{name}": Joined(name) for name in names})
    return [parsed(joined[f"all_{name}"]) for name in names]


def among(ids: Iterable[int]) -> RawSQL:
    """For an `in` lookup, with no limit on their number."""
    joined = ",".join(map(str, ids))
    if connection.vendor == "sqlite":
        return RawSQL("SELECT value FROM json_each(%s)", [f"[{joined}]"])
    return RawSQL("SELECT unnest(%s::bigint[])", [f"{{{joined}}}"])


def distinct(ids: Ids) -> Ids:
    """Sorted. `np.unique` hashes, which is slower on ids that are nearly in order."""
    ids = np.sort(ids, kind="stable")
    return ids[np.diff(ids, prepend=ids[:1] - 1) != 0]


def shared(ids: Ids, others: Ids) -> Ids:
    """By a table with a byte for each id in their range. Left to choose, numpy sorts, which is far slower."""
    return ids[np.isin(ids, others, kind="table")]


def replaced(ids: Ids, old: Ids, new: Ids) -> Ids:
    """With each that is in `old` changed for its counterpart in `new`."""
    order, result, is_old = np.argsort(old), ids.copy(), np.isin(ids, old)
    result[is_old] = new[order[np.searchsorted(old, ids[is_old], sorter=order)]]
    return result
