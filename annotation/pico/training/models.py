"""A project's model versions, and what the jobs that run them keep in the database."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.pico.crowd.models import Snapshot
from annotation.projects.models import Element, Project
from inference.spans.registry import DEFAULT_METHOD, TAUGHT, method_choices
from inference.spans.training import MAX_EPOCHS, MAX_SEED
from reviewapp.jobs.models import Job

# With fewer in the development sentences, chance alone moves F1 by more than 0.1.
YESES_TO_TELL = 30


class Scheme(models.TextChoices):
    """Which of a snapshot's targets a version learns from."""

    AGG = "agg", "agg: votes weighted by each worker's reliability"
    MAJOR = "major", "major: more than half said yes"
    MINOR = "minor", "minor: at least one said yes"


class Start(models.TextChoices):
    """What a version's training starts from."""

    CURRENT = "current", "The live model"
    STARTER = "starter", "The starter model"
    BACKBONE = "backbone", "A bare backbone"


class VersionQuerySet(models.QuerySet["ModelVersion"]):
    def retrained(self) -> "VersionQuerySet":
        """Those of the Models page's Retrain, and not of the Teach page."""
        return self.exclude(method=TAUGHT)


class ModelVersion(models.Model):
    """One retrain: what it was asked to do and, once its job is done, what came of it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="model_versions")
    number = models.PositiveIntegerField()
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, null=True, related_name="+")
    parent = models.PositiveIntegerField(
        null=True, help_text="The version that it started from. 0 is the starter."
    )
    elements = models.ManyToManyField(Element, related_name="+")
    left_out = models.JSONField(default=list, help_text="Why each other element could not be learnt.")

    method = models.CharField(max_length=20, choices=method_choices, default=DEFAULT_METHOD)
    start = models.CharField("Start from", max_length=10, choices=Start, default=Start.CURRENT)
    scheme = models.CharField("Targets", max_length=5, choices=Scheme, default=Scheme.AGG)
    backbone = models.CharField(
        max_length=500,
        blank=True,
        help_text="A name on the Hugging Face hub, or a folder on the job worker's machine. "
        "Naming one, or choosing the masked method, starts from the bare backbone.",
    )
    epochs = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_EPOCHS)],
        help_text="Leave it empty to suit the amount of data.",
    )
    seed = models.PositiveIntegerField(default=0, validators=[MaxValueValidator(MAX_SEED)])

    facts = models.JSONField(
        default=dict, help_text="The settings used, the device, and the development scores."
    )
    held_out = models.JSONField(
        default=dict, help_text="By element: its scores beside those of the model that was live."
    )
    archive = models.FileField(help_text="The model folder, as a zip.")
    sha256 = models.CharField(max_length=64, default="")
    is_decided = models.BooleanField(
        default=False, help_text="An admin has since chosen the live model for one of its elements."
    )

    objects = VersionQuerySet.as_manager()

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_version_per_number")]

    @property
    def roughly_scored(self) -> list[str]:
        """The elements whose sentence F1 rests on too few yeses. Earlier releases stored only the total."""
        yeses, total = self.facts.get("dev_yeses", {}), self.facts.get("dev_sentences", 0)
        return [key for key in self.facts.get("scores", ()) if yeses.get(key, total) < YESES_TO_TELL]


class Comparison(models.Model):
    """The versions that were last asked to read some abstracts, so that they can be compared."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    versions = models.JSONField(default=list)


class Chunk(models.Model):
    """The range of documents that a job is highlighting just now."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    first_id = models.BigIntegerField(default=0)
    last_id = models.BigIntegerField(default=0)
