"""Who may open a project. Fetching it and checking the role are one step, so no view can skip the check."""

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

# Who may export the evidence table, spans, references, screening decisions and PRISMA.
EXPORT_ROLE = Role.REVIEWER


def require_member(user: User, project_id: int, role: Role) -> Membership:
    """The user's membership, if it has at least this role. An outsider gets a 404."""
    memberships = Membership.objects.select_related("project", "user")
    # Through a subquery, since a foreign key's own lookup overflows on an absurd id.
    member = get_object_or_404(memberships, user=user, project__in=Project.objects.filter(id=project_id))
    if not member.has_role(role):
        raise PermissionDenied(f"This needs the {role} role, and yours in this project is {member.role}.")
    return member


def project_view(role: Role) -> Callable[[View], View]:
    """Limits a view to a role. The view and its templates get the membership in place of the project's id."""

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
