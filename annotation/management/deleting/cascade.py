"""Deletes all that hangs on a project or an element, a bounded number of rows at a time.

It follows the models' foreign keys, so a new table needs no mention here. A row goes with any row that it
points at, unless that link is `SET_NULL`, and a stored file goes with the last row that names it.
"""

from collections.abc import Collection, Iterator
from graphlib import TopologicalSorter
from typing import Any

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import models
from django.db.models import Model, QuerySet

from reviewapp.jobs.models import Job
from reviewapp.jobs.pacing import ROWS_PER_TEXT, in_writes

GOES_TOO = (models.CASCADE, models.RESTRICT, models.PROTECT)
LONG = (models.TextField, models.JSONField, models.BinaryField)
IDS_PER_QUERY = 100_000


def tables_under(root: Model, but: Collection[type[Model]] = ()) -> list[QuerySet[Any]]:
    """The root's rows in each table, in an order that they can be deleted in."""
    lookups, found = {type(root): ""}, [type(root)]
    # By the shortest way, and by a link that may be empty only where there is no other.
    for may_be_empty in (False, True):
        for parent in found:
            for link in _links_to(parent):
                if link.model not in (*lookups, *but) and (may_be_empty or not link.null):
                    lookups[link.model] = f"{link.name}__{lookups[parent]}".removesuffix("__")
                    found.append(link.model)
    children = {one: [link.model for link in _links_to(one) if link.model is not one] for one in found}
    return [
        model._base_manager.filter(**{lookups[model]: root.pk}).order_by()
        for model in TopologicalSorter(children).static_order()
        if lookups.get(model)
    ]


def jobs_of(tables: Collection[QuerySet[Any]], among: Collection[int] | QuerySet[Any]) -> set[int]:
    """The jobs that any of these rows points at. Not every job is in its project's list."""
    return {
        job
        for rows in tables
        for link in rows.model._meta.concrete_fields
        if link.related_model is Job
        for job in rows.filter(**{f"{link.name}__in": among}).values_list(link.name, flat=True).distinct()
    }


def batches(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """Batches of the rows until none is left, so the caller must delete or change each."""
    model = rows.model
    size = ROWS_PER_TEXT if any(isinstance(field, LONG) for field in model._meta.concrete_fields) else 1
    while ids := list(rows.order_by().values_list("pk", flat=True)[:IDS_PER_QUERY]):
        for batch in in_writes(sorted(ids), lambda _: size):
            yield model._base_manager.filter(pk__in=batch).order_by()


def delete_files(rows: QuerySet[Any]) -> None:
    """Deletes the rows' stored files. Call it before the rows go, so that a crash leaves no orphan."""
    keys = {key for field in _file_fields(rows.model) for key in rows.values_list(field, flat=True) if key}
    # Two projects that trained the very same model share its file.
    for model in apps.get_models() if keys else ():
        others = model._base_manager.exclude(pk__in=rows.values("pk") if model is rows.model else [])
        for field in _file_fields(model):
            keys -= set(others.filter(**{f"{field}__in": keys}).values_list(field, flat=True))
    for key in keys:
        default_storage.delete(key)


def delete_rows(rows: QuerySet[Any]) -> int:
    """Deletes rows, in the caller's transaction. Returns how many went, with any just attached to them."""
    if _links_to(rows.model):
        list(rows.select_for_update(of=["self"]).values_list("pk"))
    return rows.only("pk").delete()[0]


def _links_to(model: type[Model]) -> list[Any]:
    return [
        relation.field
        for relation in model._meta.get_fields(include_hidden=True)
        if isinstance(relation, models.ManyToOneRel) and relation.on_delete in GOES_TOO
    ]


def _file_fields(model: type[Model]) -> list[str]:
    return [field.name for field in model._meta.concrete_fields if isinstance(field, models.FileField)]
