import logging
import time
from collections.abc import Callable
from http import HTTPMethod, HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse

from annotation.formats.limits import MAX_FILE_BYTES
from reviewapp.operations import outages
from reviewapp.operations.metrics import REQUESTS
from reviewapp.operations.probes import PROBES

logger = logging.getLogger("reviewapp.requests")

# Room above the limit on files, so that a near miss gets the form's own explanation.
MAX_REQUEST_BYTES = 2 * MAX_FILE_BYTES


class Outermost:
    """Answers probes, times and logs every other request, and explains an outage."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if probe := PROBES.get(request.path.removesuffix("/")):
            return probe(request)
        if _is_too_large(request):
            refusal = f"A request can have at most {MAX_REQUEST_BYTES:,} bytes."
            return JsonResponse({"detail": refusal}, status=HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        started = time.perf_counter()
        response = self.get_response(request)
        _record(request, response.status_code, time.perf_counter() - started)
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return outages.explained(request, exception)


def _is_too_large(request: HttpRequest) -> bool:
    length = str(request.META.get("CONTENT_LENGTH", ""))
    return length.isdecimal() and float(length) > MAX_REQUEST_BYTES


def _record(request: HttpRequest, status: int, seconds: float) -> None:
    """By the route's name. Its address can hold a secret, and would make labels without end."""
    match = request.resolver_match
    route = match.url_name if match else "none"
    method = request.method if request.method in HTTPMethod.__members__ else "OTHER"
    REQUESTS.labels(route, method, status).observe(seconds)
    if logger.isEnabledFor(logging.INFO):
        ids = {name: value for name, value in match.kwargs.items() if name.endswith("_id")} if match else {}
        facts = {"route": route, "method": method, "status": status, "ms": round(1000 * seconds, 1), **ids}
        logger.info("%s %s %s", method, route, status, extra=facts)
