"""People with an account. Each keeps a user row, since decisions must have someone who made them."""

import re
from collections.abc import Iterator

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import ManyToOneRel, QuerySet
from django.utils import timezone

from annotation.documents.corpus.models import Upload
from annotation.documents.importing import services
from annotation.documents.undo.models import Action
from annotation.management.archives.models import Restoration
from annotation.management.archives.services import drop_all
from annotation.management.archives.tables import TABLES
from annotation.management.audit.models import Entry
from annotation.management.erasure.names import meaningless_name
from annotation.projects import people
from annotation.projects.models import Membership, Project
from annotation.reviews.screening.models import Hold
from reviewapp.accounts import rate_limits
from reviewapp.accounts.models import ApiToken, User
from reviewapp.errors import Refusal


@transaction.atomic
def erase_member(admin: Membership, username: str) -> tuple[User, bool]:
    """Returns who has their work now, and whether their account went too.

    A project's admin has no say over other projects, so an account that any of those knows is left as it is.
    """
    project = admin.project
    project.lock()
    user = User.objects.filter(username=username).first()
    if user == admin.user:
        raise Refusal("You cannot erase yourself. Ask another admin.")
    memberships = project.memberships.filter(user=user)
    if not (user and _is_known_to(project, user)):
        raise Refusal("Nobody with that username is or was in this project.")

    stand_in = User.objects.create(**_blank())
    for rows, column in _work_of(user, project):
        rows.update(**{column: stand_in})
    for member in memberships:
        people.remove(member)
    user.api_tokens.filter(project=project).delete()
    Hold.objects.filter(screener=user, review__project=project).delete()
    Action.objects.filter(person=user, document__project=project).delete()
    _discard(project.uploads.filter(created_by=user))
    _rename_in_notes(Restoration.objects.filter(project=project), user.username, stand_in.username)
    if is_erased := not (user.is_superuser or _is_in_a_project(user)):
        erase_account(user, by=admin.user)
    return stand_in, is_erased


@transaction.atomic
def erase_account(user: User, by: User) -> None:
    if user == by:
        raise Refusal("You cannot erase yourself. Ask another admin.")
    for project in Project.objects.exclude(archives=None):
        if _is_known_to(project, user):
            drop_all(project)
    for member in user.memberships.select_related("project").order_by("project_id"):
        try:
            people.remove(member)
        except Refusal as refusal:
            raise Refusal(f"{user} is the only admin of “{member.project.name}”. {refusal}") from refusal
    user.end_access()
    Hold.objects.filter(screener=user).delete()
    Action.objects.filter(person=user).delete()
    _discard(Upload.objects.filter(created_by=user))
    rate_limits.unlock(user)
    blank = _blank()
    _rename_in_notes(Restoration.objects.all(), user.username, str(blank["username"]))
    User.objects.filter(id=user.id).update(**blank)
    user.refresh_from_db()


def _blank() -> dict[str, object]:
    return {
        "username": meaningless_name(),
        "password": make_password(None),
        "date_joined": timezone.now(),
        "last_login": None,
        **dict.fromkeys(["email", "first_name", "last_name"], ""),
        **dict.fromkeys(["is_active", "is_staff", "is_superuser"], False),
    }


def _work_of(user: User, project: Project) -> Iterator[tuple[QuerySet, str]]:
    """The project's rows that name the user, each with the column that does."""
    places = [(table.rows_of(project), column) for table in TABLES for column in table.links_to(User)]
    places += [(project.contributors.all(), "user")]
    places += [(project.audit_entries.all(), column) for column in ("actor", "person")]
    for rows, column in places:
        yield rows.filter(**{column: user}), column


def _is_known_to(project: Project, user: User) -> bool:
    is_member = project.memberships.filter(user=user).exists()
    return is_member or any(rows.exists() for rows, _ in _work_of(user, project))


def _is_in_a_project(user: User) -> bool:
    for link in User._meta.get_fields(include_hidden=True):
        if isinstance(link, ManyToOneRel) and (model := link.related_model) is not ApiToken:
            rows = model._base_manager.filter(**{link.field.name: user})
            if (rows.exclude(project=None) if model is Entry else rows).exists():
                return True
    return False


def _discard(uploads: QuerySet[Upload]) -> None:
    for upload in uploads:
        services.discard_upload(upload)


def _rename_in_notes(restorations: QuerySet[Restoration], old: str, new: str) -> None:
    """A restoration's notes give names in quotes, or in a list after a colon."""
    name = re.compile(rf"(?:(?<=“)|(?<=[:,] )){re.escape(old)}(?=”|, |\.$)")
    for restoration in restorations:
        if (notes := [name.sub(new, note) for note in restoration.notes]) != restoration.notes:
            Restoration.objects.filter(id=restoration.id).update(notes=notes)
