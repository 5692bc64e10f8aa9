"""The button that makes a demo project."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from annotation.management.demo.services import create_demo
from reviewapp.accounts.views import signed_in


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    return redirect("overview", create_demo(signed_in(request)).id)
