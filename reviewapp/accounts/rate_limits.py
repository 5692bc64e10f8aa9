"""Limits on how often something may be tried: requests from one address, and guesses at one password.

Tries are counted in the database, which every web process shares.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from http import HTTPStatus
from ipaddress import IPv6Address, IPv6Network, ip_address
from math import ceil
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac

from reviewapp.accounts.models import Usage, User


class UsedUp(Exception):
    """No try is left for this many seconds."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"Try again in {seconds} seconds.")
        self.seconds = seconds


@dataclass(frozen=True)
class Allowance:
    """So many tries in so much time, for each name or address."""

    name: str
    tries: int
    period: timedelta

    def spend(self, who: str) -> None:
        """Takes a try, or raises `UsedUp`. Two requests at once cannot both take the last."""
        while not self._usage(who).filter(spent__lt=self.tries).update(spent=F("spent") + 1):
            if seconds := self.seconds_to_wait(who):
                raise UsedUp(seconds)
            now = timezone.now()
            Usage.objects.filter(ends_at__lte=now).delete()
            fresh = Usage(key=self._key(who), ends_at=now + self.period)
            Usage.objects.bulk_create([fresh], ignore_conflicts=True)

    def seconds_to_wait(self, who: str) -> int:
        """How long until the next try, which is 0 while one is left."""
        full = self._usage(who).filter(spent__gte=self.tries).first()
        return max(1, ceil((full.ends_at - timezone.now()).total_seconds())) if full else 0

    def restart_wait(self, who: str) -> bool:
        """If no try is left, makes the wait a whole period from now, and returns True."""
        full = self._usage(who).filter(spent__gte=self.tries)
        return bool(full.update(ends_at=timezone.now() + self.period))

    def reset(self, who: str) -> None:
        Usage.objects.filter(key=self._key(who)).delete()

    def _usage(self, who: str) -> QuerySet[Usage]:
        return Usage.objects.filter(key=self._key(who), ends_at__gt=timezone.now())

    def _key(self, who: str) -> str:
        return salted_hmac(self.name, who, algorithm="sha256").hexdigest()


View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Rate:
    """A limit by address on a route that is open to anyone. Each is sized for a full classroom."""

    name: str
    # Requests a minute, for each of the people who may share an address.
    per_person: float
    # Whether merely opening the page counts, as it does where the path holds a secret to guess.
    counts_gets: bool = True

    def spend(self, request: HttpRequest) -> None:
        tries = ceil(self.per_person * settings.PEOPLE_PER_ADDRESS)
        Allowance(self.name, tries, timedelta(minutes=1)).spend(_network_of(request))

    def limit(self, view: View) -> View:
        @wraps(view)
        def limited(request: HttpRequest, **path: Any) -> HttpResponseBase:
            try:
                if self.counts_gets or request.method not in ("GET", "HEAD"):
                    self.spend(request)
            except UsedUp as used_up:
                return too_many(request, "accounts/too_many.html", used_up)
            return view(request, **path)

        return limited


SIGNING_IN = Rate("sign-in", 2, counts_gets=False)
ASKING_FOR_RESET = Rate("forgotten password", 0.2, counts_gets=False)
RESETTING = Rate("reset", 1)
SETTING_UP = Rate("setup", 0.2)
JOINING_PROJECT = Rate("invitation", 4)
JOINING_CAMPAIGN = Rate("campaign", 4)
# The schema is generated for each request.
READING_SCHEMA = Rate("schema", 0.1)
WRONG_TOKENS = Rate("wrong token", 0.2)


def too_many(request: HttpRequest, template: str, used_up: UsedUp) -> HttpResponse:
    """The 429 reply, as a page or as JSON."""
    if request.path.startswith("/api/"):
        response: HttpResponse = JsonResponse({"detail": f"Too many requests. {used_up}"})
    else:
        response = render(request, template, {"minutes": ceil(used_up.seconds / 60)})
    response.status_code = HTTPStatus.TOO_MANY_REQUESTS
    response["Retry-After"] = used_up.seconds
    return response


_PASSWORD_GUESSES = Allowance("password", 5, timedelta(minutes=15))


@contextmanager
def counting_guess(username: str) -> Iterator[None]:
    """Wraps a check of a password, which raises `ValidationError` for a wrong one.

    Wrong guesses lock the username, wherever they come from and whether or not anyone has that name, and this
    then raises `UsedUp`. The guess is counted first, so that sending many at once gains nothing.
    """
    _PASSWORD_GUESSES.spend(username)
    try:
        yield
    except ValidationError as wrong:
        if _PASSWORD_GUESSES.restart_wait(username):
            raise UsedUp(int(_PASSWORD_GUESSES.period.total_seconds())) from wrong
        raise
    _PASSWORD_GUESSES.reset(username)


def is_locked(user: User) -> bool:
    return _PASSWORD_GUESSES.seconds_to_wait(user.username) > 0


def unlock(user: User) -> None:
    _PASSWORD_GUESSES.reset(user.username)


def _network_of(request: HttpRequest) -> str:
    """What a client is counted by: its address, or for IPv6 its /64, in which it can pick any address."""
    try:
        address = ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)
