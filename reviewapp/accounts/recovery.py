"""Links that set a new password. Each lasts a day, and ends when its user next signs in or sets one."""

from contextlib import suppress
from datetime import timedelta

from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from reviewapp.accounts import mail
from reviewapp.accounts.allowances import Allowance, UsedUp
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal

LETTERS = Allowance("reset mail", 3, timedelta(hours=1))


def reset_path(user: User) -> str:
    if not user.is_active:
        raise Refusal(f"{user} is deactivated. Reactivate the account first.")
    who = urlsafe_base64_encode(str(user.id).encode())
    return reverse("reset-password", args=[who, default_token_generator.make_token(user)])


def mail_reset_links(address: str) -> None:
    """Gives no sign of whether any account has the address."""
    with suppress(UsedUp):
        LETTERS.spend(address.casefold())
        for user in User.objects.filter(email__iexact=address, is_active=True):
            subject, template = "Set a new Picolight password", "accounts/reset_mail.txt"
            mail.send_later(mail.letter(user.email, subject, template, user=user, path=reset_path(user)))
