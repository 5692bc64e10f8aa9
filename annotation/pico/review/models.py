"""Models' suggestions and people's decisions. Both point at offsets in a document's text."""

from django.db import models

from annotation.documents.corpus.models import Document
from annotation.documents.undo.models import Undoable
from annotation.projects.models import Element, Project
from reviewapp.accounts.models import User

# The starter model's version number. A project's own count from 1.
STARTER = 0


class LiveModel(models.Model):
    """The version whose spans reviewers see for an element. Without one they see the starter's, if any."""

    element = models.OneToOneField(Element, models.CASCADE, related_name="live_model")
    version = models.PositiveIntegerField(null=True, help_text="None is no model, not even the starter.")


class Reading(models.Model):
    """One model version has read one document for one element, whether or not it found spans."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="readings", db_index=False)
    element = models.ForeignKey(Element, models.CASCADE, related_name="+")
    version = models.PositiveIntegerField()
    max_words = models.PositiveSmallIntegerField()
    max_spans = models.PositiveSmallIntegerField()
    sensitive = models.BooleanField()
    shown = models.BooleanField(default=True)
    doubt = models.FloatField(null=True, help_text="From 0, sure of every sentence, to 1.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["document", "element", "version", "max_words", "max_spans", "sensitive"],
                name="read_once",
            ),
            models.UniqueConstraint(
                fields=["document", "element"], condition=models.Q(shown=True), name="one_reading_shown"
            ),
        ]


class Prediction(models.Model):
    """A span that a model suggests."""

    reading = models.ForeignKey(Reading, models.CASCADE, related_name="predictions")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    score = models.FloatField()


class Outline(models.Model):
    """What each sentence of an abstract is about, for the margin."""

    document = models.OneToOneField(Document, models.CASCADE, related_name="outline")
    piboso = models.JSONField(help_text="For each sentence, each PIBOSO label's probability, by the starter.")


class HighlightRequest(models.Model):
    """A reviewer has opened this document, so it is highlighted before the others."""

    document = models.OneToOneField(Document, models.CASCADE, related_name="highlight_request")
    opened_at = models.DateTimeField(auto_now=True)


class SpanChange(models.Model):
    """A document's spans may have changed. It is deleted once its mentions of concepts have caught up."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    document = models.ForeignKey(Document, models.CASCADE, related_name="+")


class SpanVerdict(models.TextChoices):
    """A span's status. As a decision, `SUGGESTED` takes an earlier one back."""

    SUGGESTED = "suggested"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class DualReview(models.Model):
    """Two people mark one record apart. What they settle on becomes the project's shared decisions."""

    # Any document of the record. Once both have finished, it is the one that they read.
    document = models.ForeignKey(
        Document, models.CASCADE, related_name="dual_reviews", related_query_name="dual_review"
    )
    settled_at = models.DateTimeField(null=True)
    tallies = models.JSONField(
        null=True, help_text="Once both have finished: by element's key, how often they agree and differ."
    )


class Assignment(models.Model):
    """One reviewer's side of a dual review."""

    review = models.ForeignKey(DualReview, models.CASCADE, related_name="assignments", db_index=False)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    finished_at = models.DateTimeField(null=True, help_text="It follows from the side's remarks.")
    handed_over = models.BooleanField(default=False, help_text="Someone else took its place.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["review", "reviewer"], name="assigned_once")]


class Decision(Undoable):
    """A reviewer's verdict on one span.

    It points at the text, so it outlives every model. It is never edited: a span's latest one counts.
    """

    document = models.ForeignKey(Document, models.CASCADE, related_name="decisions")
    element = models.ForeignKey(Element, models.RESTRICT, related_name="+")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    verdict = models.CharField(max_length=10, choices=SpanVerdict)
    # Set on one person's blind decisions. Only those without it are the project's.
    assignment = models.ForeignKey(
        Assignment, models.RESTRICT, null=True, related_name="decisions", db_index=False
    )
    # Where a span was resized or given another element: the decision that withdrew its old place.
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["id"]
        indexes = [
            # Partial, or SQLite would look for a page's decisions among all that have no assignment.
            models.Index(
                fields=["assignment"], condition=models.Q(assignment__isnull=False), name="blind_decisions"
            ),
            # Or finding each span's latest decision would read all of its document's for each.
            models.Index(fields=["document", "start", "end"], name="decisions_by_place"),
        ]
        constraints = [
            models.CheckConstraint(condition=models.Q(start__lt=models.F("end")), name="decision_has_text")
        ]


class Completion(Undoable):
    """A reviewer has confirmed that the accepted spans are all that a document has for an element."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="completions")
    element = models.ForeignKey(Element, models.RESTRICT, related_name="+")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["document", "element"], condition=models.Q(withdrawn_at=None), name="complete_once"
            )
        ]


class Remark(Undoable):
    """A note, or a step in a document's history that is not about one span."""

    class Kind(models.TextChoices):
        NOTE = "note", "wrote a note"
        COMPLETED = "completed", "marked it complete"
        REOPENED = "reopened", "reopened it"
        ADJUDICATED = "adjudicated", "settled the differences"

    document = models.ForeignKey(Document, models.CASCADE, related_name="remarks")
    assignment = models.ForeignKey(Assignment, models.RESTRICT, null=True, related_name="remarks")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=12, choices=Kind)
    text = models.TextField(default="")

    class Meta:
        ordering = ["id"]
