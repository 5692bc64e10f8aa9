"""A 503 in place of a 500, where the database or the storage failed and trying again may help."""

import logging
import sys
from http import HTTPStatus

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from reviewapp.pages import wants_fragment
from reviewapp.storage import STORAGE_TROUBLE

logger = logging.getLogger(__name__)


def explained(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    if not isinstance(error, (OperationalError, InterfaceError, *STORAGE_TROUBLE)):
        return None
    part = "file storage" if isinstance(error, STORAGE_TROUBLE) else "database"
    logger.error("The %s failed", part, exc_info=error)
    detail = f"Picolight's {part} is not working just now. Try again in a moment."
    if request.path.startswith("/api/"):
        response: HttpResponse = JsonResponse({"detail": detail})
    elif wants_fragment(request):
        response = HttpResponse(detail, content_type="text/plain; charset=utf-8")
    else:
        response = HttpResponse(render_to_string("503.html", {"detail": detail}))
    response.status_code, response["Retry-After"] = HTTPStatus.SERVICE_UNAVAILABLE, "5"
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    """An error in a middleware, as in reading the session, comes only here."""
    return explained(request, sys.exception()) or defaults.server_error(request)
