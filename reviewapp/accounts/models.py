from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone


class User(AbstractUser):
    """A superuser is the site's admin, and may start projects. Inside one, only membership counts."""


class SetupLink(models.Model):
    """The one-time link that creates the first account."""

    digest = models.CharField(max_length=64, unique=True)


class Access(models.TextChoices):
    READ = "read", "Read only"
    WRITE = "write", "Read and write"


class ApiToken(models.Model):
    """Its scope narrows what its user may do, and never widens it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=60, help_text="What will use it, so that you know which to revoke.")
    digest = models.CharField(max_length=64, unique=True)
    access = models.CharField(max_length=5, choices=Access, default=Access.WRITE)
    project = models.ForeignKey("projects.Project", models.CASCADE, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    # A day and not a time, so that it costs one write a day and not one a request.
    last_used_on = models.DateField(null=True)

    class Meta:
        ordering = ["id"]

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Usage(models.Model):
    """How much of an `Allowance` someone has spent."""

    key = models.CharField(max_length=64, unique=True, help_text="A keyed hash: no name or address is kept.")
    spent = models.PositiveIntegerField(default=0)
    ends_at = models.DateTimeField(db_index=True)
