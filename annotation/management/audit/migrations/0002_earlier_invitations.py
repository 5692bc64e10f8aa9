"""Finds in the log who made each unused invitation. One from nobody who is still an admin stops working."""

from datetime import timedelta

from django.db import migrations
from django.db.models import Exists, OuterRef
from django.utils import timezone

INVITATION_LIFE = timedelta(days=7)
# The entry is written once the mail server has answered.
LOGGED_WITHIN = timedelta(minutes=2)


def end_what_former_members_left(apps, schema_editor):
    memberships = apps.get_model("projects", "Membership").objects
    entries = apps.get_model("audit", "Entry").objects.filter(route__in=["people", "members-invite"])
    for invitation in apps.get_model("projects", "Invitation").objects.filter(expires_at__gt=timezone.now()):
        made_at, project = invitation.expires_at - INVITATION_LIFE, invitation.project_id
        entry = (
            entries.filter(project=project, created_at__range=(made_at, made_at + LOGGED_WITHIN))
            .order_by("created_at")
            .first()
        )
        admins = memberships.filter(project=project, role="admin", user__is_active=True)
        if entry and admins.filter(user=entry.actor_id).exists():
            invitation.made_by_id = entry.actor_id
            invitation.save(update_fields=["made_by"])
    is_member = Exists(memberships.filter(project=OuterRef("project"), user=OuterRef("user")))
    apps.get_model("accounts", "ApiToken").objects.filter(~is_member, project__isnull=False).delete()


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("projects", "0004_invitation_made_by")]

    operations = [migrations.RunPython(end_what_former_members_left, migrations.RunPython.noop)]
