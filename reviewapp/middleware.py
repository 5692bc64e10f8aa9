"""What every request passes through, outermost first, and the replies to outages and to oversized requests.

settings.py places these classes among Django's own.
"""

import logging
import sys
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
from django.core.exceptions import BadRequest, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect, JsonResponse
from django.middleware.common import CommonMiddleware
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults
from django_htmx.http import HttpResponseClientRefresh

from annotation.formats.cleaning import is_too_deep
from annotation.formats.limits import MAX_FILE_BYTES, MAX_JSON_DEPTH
from reviewapp.errors import Refusal
from reviewapp.operations import full_disk
from reviewapp.operations.probes import PROBES, REQUESTS
from reviewapp.pages import back, wants_fragment
from reviewapp.storage import STORAGE_TROUBLE

logger = logging.getLogger("reviewapp.requests")

# Room above the limit on files, so that a near miss gets the form's own explanation.
MAX_REQUEST_BYTES = 2 * MAX_FILE_BYTES
# Anyone may see it, so only the log says which disk.
DISK_FULL = (
    "The server's disk is full, so this did not go through. Whoever runs the site must free some space."
)


class Outermost:
    """Answers probes, holds every other request to its limits, times and logs it, and explains an outage."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if probe := PROBES.get(request.path.removesuffix("/")):
            return probe(request)
        length = str(request.META.get("CONTENT_LENGTH", ""))
        if length.isdecimal() and float(length) > MAX_REQUEST_BYTES:
            return _over_limit(request, f"{MAX_REQUEST_BYTES:,} bytes")
        started = time.perf_counter()
        lost_body = getattr(request.META.get("wsgi.input"), "failure", None)
        response = _outage_reply(request, lost_body) or self.get_response(request)
        _record(request, response.status_code, time.perf_counter() - started)
        return response

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        if _has_deep_json(request):
            refusal = f"JSON can be nested at most {MAX_JSON_DEPTH} levels deep."
            return _reply(request, refusal, HTTPStatus.BAD_REQUEST)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return _outage_reply(request, exception)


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
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        # htmx would follow a redirect, and put the sign-in page where it expected a fragment.
        if wants_fragment(request):
            return HttpResponseClientRefresh()
        return super().handle_no_permission(request, view_func)


class AppendSlash(CommonMiddleware):
    """Adds a missing slash with a 308, since the usual 301 makes a client turn its POST into a GET."""

    def process_response(self, request: HttpRequest, response: Any) -> Any:
        if response.status_code == HTTPStatus.NOT_FOUND and self.should_redirect_with_slash(request):
            path = self.get_full_path_with_slash(request)
            return HttpResponsePermanentRedirect(path, preserve_request=True)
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


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's 500 handler. An error in a middleware, as in reading the session, comes only here."""
    if response := _outage_reply(request, sys.exception()):
        return response
    if _wants_json(request):
        return _reply(request, "Something went wrong. The server's output has the details.", 500)
    return defaults.server_error(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django's 400 handler. It names the limit that a request went over."""
    limits: dict[type, str] = {
        RequestDataTooBig: f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes, apart from uploaded files",
        TooManyFieldsSent: f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields",
        TooManyFilesSent: f"{settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files",
    }
    if limit := limits.get(type(exception)):
        return _unlogged(_over_limit(request, limit))
    if isinstance(exception, BadRequest):
        return _reply(request, str(exception), HTTPStatus.BAD_REQUEST)
    if _wants_json(request):
        return _reply(request, "That request is malformed, or is for another host.", HTTPStatus.BAD_REQUEST)
    return defaults.bad_request(request, exception)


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
            with suppress(ValueError):
                return str(ip_address(address))
    return request.META.get("REMOTE_ADDR", "")


def _outage_reply(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    """The reply for an error that came from a full disk, the database or the storage. None for any other."""
    if full_disk.log_once(logger, error):
        return _unlogged(_reply(request, DISK_FULL, HTTPStatus.INSUFFICIENT_STORAGE))
    if not isinstance(error, (OperationalError, InterfaceError, *STORAGE_TROUBLE)):
        return None
    part = "file storage" if isinstance(error, STORAGE_TROUBLE) else "database"
    logger.error("The %s failed", part, exc_info=error)
    detail = f"Picolight's {part} is not working just now. Try again in a moment."
    response = _reply(request, detail, HTTPStatus.SERVICE_UNAVAILABLE)
    response["Retry-After"] = "5"
    return response


def _reply(request: HttpRequest, detail: str, status: int) -> HttpResponse:
    """An error reply in the form that the sender reads: JSON, text for htmx, or a page."""
    if _wants_json(request):
        return JsonResponse({"detail": detail}, status=status)
    if wants_fragment(request):
        return HttpResponse(detail, content_type="text/plain; charset=utf-8", status=status)
    context = {"detail": detail, "is_outage": status >= HTTPStatus.INTERNAL_SERVER_ERROR}
    return HttpResponse(render_to_string("503.html", context), status=status)


def _over_limit(request: HttpRequest, limit: str) -> HttpResponse:
    return _reply(request, f"A request can have at most {limit}.", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def _unlogged(response: HttpResponse) -> HttpResponse:
    """Keeps Django from logging the request, often with a traceback that adds nothing."""
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


def _wants_json(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") or request.content_type == "application/json"
