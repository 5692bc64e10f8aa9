"""The first thing read from an archive: what made it, and what it holds."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

from django.db.migrations.loader import MigrationLoader
from rest_framework import serializers

from annotation.management.archives.tables import RENAMED_COLUMNS, RENAMED_TABLES, TABLES
from reviewapp.errors import Refusal

NAME = "picolight-project.json"
# Raise it where an archive's layout or a column's meaning changes, and keep reading the earlier ones.
FORMAT = 1
PEOPLE = "people"
PEOPLE_COLUMNS = ("id", "username", "date_joined", "role")


class Damaged(Refusal):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"This archive is damaged or has been edited: {cause}. Download it again, or make a new one."
        )


@cache
def migrations_here() -> dict[str, int]:
    """The number of the last one in each app that has archived tables."""
    apps = {table.model._meta.app_label for table in TABLES}
    leaves = MigrationLoader(None).graph.leaf_nodes()
    return {app: int(name.partition("_")[0]) for app, name in leaves if app in apps}


@dataclass
class Manifest:
    made_at: datetime
    format: int = FORMAT
    migrations: dict[str, int] = field(default_factory=migrations_here)
    # By name, the `columns` and the count of `rows`. Empty tables are left out.
    # One that has been read also has each table's `path`.
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Each other file of the zip, with its SHA-256.
    checksums: dict[str, str] = field(default_factory=dict)
    # Those that rows name, but that the installation had lost.
    lost_files: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return sum(table["rows"] for table in self.tables.values())

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1, default=datetime.isoformat)

    @classmethod
    def from_json(cls, content: bytes) -> "Manifest":
        try:
            given = json.loads(content)
            # Before anything else, since a later format may have another shape.
            _refuse_if_newer(given["format"] > FORMAT)
            shape = ManifestShape(data=given)
            shape.is_valid(raise_exception=True)
        except (ValueError, TypeError, KeyError, RecursionError, serializers.ValidationError) as error:
            raise Damaged(f"{NAME} cannot be read") from error
        manifest = cls(**shape.validated_data)
        manifest.tables = dict(_as_named_today(name, table) for name, table in manifest.tables.items())
        manifest._check_tables()
        return manifest

    def _check_tables(self) -> None:
        here = migrations_here()
        _refuse_if_newer(any(number > here.get(app, 0) for app, number in self.migrations.items()))
        known = {PEOPLE: set(PEOPLE_COLUMNS)} | {one.name: {*one.columns, *one.retired} for one in TABLES}
        for name, table in self.tables.items():
            columns = table["columns"]
            if len(known.get(name, set()).intersection(columns)) < len(columns) or columns[0] != "id":
                raise Damaged(f"the table {name:.60} is not as Picolight writes it")
        if self.tables.get(TABLES[0].name, {}).get("rows") != 1:
            raise Damaged("it does not hold exactly one project")


class TableShape(serializers.Serializer):
    columns = serializers.ListField(child=serializers.CharField(), allow_empty=False)
    rows = serializers.IntegerField(min_value=0)


class ManifestShape(serializers.Serializer):
    made_at = serializers.DateTimeField()
    format = serializers.IntegerField(min_value=1)
    migrations = serializers.DictField(child=serializers.IntegerField())
    tables = serializers.DictField(child=TableShape())
    checksums = serializers.DictField(child=serializers.CharField())
    lost_files = serializers.ListField(child=serializers.CharField())


def _as_named_today(stored_name: str, table: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    name = RENAMED_TABLES.get(stored_name, stored_name)
    columns = [RENAMED_COLUMNS.get(name, {}).get(column, column) for column in table["columns"]]
    return name, {"columns": columns, "rows": table["rows"], "path": path_of(stored_name)}


def _refuse_if_newer(is_newer: bool) -> None:
    if is_newer:
        raise Refusal("A newer release of Picolight made this archive. Upgrade this one, and try again.")


def path_of(table: str) -> str:
    return f"tables/{table}.jsonl"
