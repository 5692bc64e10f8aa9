"""The API's replies to a refusal and to an unknown route."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found
from rest_framework import status, views
from rest_framework.response import Response

from reviewapp.errors import Refusal


def exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        return Response({"detail": str(error)}, status.HTTP_409_CONFLICT)
    return views.exception_handler(error, context)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "There is no such route. /api/docs/ lists them."}, status=404)
    return page_not_found(request, exception)
