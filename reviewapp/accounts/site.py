"""What the site's admin alone may do with accounts."""

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from reviewapp.accounts.models import User
from reviewapp.errors import Refusal


def require_site_admin(user: User, to: str = "do this") -> None:
    if not user.is_superuser:
        raise PermissionDenied(f"Only the site's admin can {to}.")


def accounts() -> QuerySet[User]:
    """Without the stand-ins for archived and erased people, whose names alone have a space."""
    return User.objects.exclude(username__contains=" ", is_active=False).order_by("username")


def deactivate(user: User, by: User) -> None:
    """Their sign-ins, tokens and reset links stop working. Their roles and their work stay."""
    if user == by:
        raise Refusal("You cannot deactivate your own account.")
    User.objects.filter(id=user.id).update(is_active=False)


def reactivate(user: User) -> None:
    User.objects.filter(id=user.id).update(is_active=True)
