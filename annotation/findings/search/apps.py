from typing import Any

from django.apps import AppConfig, apps
from django.db import connections
from django.db.models.signals import post_migrate

from annotation.findings.search.triggers import mend_sqlite_index


def _after_migrating(using: str, **_: Any) -> None:
    mend_sqlite_index(connections[using])


class SearchConfig(AppConfig):
    name = "annotation.findings.search"

    def ready(self) -> None:
        post_migrate.connect(_after_migrating, sender=apps.get_app_config("corpus"))
