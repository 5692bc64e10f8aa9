from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.pico.review.highlighting import live_elements, live_versions
from annotation.pico.review.models import STARTER
from annotation.pico.training import promotion, retraining, versions
from annotation.pico.training.models import ModelVersion
from annotation.projects.api_base import AnyAccept, ElementKey, JobSerializer, ProjectViewSet, valid


class ModelVersionSerializer(serializers.ModelSerializer):
    job = JobSerializer(read_only=True)
    snapshot = serializers.IntegerField(source="snapshot.number", read_only=True, allow_null=True)
    elements = serializers.SerializerMethodField()
    live_for = serializers.SerializerMethodField()

    class Meta:
        model = ModelVersion
        read_only_fields = ["number", "parent", "left_out", "facts", "held_out", "sha256"]
        fields = [
            *read_only_fields,
            *("scheme", "method", "start", "backbone", "epochs", "seed"),
            *("snapshot", "elements", "live_for", "job"),
        ]

    def get_elements(self, version: ModelVersion) -> list[str]:
        return [element.key for element in version.elements.all()]

    def get_live_for(self, version: ModelVersion) -> list[str]:
        return [element.key for element in live_elements(version.project).get(version.number, ())]


class LiveModelSerializer(serializers.Serializer):
    element = ElementKey()
    version = serializers.IntegerField(
        min_value=0, max_value=2**31 - 1, allow_null=True, help_text="0 is the starter, and null is no model."
    )


class Models(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    """Model versions. Creating one retrains, and first aggregates the votes if they have changed."""

    serializer_class = ModelVersionSerializer
    lookup_field = "number"

    def get_queryset(self) -> QuerySet[ModelVersion]:
        return self.project.model_versions.select_related("job", "snapshot")

    @extend_schema(responses={202: ModelVersionSerializer})
    def create(self, request: Request, **path: int) -> Response:
        given = valid(ModelVersionSerializer, request.data)
        return self.accepted(retraining.start_training(self.project, **given))

    @extend_schema(request=None, responses={202: ModelVersionSerializer})
    @action(["POST"], detail=True)
    def promote(self, request: Request, **path: int) -> Response:
        """Makes this version live for all of its elements, and highlights the project with it."""
        version = self.get_object()
        promotion.make_live(self.project, version.number)
        return self.accepted(version)

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=False, url_path="starter/promote")
    def promote_starter(self, request: Request, **path: int) -> Response:
        """Goes back to the starter model, for the elements that it knows."""
        promotion.make_live(self.project, STARTER)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=LiveModelSerializer, responses=LiveModelSerializer(many=True))
    @action(["GET", "POST"], detail=False, pagination_class=None)
    def live(self, request: Request, **path: int) -> Response:
        """Each element's live model. Posting chooses one element's, or takes its model away."""
        if request.method == "POST":
            given = valid(LiveModelSerializer, request.data, self)
            promotion.make_live(self.project, given["version"], [given["element"]])
        live = live_versions(self.project)
        rows = [{"element": one, "version": live.get(one)} for one in self.project.elements.all()]
        return Response(LiveModelSerializer(rows, many=True).data)

    @extend_schema(responses={(200, "application/zip"): bytes})
    @action(["GET"], detail=True, content_negotiation_class=AnyAccept)
    def download(self, request: Request, **path: int) -> FileResponse:
        """The model folder, as a zip."""
        return versions.download(self.get_object())
