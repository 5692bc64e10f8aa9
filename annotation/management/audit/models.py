from django.db import models

from annotation.pico.campaigns.models import Worker
from annotation.projects.models import Membership, Project
from reviewapp.accounts.models import User


class Entry(models.Model):
    """One thing that an admin did. It points at people and copies no names, so erasure reaches it too."""

    created_at = models.DateTimeField(auto_now_add=True)
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    by_api = models.BooleanField(default=False)
    project = models.ForeignKey(
        Project, models.SET_NULL, null=True, related_name="audit_entries", db_index=False
    )
    route = models.CharField(max_length=100)
    action = models.TextField()
    # What it was done to: one of these three at most.
    person = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    worker = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="+")
    thing = models.CharField(max_length=255, default="")

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["project", "-id"], name="entries_of_project")]

    @property
    def subject(self) -> str:
        return self.person.username if self.person else self.worker.name if self.worker else self.thing


def entries() -> models.QuerySet[Entry]:
    return Entry.objects.select_related("actor", "project", "person", "worker")


def log_admission(member: Membership, by: User, was_invited: bool, **_: object) -> None:
    """Logs that someone joined, which the middleware misses: it happens outside the project or in a job."""
    if was_invited:
        actor, action, person = member.user, f"Joined as {member.role}, invited by", by
    else:
        actor, action, person = by, f"Gave the {member.role} role, as the site's admin, to", member.user
    Entry.objects.create(project=member.project, route="join", actor=actor, action=action, person=person)
