"""Adds deletion to the API's projects and elements."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.management.deleting import services
from annotation.projects import api
from annotation.projects.access import require_member
from annotation.projects.api_base import JobSerializer
from annotation.projects.models import Role
from annotation.projects.services import deletions_seen_by
from reviewapp.accounts.views import signed_in

CONFIRM = OpenApiParameter("confirm", str, required=True, description="Its name, to show that you mean it.")


class DeletionSerializer(serializers.Serializer):
    goes = serializers.DictField(
        child=serializers.IntegerField(), help_text="How many of each thing would go."
    )
    obstacle = serializers.CharField(help_text="Why it cannot be deleted now, if there is a reason.")
    job = JobSerializer(allow_null=True, help_text="Once its deletion has been started.")


class Projects(api.Projects):
    @extend_schema(parameters=[CONFIRM], responses={202: JobSerializer})
    def destroy(self, request: Request, project_id: int) -> Response:
        """Deletes the project for good. Follow the job at `deletion`."""
        member = require_member(signed_in(request), project_id, Role.ADMIN)
        job = services.start_deleting_project(member, request.query_params.get("confirm", ""))
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)

    @extend_schema(responses=DeletionSerializer)
    @action(["GET"], detail=True)
    def deletion(self, request: Request, project_id: int) -> Response:
        """What deleting the project would take away. For a day after you have deleted it, the job."""
        if started := deletions_seen_by(signed_in(request)).filter(project_id=project_id).first():
            return Response(DeletionSerializer({"goes": {}, "obstacle": "", "job": started.job}).data)
        project = self.get_object()
        return Response(DeletionSerializer(services.preview_project(project) | {"job": None}).data)


class Elements(api.Elements):
    @extend_schema(parameters=[CONFIRM], responses={202: JobSerializer})
    def destroy(self, request: Request, **path: int) -> Response:
        """Deletes the element for good, with its votes and spans."""
        job = services.start_deleting_element(self.get_object(), request.query_params.get("confirm", ""))
        return Response(JobSerializer(job).data, status.HTTP_202_ACCEPTED)

    @extend_schema(responses=DeletionSerializer)
    @action(["GET"], detail=True)
    def deletion(self, request: Request, **path: int) -> Response:
        """What deleting the element would take away."""
        element = self.get_object()
        return Response(
            DeletionSerializer(services.preview_element(element) | {"job": element.deletion}).data
        )
