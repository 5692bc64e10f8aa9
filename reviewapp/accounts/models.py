from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from reviewapp.errors import Refusal


class User(AbstractUser):
    """An account. A superuser is the site's admin, and may start projects. In one, only membership counts."""

    access_ended_at = models.DateTimeField(null=True, editable=False)

    def save(self, *arguments: Any, **options: Any) -> None:
        """Saves, and ends all access that came from an old password, whichever page or command changed it."""
        is_new_password = self._password is not None and not self._state.adding  # type: ignore[attr-defined]
        with transaction.atomic():
            super().save(*arguments, **options)
            if is_new_password:
                self.end_access()

    @transaction.atomic
    def end_access(self) -> None:
        """Ends their sessions, tokens and invitations, and the reset links made for them or by them."""
        self.access_ended_at = timezone.now()
        User.objects.filter(id=self.id).update(access_ended_at=self.access_ended_at)
        self.api_tokens.all().delete()
        self.invitations.all().delete()

    def lock_access(self) -> None:
        """Locks the row while a token or a link is made, which must not slip in just after `end_access`."""
        unchanged = User.objects.filter(id=self.id, access_ended_at=self.access_ended_at)
        if not unchanged.select_for_update(no_key=True).exists():
            raise Refusal("You have just been signed out. Sign in again.")

    def get_session_auth_hash(self) -> str:
        """Sessions and reset links last only while this stays the same."""
        of_password = super().get_session_auth_hash()
        if not self.access_ended_at:
            return of_password
        return salted_hmac(of_password, self.access_ended_at.isoformat(), algorithm="sha256").hexdigest()


class SetupLink(models.Model):
    """The one-time link that creates the first account."""

    digest = models.CharField(max_length=64, unique=True)


class Access(models.TextChoices):
    READ = "read", "Read only"
    WRITE = "write", "Read and write"


class ApiToken(models.Model):
    """A secret by which a script acts as its user. Its scope can only narrow what they may do."""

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
