"""Fills an empty installation from a backup.

Nothing changes until every check has passed. From when the rows are committed until the end, the database is
marked as half restored: nothing starts on it, and another restore may replace it.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.db import DataError, IntegrityError, connection
from django.db.models import Field, Max
from tqdm import tqdm

from reviewapp.backups import dialects, secret_key, stored_files
from reviewapp.backups.backup_zip import FILES, SECRET_KEY, BackupManifest, BackupReader
from reviewapp.backups.console import bar, cause_of, explained, say
from reviewapp.backups.schema import Schema, Table, columns_of, has_accounts, mark_restoring
from reviewapp.backups.upgrading import FOLDER
from reviewapp.checked_zips import BACKUP, table_path
from reviewapp.errors import Refusal
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job, Status, WorkerDevice
from reviewapp.locks import data_folder_lock, schema_lock

BYTES_PER_WRITE = 1_000_000
BAD_VALUE = (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError)


def restore(path: Path, upgrade: bool = True) -> None:
    """`picolight restore`. Without `upgrade`, the database is left as the backup's release expects it."""
    with explained("restore"), path.open("rb") as file:
        reader = BackupReader(file)
        with data_folder_lock(), schema_lock():
            _restore(reader, path, upgrade)
    print(f"Restored {reader.manifest.summary}, as they were at {reader.manifest.made_at}.")


def _restore(reader: BackupReader, path: Path, upgrade: bool) -> None:
    schema = _require_idle_and_empty()
    tables = _tables_of(reader.manifest, schema)
    reader.verify()
    missing = _files_to_write(reader.manifest, may_replace=schema.is_half_restored)

    say("Making the tables.")
    if schema.is_half_restored:
        with dialects.current().emptied(schema.tables(schema.applied)):
            pass  # Migrations need not go backwards over data.
    schema.move_to(reader.manifest.applied)
    _Loader(reader).load(tables)
    _write_files(reader, missing)
    secret_key.restore(_secret_key(reader, path))
    if upgrade:
        if (schema := Schema()).pending():
            say("Upgrading the database to this release.")
            schema.move_forward()
        jobs.put_back(Job.objects.filter(status=Status.RUNNING), "Restored from a backup")
        WorkerDevice.objects.all().delete()
    mark_restoring(False)


def _require_idle_and_empty() -> Schema:
    if dialects.stays_connected(dialects.current().has_other_users):
        raise Refusal(
            "Something else is connected to this database. Stop Picolight's web, worker and scheduler "
            "processes and any other client, and try again."
        )
    schema = Schema()
    if has_accounts() and not schema.is_half_restored:
        raise Refusal(
            "This installation has accounts, and a restore replaces nothing. Set PICOLIGHT_DATA to a new "
            "folder, and DATABASE_URL, if you use it, to a new database."
        )
    schema.require_known()
    return schema


def _tables_of(manifest: BackupManifest, schema: Schema) -> list[Table]:
    """The backup's tables, as its migrations make them."""
    if schema.unknown(manifest.applied):
        raise BACKUP.too_new()
    if not schema.is_reachable(manifest.applied):
        raise BACKUP.damaged("its list of migrations has a gap")
    tables = schema.tables(manifest.applied)
    expected = {table._meta.db_table: sorted(columns_of(table)) for table in tables}
    listed = {name: sorted(table["columns"]) for name, table in manifest.tables.items()}
    for name in sorted(expected.keys() | listed.keys()):
        if expected.get(name) != listed.get(name):
            raise BACKUP.damaged(f"the table {name!r:.80} is not as its migrations make it")
    return tables


def _files_to_write(manifest: BackupManifest, may_replace: bool) -> list[str]:
    """The keys of the files to copy. Some may be there already, as when only the database moves."""
    missing = []
    for key in manifest.file_keys:
        if (found := stored_files.checksum(key)) != manifest.checksums[FILES + key]:
            if found and not may_replace:
                raise Refusal(f"The storage already holds a different {key}. Move it away, and try again.")
            missing.append(key)
    return missing


