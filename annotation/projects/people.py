"""Who is in a project: invitations, roles and leaving."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from annotation.projects.models import Invitation, Membership, Project, Role
from reviewapp.accounts import mail
from reviewapp.accounts.allowances import Allowance, UsedUp
from reviewapp.accounts.models import User
from reviewapp.accounts.secrets import digest, new_secret
from reviewapp.errors import Refusal

INVITATION_LIFE = timedelta(days=7)
LETTERS = Allowance("invitation mail", 500, timedelta(hours=1))


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def invite(project: Project, role: str) -> str:
    secret = new_secret()
    project.invitations.create(role=role, digest=digest(secret), expires_at=timezone.now() + INVITATION_LIFE)
    return secret


def send_invitation(sender: Membership, role: str, email: str = "") -> tuple[str, bool]:
    """The link's path, and whether it went by mail. The address is not kept."""
    if email:
        _require_mail(sender.user)
    path = reverse("join", args=[invite(sender.project, role)])
    if not email:
        return path, False
    subject, template = f"Join {sender.project.name} on Picolight", "projects/invitation_mail.txt"
    return path, mail.send(mail.letter(email, subject, template, sender=sender, role=role, path=path))


def find_invitation(secret: str) -> Invitation | None:
    return open_invitations().filter(digest=digest(secret)).select_related("project").first()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    # An admin who tries their own link must neither use it up nor lose their role.
    if invitation.project.memberships.filter(user=user).exists():
        raise Refusal("You are in this project already, so the link still works for someone else.")
    used_up, _ = Invitation.objects.filter(id=invitation.id).delete()
    if not used_up:
        raise Refusal("This invitation has already been used.")
    invitation.project.memberships.create(user=user, role=invitation.role)


@transaction.atomic
def accept_as_newcomer(invitation: Invitation, username: str, password: str, email: str = "") -> User:
    try:
        user = User.objects.create_user(username, email, password)
    except IntegrityError as error:
        raise Refusal("That username has just been taken. If that was you, sign in.") from error
    accept(invitation, user)
    return user


@transaction.atomic
def change_role(member: Membership, role: str) -> None:
    if role != Role.ADMIN:
        _require_another_admin(member)
    member.role = role
    member.save()


@transaction.atomic
def remove(member: Membership) -> None:
    """Their votes and decisions stay."""
    _require_another_admin(member)
    member.delete()


def _require_mail(sender: User) -> None:
    if not mail.is_set_up():
        raise Refusal("This site sends no mail. Make the link without an address, and send it yourself.")
    try:
        LETTERS.spend(str(sender.id))
    except UsedUp as used_up:
        raise Refusal(f"You may mail {LETTERS.tries} invitations an hour. {used_up}") from used_up


def _require_another_admin(member: Membership) -> None:
    member.project.lock()
    others = member.project.memberships.filter(role=Role.ADMIN, user__is_active=True).exclude(id=member.id)
    if not others.exists():
        raise Refusal("A project needs an admin. Give someone else that role first.")
