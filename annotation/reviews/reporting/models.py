"""Uploaded files of decisions, and what became of each of their rows."""

from django.db import models

from annotation.documents.corpus.models import Document, upload_key
from annotation.reviews.screening.models import Review, Stage
from reviewapp.accounts.models import User
from reviewapp.jobs.models import Job


class RowOutcome(models.TextChoices):
    APPLIED = "applied"
    UNCHANGED = "unchanged"
    UNDECIDED = "undecided"
    UNMATCHED = "unmatched"
    CLASHING = "clashing"


class DecisionFile(models.Model):
    """An uploaded file of decisions that were made elsewhere."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="decision_files")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    file = models.FileField(upload_to=upload_key)
    filename = models.CharField(max_length=255)
    stage = models.CharField(
        max_length=10,
        choices=Stage,
        default=Stage.SCREENING,
        help_text="What its decisions are about, where the file does not say.",
    )
    found_in = models.CharField(max_length=200, default="", help_text="Where the file had its decisions.")
    undone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    @property
    def counts(self) -> dict[str, int]:
        """Its rows by outcome."""
        found = dict(self.rows.order_by().values_list("outcome").annotate(models.Count("id")))
        return {outcome: found.get(outcome, 0) for outcome in RowOutcome.values}


class FileRow(models.Model):
    """What became of one row of a file."""

    source = models.ForeignKey(DecisionFile, models.CASCADE, related_name="rows", db_index=False)
    line = models.PositiveIntegerField()
    heading = models.CharField(max_length=200, help_text="Its title in the file, or else an identifier.")
    document = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="+")
    outcome = models.CharField(max_length=10, choices=RowOutcome)
    cause = models.TextField()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["source", "outcome", "id"])]
