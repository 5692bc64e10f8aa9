"""What people say on the Teach page, what it will ask next, and the sample that checks the models."""

from datetime import timedelta
from typing import Any, TypeVar

from django.db import models
from django.utils import timezone

from annotation.documents.corpus.models import Document, Sentence
from annotation.projects.models import Element
from reviewapp.accounts.models import User
from reviewapp.jobs.models import Job

HOLD_TIME = timedelta(minutes=10)


class Teaching(models.Model):
    """An element's latest job, which guesses or trains, and how things stood when it was started."""

    element = models.OneToOneField(Element, models.CASCADE, related_name="teaching")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    wording = models.TextField(default="")
    answers = models.PositiveIntegerField(default=0)


class Said(models.TextChoices):
    YES = "yes"
    NO = "no"
    MARKED = "marked", "Yes, and these are the words"
    WRONG_WORDS = "wrong", "Yes, but not these words"
    SKIPPED = "skipped"


class TeacherAnswer(models.Model):
    """What a reviewer said of one sentence. It is no vote, since a model chose the sentence."""

    element = models.ForeignKey(Element, models.CASCADE, related_name="teacher_answers")
    # An example that came with an imported element has a text in place of a sentence.
    sentence = models.ForeignKey(Sentence, models.CASCADE, null=True, related_name="+")
    text = models.TextField(default="")
    said = models.CharField(max_length=7, choices=Said)
    spans = models.JSONField(default=list, help_text="With offsets from the sentence's start.")
    teacher = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["id"]

    @property
    def sentence_text(self) -> str:
        return self.sentence.text if self.sentence else self.text


class Held(models.Model):
    """A row that one person at a time is asked about, so that two helpers don't do the same work."""

    # No foreign key: a hold must not keep an account from being erased.
    held_by = models.BigIntegerField(null=True)
    held_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


Holdable = TypeVar("Holdable", bound=Held)


def hold_next(rows: models.QuerySet[Holdable], user: User) -> Holdable | None:
    """The row that this person was last given, or else the first that nobody else has, or else the first."""
    now = timezone.now()
    free: Any = rows.exclude(held_at__gt=now - HOLD_TIME)
    if row := rows.filter(held_by=user.id).order_by("-held_at").first() or free.first() or rows.first():
        rows.model._default_manager.filter(pk=row.pk).update(held_by=user.id, held_at=now)
    return row


class Prompt(Held):
    """A sentence to ask a reviewer about, with the words that were guessed. They are asked in order of id."""

    element = models.ForeignKey(Element, models.CASCADE, related_name="prompts")
    sentence = models.ForeignKey(Sentence, models.CASCADE, related_name="+")
    spans = models.JSONField(default=list)
    is_about_words = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]


class CheckAbstract(Held):
    """One of an element's random sample of development abstracts. They are marked in order of id."""

    element = models.ForeignKey(Element, models.CASCADE, related_name="check_abstracts")
    document = models.ForeignKey(Document, models.CASCADE, related_name="+")
    spans = models.JSONField(default=list, help_text="All that it has, once someone has marked it.")
    marked_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    marked_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["element", "document"], name="sampled_once")]
