from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, parsers, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.management.archives import contributors, element_files, services
from annotation.management.archives.models import Archive, Contributor, Restoration
from annotation.projects.api import ElementSerializer
from annotation.projects.api_base import AnyAccept, JobSerializer, ProjectViewSet, valid
from annotation.projects.services import require_site_admin
from reviewapp.accounts.views import signed_in
from reviewapp.jobs import services as jobs

UNBLIND = OpenApiParameter(
    "unblind", enum=["true"], description="Take it although it holds blind work that is hidden from you."
)


class ArchiveSerializer(serializers.ModelSerializer):
    job = JobSerializer(read_only=True)

    class Meta:
        model = Archive
        fields = ["id", "size", "job"]


class Archives(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, ProjectViewSet):
    """The whole project as one zip. Finishing one deletes the one before."""

    serializer_class = ArchiveSerializer

    def get_queryset(self) -> QuerySet[Archive]:
        return self.project.archives.select_related("job")

    @extend_schema(request=None, responses={202: ArchiveSerializer})
    def create(self, request: Request, **path: int) -> Response:
        return self.accepted(services.start_archive(self.project))

    def perform_destroy(self, instance: Archive) -> None:
        services.drop(instance)

    @extend_schema(parameters=[UNBLIND], responses={(200, "application/zip"): OpenApiTypes.BINARY})
    @action(["GET"], detail=True, content_negotiation_class=AnyAccept)
    def download(self, request: Request, **path: int) -> FileResponse:
        unblind = request.query_params.get("unblind") == "true"
        return services.download(self.get_object(), self.member.user, unblind)


class ContributorSerializer(serializers.ModelSerializer):
    username = serializers.CharField(source="user.username")
    role = serializers.CharField(help_text="The one that they had. Blank if they had left.")

    class Meta:
        model = Contributor
        fields = ["id", "username", "role"]


class HeirSerializer(serializers.Serializer):
    member = serializers.IntegerField(required=False, help_text="An id from `members/`.")
    username = serializers.CharField(
        required=False, max_length=150, help_text="Or a username. The site's admin may name any account."
    )

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if len(given) != 1:
            raise serializers.ValidationError("Give either member or username.")
        return given


class Contributors(mixins.ListModelMixin, ProjectViewSet):
    """In a restored project, those whom the archive named and who are not members."""

    serializer_class = ContributorSerializer

    def get_queryset(self) -> QuerySet[Contributor]:
        return contributors.absent_from(self.project)

    @extend_schema(request=HeirSerializer, responses={204: None})
    @action(["POST"], detail=True, url_path="hand-over")
    def hand_over(self, request: Request, **path: int) -> Response:
        """Gives the work of someone who is matched to no account here to one, for good."""
        contributor, given = self.get_object(), valid(HeirSerializer, request.data)
        if "member" in given:
            given["username"] = get_object_or_404(self.project.memberships, id=given["member"]).user.username
        contributors.hand_over(self.member, contributor, given["username"])
        return Response(status=status.HTTP_204_NO_CONTENT)


class RestorationSerializer(serializers.ModelSerializer):
    file = serializers.FileField(write_only=True)
    match = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        write_only=True,
        help_text="NAME=ACCOUNT gives the work of a person in the archive to an account here. Repeat it.",
    )
    job = JobSerializer(read_only=True)

    class Meta:
        model = Restoration
        read_only_fields = ["project", "notes"]
        fields = ["id", "file", "name", "keep_members", "match", "job", *read_only_fields]


class Restorations(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """The site's admin restores an archive as a new project. `project` is set once the job is done."""

    serializer_class = RestorationSerializer
    queryset = Restoration.objects.none()
    parser_classes = [parsers.MultiPartParser]
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet[Restoration]:
        return Restoration.objects.filter(created_by=self.request.user.pk).select_related("job")

    @extend_schema(responses={202: RestorationSerializer})
    def create(self, request: Request) -> Response:
        require_site_admin(user := signed_in(request))
        restoration = services.restore_upload(user, **valid(RestorationSerializer, request.data))
        return Response(RestorationSerializer(restoration).data, status.HTTP_202_ACCEPTED)

    @extend_schema(request=None, responses={202: RestorationSerializer})
    @action(["POST"], detail=True)
    def cancel(self, request: Request, **path: int) -> Response:
        restoration = self.get_object()
        jobs.cancel(restoration.job)
        return Response(RestorationSerializer(restoration).data, status.HTTP_202_ACCEPTED)


class ElementFileSerializer(serializers.Serializer):
    file = serializers.FileField()


class ElementFiles(ProjectViewSet):
    """An element as a zip of its wording, examples and model."""

    parser_classes = [parsers.MultiPartParser]
    content_negotiation_class = AnyAccept
    pagination_class = None

    @extend_schema(
        parameters=[OpenApiParameter("id", int, "path")], responses={(200, "application/zip"): bytes}
    )
    def retrieve(self, request: Request, **path: int) -> FileResponse:
        """Exports the element with this id."""
        return element_files.export_element(get_object_or_404(self.project.elements, id=path["pk"]))

    @extend_schema(request=ElementFileSerializer, responses={201: ElementSerializer(many=True)})
    def create(self, request: Request, **path: int) -> Response:
        """Imports an exported element, or those of an elements file."""
        added = element_files.import_elements(
            self.project, valid(ElementFileSerializer, request.data)["file"]
        )
        return Response(ElementSerializer(added, many=True).data, status.HTTP_201_CREATED)
