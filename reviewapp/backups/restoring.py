"""Fills an empty installation from an archive."""

from contextlib import suppress
from pathlib import Path

from reviewapp.backups import databases, files, keys, zips
from reviewapp.backups.loading import Loader, require_same_tables
from reviewapp.backups.manifest import FILES, SECRET_KEY, Damaged, FromNewerRelease, Manifest
from reviewapp.backups.progress import bytes_bar, say
from reviewapp.backups.schema import Schema, Table, is_in_use, mark_restoring
from reviewapp.backups.upgrading import FOLDER
from reviewapp.errors import Refusal
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job, Status, WorkerDevice
from reviewapp.locks import data_folder_lock, schema_lock


def restore(path: Path, upgrade: bool) -> Manifest:
    """Nothing changes until every check has passed. From when the rows are committed until the end, the
    database is marked as half restored: nothing starts on it, and another restore may replace it."""
    with path.open("rb") as file:
        archive = zips.Reader(file)
        with data_folder_lock(), schema_lock():
            _require_no_clients()
            schema = Schema()
            _require_empty(schema)
            tables = _tables_of(archive.manifest, schema)
            archive.verify()
            missing = _files_to_write(archive.manifest, may_replace=schema.is_half_restored)

            say("Making the tables.")
            if schema.is_half_restored:
                with databases.current().emptied(schema.tables(schema.applied)):
                    pass  # Migrations need not go backwards over data.
            schema.move_to(archive.manifest.applied)
            Loader(archive).load(tables)
            _write_files(archive, missing)
            keys.restore(_secret_key(archive, path))
            if upgrade:
                _bring_up_to_date()
            mark_restoring(False)
    return archive.manifest


def _require_no_clients() -> None:
    if databases.persists(databases.current().has_other_users):
        raise Refusal(
            "Something else is connected to this database. Stop Picolight's web, worker and scheduler "
            "processes and any other client, and try again."
        )


def _require_empty(schema: Schema) -> None:
    if is_in_use() and not schema.is_half_restored:
        raise Refusal(
            "This installation has accounts, and a restore replaces nothing. Set PICOLIGHT_DATA to a new "
            "folder, and DATABASE_URL, if you use it, to a new database."
        )
    schema.require_known()


def _tables_of(manifest: Manifest, schema: Schema) -> list[Table]:
    if schema.unknown(manifest.applied):
        raise FromNewerRelease
    if not schema.is_reachable(manifest.applied):
        raise Damaged("its list of migrations has a gap")
    tables = schema.tables(manifest.applied)
    require_same_tables(manifest, tables)
    return tables


def _files_to_write(manifest: Manifest, may_replace: bool) -> list[str]:
    """Those that are there already need no copying, as when only the database moves."""
    missing = []
    for key in manifest.file_keys:
        if (found := files.checksum(key)) != manifest.checksums[FILES + key]:
            if found and not may_replace:
                raise Refusal(f"The storage already holds a different {key}. Move it away, and try again.")
            missing.append(key)
    return missing


def _write_files(archive: zips.Reader, missing: list[str]) -> None:
    with bytes_bar("Copying files", sum(archive.size(FILES + key) for key in missing)) as progress:
        for key in missing:
            with archive.open(FILES + key) as content:
                files.write(key, content)
            progress.update(archive.size(FILES + key))


def _secret_key(archive: zips.Reader, path: Path) -> str:
    """An upgrade's backup has none of its own, since it lies in the data folder beside the key."""
    if SECRET_KEY in archive.manifest.checksums:
        with archive.open(SECRET_KEY) as part:
            return part.read().decode(errors="replace")
    if (folder := path.resolve().parent).name == FOLDER:
        with suppress(OSError):
            if (key := keys.generated_in(folder.parent)) and keys.is_in_use(key) is not False:
                return key
    return ""


def _bring_up_to_date() -> None:
    if (schema := Schema()).pending():
        say("Upgrading the database to this release.")
        schema.move_forward()
    jobs.put_back(Job.objects.filter(status=Status.RUNNING), "Restored from a backup")
    WorkerDevice.objects.all().delete()
