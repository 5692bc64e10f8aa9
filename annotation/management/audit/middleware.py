"""Logs every request that changes something, unless its route is open to less than an admin.

So a new route is logged without doing anything, and one that was refused or changed nothing is not.
"""

import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve
from rest_framework.exceptions import APIException

from annotation.management.audit.models import Entry
from annotation.management.audit.wording import NOT_LOGGED, WORDINGS, Wording
from annotation.pico.campaigns.models import Worker
from annotation.projects.models import Role
from reviewapp.accounts.models import User
from reviewapp.accounts.views import signed_in

log = logging.getLogger(__name__)
WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE|WITH)\b", re.IGNORECASE)


class AuditLog:
    """Writes the log. It is the last middleware, so that it sees the view's writes and not the session's."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        try:
            response = self.get_response(request)
        finally:
            if audited := getattr(request, "audit", None):
                connection.execute_wrappers.remove(audited)
        if audited and audited.has_happened(response) and request.user.is_authenticated:
            try:
                audited.entry(response).save()
            except DatabaseError:
                # The action is done, and an error page would have it done again.
                log.exception("The audit log lost an entry for %s by user %s", audited.route, request.user.pk)
        return response

    def process_view(self, request: HttpRequest, view: Any, _: Any, path: dict[str, Any]) -> None:
        route, method = request.resolver_match.url_name or "", request.method or ""  # type: ignore[union-attr]
        if wording := audited_as(route, method, view):
            request.audit = audited = _AuditedRequest(request, route, path, wording)  # type: ignore[attr-defined]
            connection.execute_wrappers.append(audited)


def audited_as(route: str, method: str, view: Any) -> Wording | None:
    """How a request to a route is logged. None if it is not."""
    if method in ("HEAD", "OPTIONS") or route in NOT_LOGGED:
        return None
    if (wording := WORDINGS.get(f"{route}:{method.lower()}")) or method == "GET":
        return wording
    if route in WORDINGS:
        return WORDINGS[route]
    return Wording(f"Used the route “{route}”") if _is_for_admins(view, method) else None


def name_subject(request: HttpRequest, subject: object) -> None:
    """Tells the log what a request acted on, for a view whose path does not say."""
    request.audit.subject = subject  # type: ignore[attr-defined]


class _AuditedRequest:
    """One request that may be logged. It wraps its queries, to learn whether a write was committed."""

    def __init__(self, request: HttpRequest, route: str, path: dict[str, Any], wording: Wording) -> None:
        self.request, self.route, self.path, self.wording = request, route, path, wording
        self.has_written = False
        self.row = wording.subject.find(request, path) if wording.subject else None
        self.subject = wording.subject.shown(self.row) if wording.subject and self.row else None

    def __call__(self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
        result = execute(sql, params, many, context)
        cursor = context["cursor"]
        # SQLite counts the rows of a statement with RETURNING only as they are fetched.
        if not self.has_written and WRITE.match(sql) and (cursor.rowcount or cursor.description):
            transaction.on_commit(self._note_write)
        return result

    def has_happened(self, response: HttpResponseBase) -> bool:
        status = response.status_code
        if self.wording.discloses:
            return status == HTTPStatus.OK
        return self.has_written and not HTTPStatus.BAD_REQUEST <= status < HTTPStatus.INTERNAL_SERVER_ERROR

    def entry(self, response: HttpResponseBase) -> Entry:
        wording = self.wording
        given = self.request.GET.dict() if wording.discloses else _fields_of(self.request, response)
        entry = Entry(
            actor=signed_in(self.request),
            by_api=getattr(self.request, "auth", None) is not None,
            project_id=_made_project(response) if wording.makes_project else self.path.get("project_id"),
            route=self.route,
            action=wording.worded(self.path, given),
        )
        if wording.subject and self.row and (changed := wording.subject.changed_since(self.row)):
            entry.action += f" ({', '.join(changed)})"
        if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            entry.action += " (it failed part way)"
        subject = self.subject or (given.get(wording.named_by, "") if wording.named_by else "")
        if isinstance(subject, User):
            entry.person = subject
        elif isinstance(subject, Worker):
            entry.worker = subject
        else:
            entry.thing = str(subject).replace("\0", "")[:255]
        return entry

    def _note_write(self) -> None:
        self.has_written = True


def _is_for_admins(view: Any, method: str) -> bool:
    """Whether a view is for admins: true unless it says that it is public, or open to a lesser role."""
    if actions := getattr(view, "actions", None):
        least_role = getattr(view.cls, "least_role", None)
        return least_role is None or least_role(actions.get(method.lower())) == Role.ADMIN
    is_public = not hasattr(view, "cls") and not getattr(view, "login_required", True)
    return not is_public and getattr(view, "least_role", Role.ADMIN) == Role.ADMIN


def _fields_of(request: HttpRequest, response: HttpResponseBase) -> Mapping[str, Any]:
    """The fields that a request sent, from a form or through the API."""
    if context := getattr(response, "renderer_context", None):
        with suppress(APIException):
            if isinstance(data := context["request"].data, Mapping):
                return data
    if getattr(request, "auth", None):
        return {}
    return {**request.POST.dict(), "file": request.FILES.get("file", "")}


def _made_project(response: Any) -> int | None:
    if response.status_code == HTTPStatus.CREATED:
        return response.data["id"]
    return resolve(response.url).kwargs.get("project_id") if hasattr(response, "url") else None
