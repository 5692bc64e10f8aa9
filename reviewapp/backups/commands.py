"""`picolight backup` and `picolight restore`."""

from pathlib import Path

from reviewapp.backups import restoring, saving
from reviewapp.backups.manifest import Manifest
from reviewapp.backups.progress import explained
from reviewapp.locks import schema_lock


def backup(archive: Path) -> None:
    with explained("backup", archive.parent), schema_lock():
        manifest = saving.save(archive, needs_files=True)
    print(f"Backed up {_contents(manifest)} to {archive}. It holds secrets, so keep it private.")


def restore(archive: Path, upgrade: bool = True) -> None:
    """Without `upgrade`, the database is left as the release that made the backup expects it."""
    with explained("restore"):
        manifest = restoring.restore(archive, upgrade)
    print(f"Restored {_contents(manifest)}, as they were at {manifest.made_at}.")


def _contents(manifest: Manifest) -> str:
    files = len(manifest.file_keys)
    return f"{manifest.rows:,} rows and {files:,} file{'' if files == 1 else 's'}"
