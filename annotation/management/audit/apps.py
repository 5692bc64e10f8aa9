"""Has the audit log hear of people who join a project."""

from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "annotation.management.audit"

    def ready(self) -> None:
        from annotation.management.audit.models import log_admission
        from annotation.projects.people import admitted

        admitted.connect(log_admission)
