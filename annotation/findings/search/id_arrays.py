"""Sets of ids as numpy arrays, in which search combines and counts its matches.

They pass to and from the database as one string, which is far quicker than a row for each.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Aggregate, QuerySet, TextField
from django.db.models.expressions import RawSQL
from numpy.typing import NDArray

Ids = NDArray[np.int64]


class CommaJoined(Aggregate):
    """A column's values as one string, for `parse_ids`."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, *arguments: Any) -> Any:
        return self.as_sql(*arguments, template="ARRAY_TO_STRING(ARRAY_AGG(%(expressions)s), ',')")


def parse_ids(joined: str | None) -> Ids:
    return np.fromstring(joined or "", dtype=np.int64, sep=",")


def id_columns(rows: QuerySet[Any], *names: str) -> list[Ids]:
    """An array for each of these columns, all in the same order of rows. No value may be null."""
    joined = rows.aggregate(**{f"all_{name}": CommaJoined(name) for name in names})
    return [parse_ids(joined[f"all_{name}"]) for name in names]


def among(ids: Iterable[int]) -> RawSQL:
    """The value for an `in` lookup, with no limit on the number of ids."""
    joined = ",".join(map(str, ids))
    if connection.vendor == "sqlite":
        return RawSQL("SELECT value FROM json_each(%s)", [f"[{joined}]"])
    return RawSQL("SELECT unnest(%s::bigint[])", [f"{{{joined}}}"])


def distinct(ids: Ids) -> Ids:
    """Each id once, sorted. `np.unique` hashes, which is slower on ids that are nearly in order."""
    ids = np.sort(ids, kind="stable")
    return ids[np.diff(ids, prepend=ids[:1] - 1) != 0]


def intersect(ids: Ids, others: Ids) -> Ids:
    """The ids that are also in `others`, with their order and repeats.

    It uses a table with a byte for each id in their range. Left to choose, numpy sorts, which is far slower.
    """
    return ids[np.isin(ids, others, kind="table")]


def replaced(ids: Ids, old: Ids, new: Ids) -> Ids:
    """The ids, with each that is in `old` changed for its counterpart in `new`."""
    order, result, is_old = np.argsort(old), ids.copy(), np.isin(ids, old)
    result[is_old] = new[order[np.searchsorted(old, ids[is_old], sorter=order)]]
    return result
