"""Who is in a project: invitations, roles and leaving."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.urls import reverse
from django.utils import timezone

from annotation.projects.models import Invitation, Membership, Project, Role
from reviewapp.accounts import mail
from reviewapp.accounts.models import User
from reviewapp.accounts.rate_limits import Allowance, UsedUp
from reviewapp.accounts.services import digest, new_secret, set_active
from reviewapp.errors import Refusal

INVITATION_LIFE = timedelta(days=7)
LETTERS = Allowance("invitation mail", 500, timedelta(hours=1))
# Someone got a role other than on the People page. It is sent with `member`, `by` and `was_invited`.
admitted = Signal()


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now(), made_by__isnull=False)


@transaction.atomic
def invite(sender: Membership, role: str) -> str:
    """Makes an invitation's secret. It works while its sender stays an admin, with the same password."""
    project, secret = sender.project, new_secret()
    project.lock()
    sender.user.lock_access()
    if not _admins_of(project).filter(id=sender.id).exists():
        raise Refusal("You are no longer an admin of this project.")
    expires_at = timezone.now() + INVITATION_LIFE
    project.invitations.create(role=role, digest=digest(secret), expires_at=expires_at, made_by=sender.user)
    return secret


def send_invitation(sender: Membership, role: str, email: str = "") -> tuple[str, bool]:
    """Returns the link's path, and whether it went by mail. The address is not kept."""
    if email:
        _require_mail(sender.user)
    path = reverse("join", args=[invite(sender, role)])
    if not email:
        return path, False
    subject, template = f"Join {sender.project.name} on Picolight", "projects/invitation_mail.txt"
    return path, mail.send(mail.compose(email, subject, template, sender=sender, role=role, path=path))


def find_invitation(secret: str) -> Invitation | None:
    return open_invitations().filter(digest=digest(secret)).select_related("project").first()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    project = invitation.project
    project.lock()
    # An admin who tries their own link must neither use it up nor lose their role.
    if project.memberships.filter(user=user).exists():
        raise Refusal("You are in this project already, so the link still works for someone else.")
    used_up, _ = Invitation.objects.filter(id=invitation.id).delete()
    if not used_up:
        raise Refusal("This invitation has just been used or revoked.")
    member = project.memberships.create(user=user, role=invitation.role)
    admitted.send(Membership, member=member, by=invitation.made_by, was_invited=True)


@transaction.atomic
def accept_as_newcomer(invitation: Invitation, username: str, password: str, email: str = "") -> User:
    try:
        user = User.objects.create_user(username, email, password)
    except IntegrityError as error:
        raise Refusal("That username has just been taken. If that was you, sign in.") from error
    accept(invitation, user)
    return user


def appoint(project: Project, user: User, role: str, by: User) -> None:
    """Gives a role without an invitation, as the site's admin may."""
    member, _ = project.memberships.update_or_create(user=user, defaults={"role": role})
    admitted.send(Membership, member=member, by=by, was_invited=False)


@transaction.atomic
def change_role(member: Membership, role: str) -> None:
    if role != Role.ADMIN:
        _step_down(member)
    member.role = role
    Membership.objects.filter(id=member.id).update(role=role)


@transaction.atomic
def remove(member: Membership) -> None:
    """Takes someone out of a project. Their votes and decisions stay."""
    _step_down(member)
    member.user.api_tokens.filter(project=member.project).delete()
    member.delete()


def run_only_by(user: User) -> list[Project]:
    """The projects that would have no admin without them."""
    roles = user.memberships.filter(role=Role.ADMIN).select_related("project").order_by("project_id")
    return [member.project for member in roles if not _admins_of(member.project).exclude(user=user).exists()]


def possible_successors(project: Project, user: User, by: User) -> QuerySet[User]:
    """Who could take a project over: its other members, and the site's admin who is asking."""
    others = project.memberships.exclude(user=user).values("user")
    return User.objects.filter(Q(id__in=others) | Q(id=by.id), is_active=True).order_by("username")


@transaction.atomic
def deactivate(user: User, by: User, successors: Mapping[int, User]) -> None:
    """Closes an account, whose roles and work stay. `successors` names, by project id, who takes over."""
    if user == by:
        raise Refusal("You cannot deactivate your own account.")
    for project in Project.objects.filter(memberships__user=user).order_by("id"):
        project.lock()
    for project in run_only_by(user):
        if not (successor := successors.get(project.id)):
            raise Refusal(f"{user} is the only admin of “{project.name}”. Choose who takes it over.")
        appoint(project, successor, Role.ADMIN, by)
    set_active(user, False)


def _require_mail(sender: User) -> None:
    if not mail.is_set_up():
        raise Refusal("This site sends no mail. Make the link without an address, and send it yourself.")
    try:
        LETTERS.spend(str(sender.id))
    except UsedUp as used_up:
        raise Refusal(f"You may mail {LETTERS.tries} invitations an hour. {used_up}") from used_up


def _admins_of(project: Project) -> QuerySet[Membership]:
    return project.memberships.filter(role=Role.ADMIN, user__is_active=True)


def _step_down(member: Membership) -> None:
    project = member.project
    project.lock()
    if not _admins_of(project).exclude(id=member.id).exists():
        raise Refusal("A project needs an admin. Give someone else that role first.")
    project.invitations.filter(made_by=member.user_id).delete()
