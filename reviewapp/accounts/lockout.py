"""Wrong passwords lock a username, wherever they come from, and whether or not anyone has that name."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.core.exceptions import ValidationError

from reviewapp.accounts.allowances import Allowance, UsedUp
from reviewapp.accounts.models import User

GUESSES = Allowance("password", 5, timedelta(minutes=15))


@contextmanager
def guessing_password(username: str) -> Iterator[None]:
    """Around a check that raises `ValidationError` for a wrong one. Raises `UsedUp` once the name is locked.

    The guess is counted first, so that sending many at once gains nothing.
    """
    GUESSES.spend(username)
    try:
        yield
    except ValidationError as wrong:
        if GUESSES.cool_off(username):
            raise UsedUp(int(GUESSES.period.total_seconds())) from wrong
        raise
    GUESSES.renew(username)


def is_locked(user: User) -> bool:
    return GUESSES.seconds_to_wait(user.username) > 0


def unlock(user: User) -> None:
    GUESSES.renew(user.username)
