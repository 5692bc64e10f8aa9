"""What an archive says about itself."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from rest_framework import serializers

from reviewapp.backups.schema import Key
from reviewapp.errors import Refusal

NAME = "picolight-backup.json"
# Raise it when the layout changes, and keep reading the earlier ones.
FORMAT = 1
FILES = "files/"
SECRET_KEY = "secret-key"


class Damaged(Refusal):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"This backup is damaged or has been edited: {cause}. Copy it again, or use another."
        )


class FromNewerRelease(Refusal):
    def __init__(self) -> None:
        super().__init__("A newer release of Picolight made this backup. Upgrade this one, and try again.")


@dataclass
class Manifest:
    format: int = FORMAT
    made_at: str = ""
    database: str = ""
    # By app, the names of those applied.
    migrations: dict[str, list[str]] = field(default_factory=dict)
    # By name, the `columns`, the count of `rows`, and the `last_id` that the table has given out.
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Each other part of the zip, with its SHA-256.
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def applied(self) -> set[Key]:
        return {(app, name) for app, names in self.migrations.items() for name in names}

    @property
    def rows(self) -> int:
        return sum(table["rows"] for table in self.tables.values())

    @property
    def file_keys(self) -> list[str]:
        return [path.removeprefix(FILES) for path in self.checksums if path.startswith(FILES)]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, content: bytes) -> "Manifest":
        try:
            given = json.loads(content)
            # Before anything else, since a later format may have another shape.
            if given["format"] > FORMAT:
                raise FromNewerRelease
            shape = ManifestShape(data=given)
            shape.is_valid(raise_exception=True)
        except (ValueError, TypeError, KeyError, RecursionError, serializers.ValidationError) as error:
            raise Damaged(f"{NAME} cannot be read") from error
        return cls(**shape.validated_data)


class TableShape(serializers.Serializer):
    columns = serializers.ListField(child=serializers.CharField())
    rows = serializers.IntegerField(min_value=0)
    last_id = serializers.IntegerField(min_value=0, max_value=2**63 - 1)


class ManifestShape(serializers.Serializer):
    format = serializers.IntegerField(min_value=1)
    made_at = serializers.CharField()
    database = serializers.CharField()
    migrations = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    tables = serializers.DictField(child=TableShape())
    checksums = serializers.DictField(child=serializers.CharField())


def path_of(table: str) -> str:
    return f"tables/{table}.jsonl"
