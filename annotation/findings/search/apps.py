"""Restores the full-text index's triggers after every migration."""

from typing import Any

from django.apps import AppConfig, apps
from django.db import connections
from django.db.models.signals import post_migrate


class SearchConfig(AppConfig):
    name = "annotation.findings.search"

    def ready(self) -> None:
        # Django sends the signal only for apps with models, and this one has none.
        post_migrate.connect(_after_migrating, sender=apps.get_app_config("corpus"))


def _after_migrating(using: str, **_: Any) -> None:
    from annotation.findings.search.free_text import mend_sqlite_index

    mend_sqlite_index(connections[using])