def _write_files(reader: BackupReader, missing: list[str]) -> None:
    with bar("Copying files", sum(reader.size(FILES + key) for key in missing)) as progress:
        for key in missing:
            with reader.open_unchecked(FILES + key) as content:
                stored_files.write(key, content)
            progress.update(reader.size(FILES + key))


def _secret_key(reader: BackupReader, path: Path) -> str:
    """The backup's secret key. An upgrade's backup has none, but lies in the data folder that has it."""
    if SECRET_KEY in reader.manifest.checksums:
        with reader.open_unchecked(SECRET_KEY) as part:
            return part.read().decode(errors="replace")
    if (folder := path.resolve().parent).name == FOLDER:
        with suppress(OSError):
            if (key := secret_key.generated_in(folder.parent)) and secret_key.is_in_use(key) is not False:
                return key
    return ""


class _Loader:
    """Replaces the database's rows with a backup's, in one transaction."""

    def __init__(self, reader: BackupReader) -> None:
        self.reader, self.manifest = reader, reader.manifest
        self.database = dialects.current()
        self.must_fit = (self.manifest.database, connection.vendor) == ("sqlite", "postgresql")
        # By column, how many values were made to fit.
        self.changed: Counter[str] = Counter()

    def load(self, tables: list[Table]) -> None:
        try:
            with self.database.emptied(tables):
                mark_restoring(True)
                # In bytes, since an abstract takes far longer than a vote.
                size = sum(self.reader.size(table_path(name)) for name in self.manifest.tables)
                with bar("Loading rows", size) as progress:
                    for table in tables:
                        self._load_rows(table, progress)
                        self._continue_ids(table)
                say("Making the indexes.")
        except (IntegrityError, DataError) as error:
            raise Refusal(f"The database would not take this backup's rows: {cause_of(error)}") from error
        for column, count in self.changed.items():
            say(f"Values of {column} that were changed to fit PostgreSQL: {count:,}.")

    def _load_rows(self, table: Table, progress: tqdm) -> None:
        name = table._meta.db_table
        columns, expected = self.manifest.tables[name]["columns"], self.manifest.tables[name]["rows"]
        fields = [columns_of(table)[column] for column in columns]
        converters, count = list(map(self._converter, fields)), 0
        try:
            for rows in self._batches(name, len(columns), progress):
                self.database.insert(name, columns, list(dialects.converted(rows, converters)))
                count += len(rows)
        except BAD_VALUE as error:
            raise BACKUP.damaged(f"a row of {name} cannot be read") from error
        if count != expected:
            raise BACKUP.damaged(f"{name} should have {expected:,} rows, and has {count:,}")

    def _batches(self, name: str, width: int, progress: tqdm) -> Iterator[list[list[Any]]]:
        with self.reader.open_unchecked(table_path(name)) as part:
            while lines := part.read(BYTES_PER_WRITE) + part.readline():
                rows = json.loads(b"[%b]" % lines.rstrip().replace(b"\n", b","))
                if set(map(len, rows)) != {width}:
                    raise ValueError("a row has the wrong number of columns")
                yield rows
                progress.update(len(lines))

    def _converter(self, field: Field) -> dialects.Convert | None:
        if not self.must_fit or not (nearest := dialects.nearest_in_postgresql(field)):
            return dialects.to_database(field)

        def fit(value: Any) -> Any:
            if (fitted := nearest(value)) != value:
                self.changed[f"{field.model._meta.db_table}.{field.column}"] += 1
            return fitted

        return fit

    def _continue_ids(self, table: Table) -> None:
        """Keeps a deleted row's id from being given again, since a cookie or a link may still hold it."""
        if serial := table._meta.auto_field:
            highest = table._base_manager.aggregate(highest=Max("pk"))["highest"] or 0
            if last := max(highest, self.manifest.tables[table._meta.db_table]["last_id"]):
                self.database.set_last_id(table._meta.db_table, str(serial.column), last)
