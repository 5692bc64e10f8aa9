"""What every app's API builds on: views that check a role, and shared fields."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers, status, viewsets
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.projects.access import require_member
from annotation.projects.models import Membership, Project, Role
from reviewapp.accounts.services import require_site_admin
from reviewapp.accounts.views import signed_in
from reviewapp.jobs.models import Job


class ProjectViewSet(viewsets.GenericViewSet):
    """Routes inside a project. Each is for admins, unless `roles` opens its action to a lesser role."""

    roles: dict[str, Role] = {}
    lookup_value_converter = "int"
    member: Membership
    project: Project

    @classmethod
    def least_role(cls, action: str | None) -> Role:
        return cls.roles.get(action or "", Role.ADMIN)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.member = require_member(signed_in(request), kwargs["project_id"], self.least_role(self.action))
        self.project = self.member.project

    def accepted(self, instance: object) -> Response:
        """The reply to a request that started a job."""
        return Response(self.get_serializer(instance).data, status.HTTP_202_ACCEPTED)

    def paged(self, serializer_class: type[serializers.BaseSerializer], rows: Any) -> Response:
        """The page of `rows` that the request asks for."""
        page, context = self.paginate_queryset(rows), self.get_serializer_context()
        return self.get_paginated_response(serializer_class(page, many=True, context=context).data)


class SiteViewSet(viewsets.GenericViewSet):
    """Routes for the site's admin."""

    lookup_value_converter = "int"

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        require_site_admin(signed_in(request))


@extend_schema_field(int)
class InProject(serializers.SlugRelatedField):
    """One of the project's own imports or documents, by its id."""

    def __init__(self, relation: str, slug_field: str = "id", **options: Any) -> None:
        super().__init__(slug_field, **options)
        self.relation = relation

    def get_queryset(self) -> QuerySet[Any]:
        return getattr(self.context["view"].project, self.relation).all()

    def to_internal_value(self, data: Any) -> Any:
        # As text, since 1e999 and 1.5 would overflow or be rounded on their way to an id.
        return super().to_internal_value(str(data))


@extend_schema_field(str)
class ElementKey(InProject):
    def __init__(self, **options: Any) -> None:
        super().__init__("elements", "key", **options)


class AnyAccept(DefaultContentNegotiation):
    """For downloads, which would otherwise be refused to a client that asks for the file's own type."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


def valid(serializer_class: type[serializers.BaseSerializer], data: Any, view: Any = None) -> dict[str, Any]:
    """The checked values, or a 400. Fields that look in the project need the `view`."""
    serializer = serializer_class(data=data, context={"view": view})
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = [
            *("id", "title", "status", "cancellable", "cancel_requested", "done", "total", "seconds_left"),
            *("curve", "log", "error", "created_at", "finished_at"),
        ]
