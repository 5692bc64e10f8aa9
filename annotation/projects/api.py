from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.projects import people
from annotation.projects.access import require_member
from annotation.projects.api_base import JobSerializer, ProjectViewSet, valid
from annotation.projects.models import Element, Membership, Project, Role
from annotation.projects.services import (
    change_element,
    create_element,
    create_project,
    require_site_admin,
    set_sensitive,
)
from reviewapp.accounts.views import signed_in
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job
from reviewapp.pages import link_to_share


class ProjectSerializer(serializers.ModelSerializer):
    class Meta:
        model = Project
        fields = ["id", "name", "description", "votes_per_sentence", "sensitive", "retrain_after", "is_demo"]
        read_only_fields = ["is_demo"]


class Projects(
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    viewsets.GenericViewSet,
):
    """The projects that you belong to. Only the site's admin may create one."""

    serializer_class = ProjectSerializer
    queryset = Project.objects.none()
    lookup_url_kwarg = "project_id"
    lookup_value_converter = "int"
    narrows_to_token = ["list"]

    def get_queryset(self) -> QuerySet[Project]:
        projects = Project.objects.filter(memberships__user=self.request.user.pk)
        only = getattr(self.request.auth, "project_id", None)
        return projects.filter(id=only) if only else projects

    def get_object(self) -> Project:
        role = Role.WORKER if self.action == "retrieve" else Role.ADMIN
        return require_member(signed_in(self.request), self.kwargs["project_id"], role).project

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        require_site_admin(signed_in(request))
        return super().create(request, *args, **kwargs)

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = create_project(signed_in(self.request), **serializer.validated_data)

    def perform_update(self, serializer: serializers.BaseSerializer) -> None:
        sensitive = serializer.validated_data.pop("sensitive", None)
        project = serializer.save()
        if sensitive not in (None, project.sensitive):
            set_sensitive(project, sensitive)


class ElementSerializer(serializers.ModelSerializer):
    class Meta:
        model = Element
        fields = [
            *("id", "key", "name", "colour", "question", "ask", "seed_words", "instructions"),
            *("max_words", "max_spans"),
        ]
        read_only_fields = ["key"]


class Elements(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.UpdateModelMixin, ProjectViewSet):
    """The kinds of thing that the project finds in abstracts."""

    serializer_class = ElementSerializer
    roles = {"list": Role.WORKER}

    def get_queryset(self) -> QuerySet[Element]:
        return self.project.elements.all()

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = create_element(self.project, **serializer.validated_data)

    def perform_update(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = change_element(self.get_object(), **serializer.validated_data)


class MemberSerializer(serializers.ModelSerializer):
    username = serializers.CharField(source="user.username", read_only=True)

    class Meta:
        model = Membership
        fields = ["id", "username", "role"]


class InvitationSerializer(serializers.Serializer):
    role = serializers.ChoiceField(Role.choices)
    email = serializers.EmailField(
        required=False, write_only=True, max_length=254, help_text="Also send it here. It is not kept."
    )
    link = serializers.URLField(read_only=True)
    mailed = serializers.BooleanField(read_only=True, help_text="The mail server took it.")


class Members(mixins.ListModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin, ProjectViewSet):
    """The project's people and their roles."""

    serializer_class = MemberSerializer

    def get_queryset(self) -> QuerySet[Membership]:
        return self.project.memberships.select_related("user")

    def perform_update(self, serializer: Any) -> None:
        people.change_role(
            serializer.instance, serializer.validated_data.get("role", serializer.instance.role)
        )

    def perform_destroy(self, instance: Membership) -> None:
        people.remove(instance)

    @extend_schema(request=InvitationSerializer, responses={201: InvitationSerializer})
    @action(["POST"], detail=False)
    def invite(self, request: Request, **path: int) -> Response:
        """A link that lets one person join, within a week."""
        given = valid(InvitationSerializer, request.data)
        path_to_join, mailed = people.send_invitation(self.member, **given)
        reply = {"role": given["role"], "link": link_to_share(request, path_to_join), "mailed": mailed}
        return Response(reply, status.HTTP_201_CREATED)


class Jobs(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    """Background work. Poll a job until its status is done, failed or cancelled."""

    serializer_class = JobSerializer

    def get_queryset(self) -> QuerySet[Job]:
        return self.project.jobs.all()

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(["POST"], detail=True)
    def cancel(self, request: Request, **path: int) -> Response:
        job = self.get_object()
        jobs.cancel(job)
        return self.accepted(job)
