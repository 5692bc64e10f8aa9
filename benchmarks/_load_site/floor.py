"""The least that a signed-in request can do and still store something."""

from django.db import models
from django.http import HttpRequest, JsonResponse


class FloorRow(models.Model):
    user = models.BigIntegerField()

    class Meta:
        app_label = "floor"


def insert_row(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"id": FloorRow._default_manager.create(user=request.user.pk).pk})
