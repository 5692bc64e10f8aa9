"""Each record's design, for the filters in search and screening."""

from django.db import models

from annotation.documents.corpus.models import Document
from annotation.projects.models import Project
from inference.cards.design import Design

# In a filter, the records whose design cannot be told.
UNKNOWN = "unknown"
DESIGN_CHOICES = [*((design.value, design.capitalize()) for design in Design), (UNKNOWN, "Design unknown")]


class RecordDesign(models.Model):
    """A listed document's design, by its whole record. Derived, so it can always be made again."""

    document = models.OneToOneField(Document, models.CASCADE, primary_key=True, related_name="known_design")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    design = models.CharField(max_length=20)

    class Meta:
        indexes = [models.Index(fields=["project", "design", "document"])]
