from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers

from annotation.management.audit.models import Entry, entries
from annotation.projects.api_base import ProjectViewSet, SiteViewSet


class AuditEntrySerializer(serializers.ModelSerializer):
    actor = serializers.CharField(source="actor.username", allow_null=True)
    subject = serializers.CharField(help_text="What it was done to. It may be empty.")

    class Meta:
        model = Entry
        fields = ["id", "created_at", "actor", "by_api", "project", "route", "action", "subject"]


class ProjectLog(mixins.ListModelMixin, ProjectViewSet):
    """What the project's admins have done, newest first."""

    serializer_class = AuditEntrySerializer

    def get_queryset(self) -> QuerySet[Entry]:
        return entries().filter(project=self.project)


@extend_schema_view(list=extend_schema(operation_id="site_audit_list"))
class SiteLog(mixins.ListModelMixin, SiteViewSet):
    """What admins have done in every project and to accounts, newest first."""

    serializer_class = AuditEntrySerializer
    queryset = entries()
