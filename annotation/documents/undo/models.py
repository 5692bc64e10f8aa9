"""Undo for decisions: work is only ever added or withdrawn, and each row names the action that did so.

What a record shows follows from the rows in force. So undoing an action needs no memory of the earlier
state: it withdraws the rows that the action added, and brings back those that it withdrew.
"""

from collections.abc import Collection
from typing import Any, ClassVar, Self, TypeVar

from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation.documents.corpus.models import Document
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal

Row = TypeVar("Row", bound="Undoable")


class ActionQuerySet(models.QuerySet["Action"]):
    def of(self, person: User, places: Collection[str], document: Document | None = None) -> Self:
        """A person's actions in some places, oldest first. With a document, only those on its record."""
        own = self.filter(person=person, place__in=places)
        return own.filter(document__in=document.group) if document else own

    def to_undo(self, action_id: int | None, noun: str) -> "Action | None":
        """The action named, or else the last. None if the named one is undone already, as after a retry."""
        if action_id:
            return self.filter(id=action_id).first()
        if not (last := self.last()):
            raise Refusal(f"You have nothing to undo on this {noun}.")
        return last


class Action(models.Model):
    """One thing that a person did to a record, and can still undo."""

    person = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    place = models.CharField(
        max_length=40, help_text="Each has its own last action, such as one review's queue."
    )
    document = models.ForeignKey(Document, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ActionQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["person", "place", "id"])]

    def undo(self) -> None:
        """Withdraws the rows that it added, and brings back those that it withdrew.

        Call it under the lock of those rows, once you know that nobody has built on them.
        """
        for model in Undoable.__subclasses__():
            model.ever.filter(withdrawn_by=self).update(withdrawn_at=None, withdrawn_by=None)
            model.ever.filter(action=self).update(
                withdrawn_at=Coalesce("withdrawn_at", timezone.now()), withdrawn_by=None
            )
        self.delete()


class UndoableQuerySet(models.QuerySet[Row]):
    def withdraw(self, action: Action) -> None:
        self.update(withdrawn_at=timezone.now(), withdrawn_by=action)

    def since(self, action: Action) -> Self:
        """The rows that came after an action. Imports and settled reviews add rows that belong to none."""
        return self.filter(Q(action__gt=action.id) | Q(action=None, created_at__gt=action.created_at))


class InForce(models.Manager[Row]):
    """The default manager of an `Undoable`, which hides the withdrawn rows."""

    def get_queryset(self) -> UndoableQuerySet[Row]:
        return UndoableQuerySet(self.model, using=self._db).filter(withdrawn_at=None)

    def filter(self, *conditions: Any, **lookups: Any) -> UndoableQuerySet[Row]:
        return self.get_queryset().filter(*conditions, **lookups)


class Undoable(models.Model):
    """A row that an action adds, and that another may withdraw."""

    action = models.ForeignKey(Action, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.ForeignKey(Action, models.SET_NULL, null=True, related_name="+")

    objects: ClassVar[InForce[Self]] = InForce()
    # With the withdrawn ones.
    ever: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
