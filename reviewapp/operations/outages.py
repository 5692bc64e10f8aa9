"""Replies to requests that failed outside the app's own rules: an outage, a full disk or a limit."""

import logging
import sys
from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import BadRequest, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from reviewapp.operations import full_disk
from reviewapp.pages import wants_fragment
from reviewapp.storage import STORAGE_TROUBLE

logger = logging.getLogger(__name__)

# Anyone may see it, so only the log says which disk.
DISK_FULL = (
    "The server's disk is full, so this did not go through. Whoever runs the site must free some space."
)


def explained(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    """The reply for an error that came from a full disk, the database or the storage. None for any other."""
    if full_disk.log_once(logger, error):
        return _unlogged(reply(request, DISK_FULL, HTTPStatus.INSUFFICIENT_STORAGE))
    if not isinstance(error, (OperationalError, InterfaceError, *STORAGE_TROUBLE)):
        return None
    part = "file storage" if isinstance(error, STORAGE_TROUBLE) else "database"
    logger.error("The %s failed", part, exc_info=error)
    detail = f"Picolight's {part} is not working just now. Try again in a moment."
    response = reply(request, detail, HTTPStatus.SERVICE_UNAVAILABLE)
    response["Retry-After"] = "5"
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's 500 handler. An error in a middleware, as in reading the session, comes only here."""
    if response := explained(request, sys.exception()):
        return response
    if _wants_json(request):
        return reply(request, "Something went wrong. The server's output has the details.", 500)
    return defaults.server_error(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django's 400 handler. It names the limit that a request went over."""
    limits: dict[type, str] = {
        RequestDataTooBig: f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes, apart from uploaded files",
        TooManyFieldsSent: f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields",
        TooManyFilesSent: f"{settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files",
    }
    if limit := limits.get(type(exception)):
        detail = f"A request can have at most {limit}."
        return _unlogged(reply(request, detail, HTTPStatus.REQUEST_ENTITY_TOO_LARGE))
    if isinstance(exception, BadRequest):
        return reply(request, str(exception), HTTPStatus.BAD_REQUEST)
    if _wants_json(request):
        return reply(request, "That request is malformed, or is for another host.", HTTPStatus.BAD_REQUEST)
    return defaults.bad_request(request, exception)


def reply(request: HttpRequest, detail: str, status: int) -> HttpResponse:
    """An error reply in the form that the sender reads: JSON, text for htmx, or a page."""
    if _wants_json(request):
        return JsonResponse({"detail": detail}, status=status)
    if wants_fragment(request):
        return HttpResponse(detail, content_type="text/plain; charset=utf-8", status=status)
    context = {"detail": detail, "is_outage": status >= HTTPStatus.INTERNAL_SERVER_ERROR}
    return HttpResponse(render_to_string("503.html", context), status=status)


def _unlogged(response: HttpResponse) -> HttpResponse:
    """Keeps Django from logging the request, often with a traceback that adds nothing."""
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


def _wants_json(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") or request.content_type == "application/json"
