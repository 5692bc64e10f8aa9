"""Writes the installation into a backup, while it goes on working."""

import socket
from collections.abc import Iterator
from pathlib import Path

from django.db import connection
from django.db.models import Field, FileField, JSONField
from django.utils import timezone
from tqdm import tqdm

from reviewapp.backups import conversions, dialects, secret_key, stored_files
from reviewapp.backups.backup_zip import FILES, SECRET_KEY, BackupManifest, new_backup
from reviewapp.backups.console import bar, explained, say
from reviewapp.backups.dialects import query, quoted
from reviewapp.backups.schema import Schema, Table, has_accounts
from reviewapp.checked_zips import ZipWriter, lines_of
from reviewapp.errors import Refusal
from reviewapp.locks import schema_lock

MAX_ROWS_PER_FETCH = 2000
BYTES_PER_FETCH = 4_000_000


def backup(path: Path) -> None:
    """`picolight backup` writes the database, the files and the secret key into a new file."""
    with explained("backup", path.parent), schema_lock():
        manifest = save(path, needs_files=True)
    print(f"Backed up {manifest.summary} to {path}. It holds secrets, so keep it private.")


def save(path: Path, needs_files: bool = False, with_key: bool = True) -> BackupManifest:
    """Writes a backup. Hold the schema lock. With `needs_files`, finding none of them is a failure."""
    schema = Schema()
    schema.require_usable()
    if not has_accounts():
        raise Refusal(
            "This installation has no account, so there is nothing to back up. "
            "Check PICOLIGHT_DATA and DATABASE_URL."
        )
    manifest = BackupManifest()
    with new_backup(path, manifest, source=repr([socket.gethostname(), dialects.address()])) as writer:
        saver = _Saver(writer, manifest, schema)
        saver.save()
        if with_key and (key := secret_key.to_store()):
            writer.add(SECRET_KEY, [key.encode()])
    if needs_files and saver.missing and not manifest.file_keys:
        raise Refusal(
            f"{path} has the database but none of its files. "
            "Check that PICOLIGHT_DATA and PICOLIGHT_S3_URL are as the app has them."
        )
    return manifest


class _Saver:
    """Copies the rows of one moment into a backup, with the files that they name."""

    def __init__(self, writer: ZipWriter, manifest: BackupManifest, schema: Schema) -> None:
        self.writer, self.manifest, self.schema = writer, manifest, schema
        self.database = dialects.current()
        self.keys_seen: set[str] = set()
        self.missing: list[str] = []

    def save(self) -> None:
        tables = self.schema.tables(self.schema.applied)
        # Files have no snapshot. Copying them just before it and just after catches both those
        # that are about to be deleted and those that have only now arrived.
        self._add_new_files()
        with self.database.consistent_reads():
            query("SELECT count(*) FROM django_migrations")  # The moment is that of the first query.
            self.manifest.made_at = timezone.now().isoformat(timespec="seconds")
            self._add_new_files()
            self._add_tables(tables)
            self._report_missing_files(tables)
        self.manifest.database = connection.vendor
        for app, name in sorted(self.schema.applied):
            self.manifest.migrations.setdefault(app, []).append(name)

    def _add_new_files(self) -> None:
        new = [key for key in stored_files.stored_keys() if key not in self.keys_seen]
        self.keys_seen.update(new)
        with bar("Copying files", len(new), "file") as progress:
            for key in new:
                if not stored_files.is_safe(key):
                    say(f"Left out {key!r}, which is not a name that Picolight gives to a file.")
                elif chunks := stored_files.read(key):
                    self.writer.add(FILES + key, chunks)
                progress.update()

    def _add_tables(self, tables: list[Table]) -> None:
        with bar("Copying rows", sum(table._base_manager.count() for table in tables), "row") as progress:
            for table in tables:
                name, serial = table._meta.db_table, table._meta.auto_field
                columns = [str(field.column) for field in table._meta.local_concrete_fields]
                last_id = self.database.last_id(name, str(serial.column)) if serial else 0
                self.writer.add_table(name, columns, _batches(table, progress), last_id=last_id)

    def _report_missing_files(self, tables: list[Table]) -> None:
        named = {
            key
            for table in tables
            for field in table._meta.local_concrete_fields
            if isinstance(field, FileField)
            for key in table._base_manager.values_list(field.name, flat=True)
            if key
        }
        self.missing = sorted(named.difference(self.manifest.file_keys))
        if self.missing:
            say(
                "Files that the database names but the storage lacks, and so the backup too: "
                f"{len(self.missing):,}, such as {self.missing[0]}."
            )


def _batches(table: Table, progress: tqdm) -> Iterator[list[bytes]]:
    """A table's rows as lines, in the order of their ids."""
    fields = table._meta.local_concrete_fields
    converters = list(map(conversions.to_backup, fields))
    columns, name = ", ".join(map(_selected, fields)), quoted(table._meta.db_table)
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {columns} FROM {name} ORDER BY {quoted(str(table._meta.pk.column))}")
        # A row may hold a few bytes or megabytes, so each fetch is sized by those before it.
        at_once, longest = 1, 0
        while rows := cursor.fetchmany(at_once):
            lines = lines_of(conversions.converted(rows, converters))
            longest = max(longest, *map(len, lines))
            at_once = min(2 * at_once, MAX_ROWS_PER_FETCH, 1 + BYTES_PER_FETCH // longest)
            yield lines
            progress.update(len(lines))


def _selected(field: Field) -> str:
    """A column's SQL. JSON is read as text, which keeps its null apart from SQL's."""
    column = quoted(str(field.column))
    return f"CAST({column} AS text)" if isinstance(field, JSONField) else column
