"""What every request passes through, outermost first. settings.py places them among Django's own."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPMethod, HTTPStatus
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

from annotation.formats.cleaning import is_too_deep
from annotation.formats.limits import MAX_FILE_BYTES, MAX_JSON_DEPTH
from reviewapp.errors import Refusal
from reviewapp.operations import outages
from reviewapp.operations.probes import PROBES, REQUESTS
from reviewapp.pages import back, wants_fragment

logger = logging.getLogger("reviewapp.requests")

# Room above the limit on files, so that a near miss gets the form's own explanation.
MAX_REQUEST_BYTES = 2 * MAX_FILE_BYTES


class Outermost:
    """Answers probes, holds every other request to its limits, times and logs it, and explains an outage."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if probe := PROBES.get(request.path.removesuffix("/")):
            return probe(request)
        if _is_too_large(request):
            refusal = f"A request can have at most {MAX_REQUEST_BYTES:,} bytes."
            return outages.reply(request, refusal, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        started = time.perf_counter()
        lost_body = getattr(request.META.get("wsgi.input"), "failure", None)
        response = outages.explained(request, lost_body) or self.get_response(request)
        _record(request, response.status_code, time.perf_counter() - started)
        return response

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        if _has_deep_json(request):
            refusal = f"JSON can be nested at most {MAX_JSON_DEPTH} levels deep."
            return outages.reply(request, refusal, HTTPStatus.BAD_REQUEST)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return outages.explained(request, exception)


class BehindProxies(MiddlewareMixin):
    """Sets the client's address and the scheme. It goes before `SecurityMiddleware`.

    With an https PICOLIGHT_URL, a request counts as https unless a trusted proxy says otherwise. So a proxy
    that says nothing causes no loop of redirects.
    """

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        self.public = urlsplit(settings.PUBLIC_URL)

    def process_request(self, request: HttpRequest) -> None:
        if settings.PROXIES:
            request.META["REMOTE_ADDR"] = _client_of(request)
        if self.public.scheme == "https":
            request.META["wsgi.url_scheme"] = "http" if _forwarded_scheme(request) == "http" else "https"

    def process_view(self, request: HttpRequest, *_: Any) -> None:
        """Marks a visit to http://127.0.0.1 as plain http again, now that it has passed the redirect."""
        is_public = self.public.scheme != "https" or _forwarded_scheme(request)
        if not is_public and urlsplit(f"//{request.get_host()}").hostname != self.public.hostname:
            request.META["wsgi.url_scheme"] = "http"
            # Django caches it, if anything has asked.
            request.__dict__.pop("_current_scheme_host", None)


class SignInRequired(LoginRequiredMiddleware):
    """Sends a stranger to the sign-in page."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        # htmx would follow a redirect, and put the sign-in page where it expected a fragment.
        if wants_fragment(request):
            return HttpResponseClientRefresh()
        return super().handle_no_permission(request, view_func)


class AppendSlash(CommonMiddleware):
    """Adds a missing slash with a 308, since the usual 301 makes a client turn its POST into a GET."""

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        if response.status_code == HTTPStatus.NOT_FOUND and self.should_redirect_with_slash(request):
            return HttpResponsePermanentRedirect(
                self.get_full_path_with_slash(request), preserve_request=True
            )
        return super().process_response(request, response)


class ShowRefusals(MiddlewareMixin):
    """Shows a `Refusal`: it takes the user back to the page that they were on, with the reason."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        if wants_fragment(request):
            return HttpResponse(str(exception), content_type="text/plain; charset=utf-8", status=409)
        messages.error(request, str(exception))
        return back(request)


def _is_too_large(request: HttpRequest) -> bool:
    length = str(request.META.get("CONTENT_LENGTH", ""))
    return length.isdecimal() and float(length) > MAX_REQUEST_BYTES


def _has_deep_json(request: HttpRequest) -> bool:
    """Whether the body is JSON that is nested too deeply. The API takes a type such as `*/*` for JSON."""
    if (kind := request.content_type or "") == "application/json" or "*" in kind:
        with suppress(LookupError, ValueError):  # A charset that the parser will refuse.
            return is_too_deep(request.body.decode(request.encoding or "utf-8", "replace"))
    return False


def _record(request: HttpRequest, status: int, seconds: float) -> None:
    """Times and logs a request by its route's name. Its path can hold a secret, and makes endless labels."""
    match = request.resolver_match
    route = match.url_name if match else "none"
    method = request.method if request.method in HTTPMethod.__members__ else "OTHER"
    REQUESTS.labels(route, method, status).observe(seconds)
    if logger.isEnabledFor(logging.INFO):
        ids = {name: value for name, value in match.kwargs.items() if name.endswith("_id")} if match else {}
        facts = {"route": route, "method": method, "status": status, "ms": round(1000 * seconds, 1), **ids}
        logger.info("%s %s %s", method, route, status, extra=facts)


def _forwarded_scheme(request: HttpRequest) -> str:
    """The scheme that the outermost proxy saw."""
    given = request.META.get("HTTP_X_FORWARDED_PROTO", "") if settings.PROXIES else ""
    return given.partition(",")[0].strip().lower()


def _client_of(request: HttpRequest) -> str:
    """The client's address. Each proxy adds one on the right, and the client wrote any further left."""
    hops = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    if len(hops) >= settings.PROXIES:
        hop = hops[-settings.PROXIES].strip()
        # Some proxies add the port.
        for address in (hop, hop.rpartition(":")[0].strip("[]")):
            try:
                return str(ip_address(address))
            except ValueError:
                continue
    return request.META.get("REMOTE_ADDR", "")
