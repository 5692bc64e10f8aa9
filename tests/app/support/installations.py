"""Lets the tests' one database stand for several installations in turn, each with a folder of its own."""

import hashlib
import json
import os
import subprocess
import sys
from itertools import count

from django.apps import apps
from django.core.files.storage import default_storage
from django.core.management import call_command

from reviewapp.backups.stored_files import stored_keys
from reviewapp.checked_zips import BACKUP
from reviewapp.environment import secret_key
from tests.app.support.archiving import unzipped, zipped


class Installations:
    def __init__(self, settings, folder):
        self.settings = settings
        self._folders = (folder / f"data-{number}" for number in count())
        self.open_folder()

    def open_folder(self):
        self.settings.DATA = next(self._folders)
        self.settings.DATA.mkdir()
        self.settings.MEDIA_ROOT = self.settings.DATA / "files"
        self.restart()

    def start_afresh(self):
        call_command("flush", interactive=False, verbosity=0)
        self.open_folder()

    def restart(self):
        self.settings.SECRET_KEY = secret_key(self.settings.DATA)


def picolight(*arguments, data):
    """In a process of its own, on SQLite."""
    variables = os.environ | {"PICOLIGHT_DATA": str(data), "DATABASE_URL": ""}
    command = [sys.executable, "-m", "reviewapp", *map(str, arguments)]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def all_rows():
    def plain(row):
        return {name: bytes(value) if isinstance(value, memoryview) else value for name, value in row.items()}

    return {
        model._meta.label_lower: list(map(plain, model._base_manager.order_by("pk").values()))
        for model in apps.get_models(include_auto_created=True)
    }


def all_files():
    def content(key):
        with default_storage.open(key) as file:
            return file.read()

    return {key: content(key) for key in stored_keys()}


class EditedBackup:
    """Its checksums are kept true to the changes."""

    def __init__(self, path):
        self.path, self.parts = path, unzipped(path.read_bytes())
        self.manifest = json.loads(self.parts.pop(BACKUP.manifest_name))

    def change(self, table, **values):
        """In its last row."""
        *others, last = self.parts[f"tables/{table}.jsonl"].splitlines(keepends=True)
        row = dict(zip(self.manifest["tables"][table]["columns"], json.loads(last), strict=True)) | values
        self.parts[f"tables/{table}.jsonl"] = b"".join([*others, json.dumps([*row.values()]).encode(), b"\n"])

    def save(self):
        checksums = {path: hashlib.sha256(part).hexdigest() for path, part in self.parts.items()}
        manifest = json.dumps(self.manifest | {"checksums": checksums})
        self.path.write_bytes(zipped({**self.parts, BACKUP.manifest_name: manifest}))
