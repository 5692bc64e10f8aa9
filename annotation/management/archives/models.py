from django.db import models

from annotation.projects.models import Project, Role
from reviewapp.accounts.models import User
from reviewapp.jobs.models import Job, JobKind, Queue

ARCHIVING = JobKind("archive", Queue.LIGHT)
RESTORING = JobKind("restore", Queue.LIGHT)


class Archive(models.Model):
    """A project as one file. Each project keeps its newest."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="archives")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    file = models.FileField()
    size = models.PositiveBigIntegerField(null=True, help_text="In bytes, once its job is done.")

    class Meta:
        ordering = ["-id"]


class Restoration(models.Model):
    """An uploaded archive, and the project that it became."""

    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="restorations")
    # Emptied once the job has ended and nothing is left to clear away.
    file = models.FileField()
    name = models.CharField(
        "Name of the new project", max_length=120, blank=True, help_text="Leave it empty to keep its own."
    )
    keep_members = models.BooleanField(
        "Let its members back in",
        default=False,
        help_text="With their roles, once they are matched to accounts here. Otherwise you are its only "
        "member until you invite others.",
    )
    matches = models.JSONField(default=dict, help_text="From ids in the archive to those of accounts.")
    project = models.OneToOneField(Project, models.SET_NULL, null=True, related_name="restoration")
    notes = models.JSONField(
        default=list, help_text="How the project differs from the one that was archived."
    )

    class Meta:
        ordering = ["-id"]


class Step(models.Model):
    """What an unfinished restoration has stored, so that it can be taken out: a run of rows, or a file."""

    restoration = models.ForeignKey(Restoration, models.CASCADE, related_name="steps")
    table = models.CharField(max_length=100, default="")
    first_row = models.BigIntegerField(default=0)
    last_row = models.BigIntegerField(default=0)
    file = models.FileField()

    class Meta:
        ordering = ["-id"]


class Contributor(models.Model):
    """Someone whom a restored project's archive named. It gives no access."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="contributors")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    role = models.CharField(max_length=10, choices=Role, blank=True, help_text="Blank if they had left.")

    class Meta:
        ordering = ["id"]
