"""What the apps attach to a document, and what becomes of it when records are merged, split or removed.

Each app declares this once, as `ATTACHMENTS` in its own `attachments.py`. Work stays on the document where
it was done, and is read across the group, so splitting a group gives each part its own work back.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from importlib import import_module
from typing import Any

from django.apps import apps
from django.db.models import Model, QuerySet
from django.utils.module_loading import module_has_submodule

from annotation.documents.corpus.models import Document, Import, ImportNote, Sentence
from annotation.projects.models import Project


class Claim(IntEnum):
    """What keeps a document its group's primary, from the strongest to the weakest."""

    BLIND_WORK = 1
    COMPLETION = 2
    SPANS = 3
    VOTES = 4
    OTHER = 5


@dataclass(frozen=True)
class Work:
    """Rows that people made, and that still count."""

    rows: QuerySet[Any]
    # Why they keep their document's import from being undone. Empty for rows that came with that file.
    obstacle: str
    # The lookup from a row to its document.
    via: str = "document"
    claim: Claim | None = Claim.OTHER
    # Two records that both have some are merged only by a person.
    needs_a_person: bool = False

    def on(self, documents: Any) -> QuerySet[Any]:
        return self.rows.filter(**{f"{self.via}__in": documents})


@dataclass(frozen=True)
class Regrouping:
    """The outcome of a merge, an unmerge or the removal of copies. `merged_into` is stored by then."""

    project: Project
    # Each record that may have changed: its documents, by its primary.
    groups: Mapping[int, Collection[int]]
    # Documents that were listed and are now copies, and the reverse.
    hidden: Collection[int]
    returned: Collection[int]

    @property
    def documents(self) -> list[int]:
        return [document for group in self.groups.values() for document in group]


@dataclass(frozen=True)
class Attachments:
    work: Sequence[Work] = ()
    # Tables that hold no work of their own: they are made again, or mean nothing without their document.
    derived: Sequence[type[Model]] = ()
    # Why the records with these documents cannot be merged, if there is a reason.
    objection: Callable[[Collection[int], Collection[int]], str] = lambda one, other: ""
    # Brings the app's derived rows into step. Doing it twice must change nothing more.
    regroup: Callable[[Regrouping], None] = lambda change: None
    # Why an import cannot be undone, apart from the work on its documents.
    obstacle: Callable[[Import], str] = lambda source: ""
    # Runs just before some of an undone import's documents are deleted, with all that hangs on them.
    remove: Callable[[Import, QuerySet[Document]], None] = lambda source, documents: None


ATTACHMENTS = Attachments(derived=[Document, Sentence, ImportNote])


@cache
def declared() -> list[Attachments]:
    """In the order of `INSTALLED_APPS`, which is also the order of their locks."""
    return [
        import_module(f"{app.name}.attachments").ATTACHMENTS
        for app in apps.get_app_configs()
        if app.module and module_has_submodule(app.module, "attachments")
    ]


@cache
def kinds_of_work() -> list[Work]:
    return [work for attachments in declared() for work in attachments.work]
