"""Fetching a project and authorising its user are one step, so that no view can skip the second."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from annotation.projects.models import Membership, Project, Role
from reviewapp.accounts.models import User
from reviewapp.accounts.views import signed_in

View = Callable[..., HttpResponseBase]


def require_member(user: User, project_id: int, role: Role) -> Membership:
    """To an outsider, the project does not exist."""
    memberships = Membership.objects.select_related("project", "user")
    # Through a subquery, since a foreign key's own lookup overflows on an absurd id.
    member = get_object_or_404(memberships, user=user, project__in=Project.objects.filter(id=project_id))
    if not member.has_role(role):
        raise PermissionDenied(f"This needs the {role} role, and yours in this project is {member.role}.")
    return member


def project_view(role: Role) -> Callable[[View], View]:
    """The view gets the user's membership in place of the project's id, and so do its templates."""

    def decorate(view: View) -> View:
        @wraps(view)
        def authorised(request: HttpRequest, project_id: int, **path: Any) -> HttpResponseBase:
            member = require_member(signed_in(request), project_id, role)
            request.member = member  # type: ignore[attr-defined]
            return view(request, member, **path)

        authorised.least_role = role  # type: ignore[attr-defined]
        return authorised

    return decorate


def template_context(request: HttpRequest) -> dict[str, Any]:
    member = getattr(request, "member", None)
    return {"member": member, "project": member.project} if member else {}
