"""What linking reports needs beside `corpus.Study`: registry numbers, and links that a merge brought."""

from django.db import models

from annotation.documents.corpus.models import Document


class Registration(models.Model):
    """A trial registry's number that a record gives. A merged copy's counts for its primary."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="registrations")
    number = models.CharField(max_length=40, db_index=True)
    answered = models.BooleanField(
        default=False, help_text="A person has said whether it belongs with the others that give the number."
    )

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["document", "number"], name="one_row_per_number")]


class InheritedLink(models.Model):
    """A primary is in its study only because a copy is, and leaves it when that merge is undone."""

    document = models.OneToOneField(Document, models.CASCADE, related_name="inherited_link")
