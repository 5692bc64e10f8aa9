"""Writes the installation into a backup, while it goes on working."""

import socket
from collections.abc import Iterator
from pathlib import Path

from django.db import connection
from django.db.models import Field, FileField, JSONField
from django.utils import timezone
from tqdm import tqdm

from reviewapp.backups import dialects, secret_key, stored_files
from reviewapp.backups.backup_zip import FILES, SECRET_KEY, BackupManifest, new_backup
from reviewapp.backups.console import bar, explained, say
from reviewapp.backups.dialects import query, quoted
from reviewapp.backups.schema import Schema, Table, columns_of, has_accounts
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
    tables = schema.tables(schema.applied)
    manifest = BackupManifest(database=connection.vendor)
    for app, name in sorted(schema.applied):
        manifest.migrations.setdefault(app, []).append(name)
    with new_backup(path, manifest, source=repr([socket.gethostname(), dialects.address()])) as writer:
        # Files have no snapshot. Copying them just before it and just after catches both those
        # that are about to be deleted and those that have only now arrived.
        earlier = _add_files(writer, skip=set())
        with dialects.current().consistent_reads():
            query("SELECT count(*) FROM django_migrations")  # The moment is that of the first query.
            manifest.made_at = timezone.now().isoformat(timespec="seconds")
            _add_files(writer, skip=earlier)
            _add_tables(writer, tables)
            if missing := _files_named_in(tables).difference(manifest.file_keys):
                say(
                    "Files that the database names but the storage lacks, and so the backup too: "
                    f"{len(missing):,}, such as {min(missing)}."
                )
        if with_key and (key := secret_key.to_store()):
            writer.add(SECRET_KEY, [key.encode()])
    if needs_files and missing and not manifest.file_keys:
        raise Refusal(
            f"{path} has the database but none of its files. "
            "Check that PICOLIGHT_DATA and PICOLIGHT_S3_URL are as the app has them."
        )
    return manifest


def _add_files(writer: ZipWriter, skip: set[str]) -> set[str]:
    """Adds the storage's files, and returns the keys that it has handled."""
    keys = [key for key in stored_files.stored_keys() if key not in skip]
    with bar("Copying files", len(keys), "file") as progress:
        for key in keys:
            if not stored_files.is_safe(key):
                say(f"Left out {key!r}, which is not a name that Picolight gives to a file.")
            elif chunks := stored_files.read(key):
                writer.add(FILES + key, chunks)
            progress.update()
    return set(keys)


def _add_tables(writer: ZipWriter, tables: list[Table]) -> None:
    with bar("Copying rows", sum(table._base_manager.count() for table in tables), "row") as progress:
        for table in tables:
            name, serial = table._meta.db_table, table._meta.auto_field
            last_id = dialects.current().last_id(name, str(serial.column)) if serial else 0
            writer.add_table(name, list(columns_of(table)), _batches(table, progress), last_id=last_id)


def _files_named_in(tables: list[Table]) -> set[str]:
    return {
        key
        for table in tables
        for field in table._meta.local_concrete_fields
        if isinstance(field, FileField)
        for key in table._base_manager.values_list(field.name, flat=True)
        if key
    }


def _batches(table: Table, progress: tqdm) -> Iterator[list[bytes]]:
    """A table's rows as lines, in the order of their ids."""
    fields = table._meta.local_concrete_fields
    converters = list(map(dialects.to_backup, fields))
    columns, name = ", ".join(map(_selected, fields)), quoted(table._meta.db_table)
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {columns} FROM {name} ORDER BY {quoted(str(table._meta.pk.column))}")
        # A row may hold a few bytes or megabytes, so each fetch is sized by those before it.
        at_once, longest = 1, 0
        while rows := cursor.fetchmany(at_once):
            lines = lines_of(dialects.converted(rows, converters))
            longest = max(longest, *map(len, lines))
            at_once = min(2 * at_once, MAX_ROWS_PER_FETCH, 1 + BYTES_PER_FETCH // longest)
            yield lines
            progress.update(len(lines))


def _selected(field: Field) -> str:
    """A column's SQL. JSON is read as text, which keeps its null apart from SQL's."""
    column = quoted(str(field.column))
    return f"CAST({column} AS text)" if isinstance(field, JSONField) else column
