"""Limits by address on the routes that are open to anyone. Each is sized for a full classroom."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from http import HTTPStatus
from ipaddress import IPv6Address, IPv6Network, ip_address
from math import ceil
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render

from reviewapp.accounts.allowances import Allowance, UsedUp

View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Rate:
    name: str
    # Requests a minute, for each of the people who may share an address.
    per_person: float
    # Whether merely opening the page counts, as it does where the path holds a secret to guess.
    counts_looks: bool = True

    def spend(self, request: HttpRequest) -> None:
        tries = ceil(self.per_person * settings.PEOPLE_PER_ADDRESS)
        Allowance(self.name, tries, timedelta(minutes=1)).spend(_network_of(request))

    def limit(self, view: View) -> View:
        @wraps(view)
        def limited(request: HttpRequest, **path: Any) -> HttpResponseBase:
            try:
                if self.counts_looks or request.method not in ("GET", "HEAD"):
                    self.spend(request)
            except UsedUp as used_up:
                return too_many(request, "accounts/too_many.html", used_up)
            return view(request, **path)

        return limited


SIGNING_IN = Rate("sign-in", 2, counts_looks=False)
ASKING_FOR_RESET = Rate("forgotten password", 0.2, counts_looks=False)
RESETTING = Rate("reset", 1)
SETTING_UP = Rate("setup", 0.2)
JOINING_PROJECT = Rate("invitation", 4)
JOINING_CAMPAIGN = Rate("campaign", 4)
# The schema is generated for each request.
READING_SCHEMA = Rate("schema", 0.1)
WRONG_TOKENS = Rate("wrong token", 0.2)


def too_many(request: HttpRequest, template: str, used_up: UsedUp) -> HttpResponse:
    if request.path.startswith("/api/"):
        response: HttpResponse = JsonResponse({"detail": f"Too many requests. {used_up}"})
    else:
        response = render(request, template, {"minutes": ceil(used_up.seconds / 60)})
    response.status_code = HTTPStatus.TOO_MANY_REQUESTS
    response["Retry-After"] = used_up.seconds
    return response


def _network_of(request: HttpRequest) -> str:
    """One IPv6 client can pick any address in its /64."""
    try:
        address = ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)
