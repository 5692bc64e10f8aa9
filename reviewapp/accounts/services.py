"""The rules for accounts: the site's admin, the setup link, API tokens and password resets."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from reviewapp.accounts import mail, rate_limits
from reviewapp.accounts.models import Access, ApiToken, SetupLink, User
from reviewapp.accounts.rate_limits import Allowance, UsedUp
from reviewapp.errors import Refusal

RESET_MAILS = Allowance("reset mail", 3, timedelta(hours=1))
ADDRESS_FILE = "last-address"
DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def require_site_admin(user: User, to: str = "do this") -> None:
    if not user.is_superuser:
        raise PermissionDenied(f"Only the site's admin can {to}.")


def accounts() -> QuerySet[User]:
    """Every real account. Stand-ins and erased people are left out: only their names have a space."""
    return User.objects.exclude(username__contains=" ", is_active=False).order_by("username")


@transaction.atomic
def set_active(user: User, is_active: bool) -> None:
    """Deactivates or reactivates an account. Either way it keeps only its password and its roles."""
    user.is_active = is_active
    user.save(update_fields=["is_active"])
    user.end_access()


def new_secret() -> str:
    """A random secret for a link or a token. Store only its `digest`."""
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def needs_setup() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


@transaction.atomic
def new_setup_secret() -> str | None:
    """Ends any earlier setup link, and makes a new one if there is still no admin."""
    SetupLink.objects.all().delete()
    if not needs_setup():
        return None
    secret = new_secret()
    SetupLink.objects.create(digest=digest(secret))
    return secret


def setup_link(address: str) -> str:
    """A new link that creates the first admin. It is empty once the site has one."""
    return address + reverse("setup", args=[secret]) if (secret := new_setup_secret()) else ""


def is_setup_secret(secret: str) -> bool:
    return SetupLink.objects.filter(digest=digest(secret)).exists()


@transaction.atomic
def create_admin(secret: str, username: str, password: str, email: str = "") -> User:
    """Uses up the setup link to create the first account."""
    used_up, _ = SetupLink.objects.filter(digest=digest(secret)).delete()
    if not used_up:
        raise Refusal("This setup link has already been used.")
    return User.objects.create_superuser(username, email, password)


@transaction.atomic
def create_token(
    user: User, name: str, access: str = Access.WRITE, project_id: int | None = None, days: int | None = None
) -> str:
    """Makes an API token and returns its secret. Unless narrowed, it can do all that its user can."""
    user.lock_access()
    secret = new_secret()
    expires_at = None if days is None else timezone.now() + timedelta(days=days)
    user.api_tokens.create(
        name=name, digest=digest(secret), access=access, project_id=project_id, expires_at=expires_at
    )
    return secret


def use_token(secret: str) -> ApiToken | None:
    """The token with this secret. None if it is wrong, revoked or expired, or its user is deactivated."""
    try:
        token = ApiToken.objects.select_related("user").get(digest=digest(secret))
    except ApiToken.DoesNotExist:
        return None
    if token.has_expired or not token.user.is_active:
        return None
    if token.last_used_on != (today := timezone.now().date()):
        ApiToken.objects.filter(id=token.id).update(last_used_on=today)
    return token


class ResetTokens(PasswordResetTokenGenerator):
    """Django's reset tokens, which here also end with the access of their user or of whoever made them."""

    def __init__(self, maker: User) -> None:
        super().__init__()
        self.maker = maker

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        access = [user.get_session_auth_hash(), self.maker.get_session_auth_hash(), self.maker.is_superuser]
        return f"{super()._make_hash_value(user, timestamp)}{access}"


def reset_path(user: User, by: User) -> str:
    """The path of a link that sets a new password. It lasts a day, or until its user next signs in."""
    if not user.is_active:
        raise Refusal(f"{user} is deactivated. Reactivate the account first.")
    who = urlsafe_base64_encode(f"{user.id} {by.id}".encode())
    return reverse("reset-password", args=[who, ResetTokens(by).make_token(user)])


def people_in_link(who: str) -> tuple[User, User] | None:
    """The user of a reset link and its maker, if both are active."""
    try:
        ids = map(int, urlsafe_base64_decode(who).split())
        user, maker = (User.objects.get(id=one, is_active=True) for one in ids)
    except (ValueError, User.DoesNotExist):
        return None
    return user, maker


def recover(user: User) -> str:
    """Shuts out whoever else may have got in, and returns the path of a reset link."""
    rate_limits.unlock(user)
    set_active(user, True)
    return reset_path(user, by=user)


def mail_reset_links(address: str) -> None:
    """Mails a link for each account with this address, and gives no sign of whether there is one."""
    with suppress(UsedUp):
        RESET_MAILS.spend(address.casefold())
        for user in User.objects.filter(email__iexact=address, is_active=True):
            subject, template = "Set a new Picolight password", "accounts/reset_mail.txt"
            path = reset_path(user, by=user)
            mail.send_later(mail.compose(user.email, subject, template, user=user, path=path))


def remember_port(port: int) -> None:
    """Notes where the server listens, for commands that print a link from another process."""
    (settings.DATA / ADDRESS_FILE).write_text(f"http://127.0.0.1:{port}")


def site_address() -> str:
    """The site's public address, or else where the server last listened."""
    saved = settings.DATA / ADDRESS_FILE
    return settings.PUBLIC_URL or (saved.read_text() if saved.exists() else "") or DEFAULT_ADDRESS
