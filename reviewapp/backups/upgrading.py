"""Brings the database up to this release, after backing it up."""

import hashlib
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from reviewapp.backups import saving, zips
from reviewapp.backups.locking import schema_lock
from reviewapp.backups.progress import explained, first_line, say
from reviewapp.backups.schema import Schema, is_in_use
from reviewapp.errors import Refusal

# A file that names the backup of an upgrade that has not yet succeeded.
ATTEMPT = ".attempt-"


def pending_migrations() -> list[str]:
    """As `app.name`, in the order in which they would run. Refuses a database that this release can't use."""
    schema = Schema()
    schema.require_usable()
    return schema.pending()


def upgrade(back_up: bool = True) -> None:
    # Asked first without the lock, so that a long backup holds up no start.
    if not pending_migrations():
        return
    with schema_lock():
        if not pending_migrations():
            return
        folder, backup = settings.DATA / "backups", None
        if is_in_use():
            backup = _back_up(folder) if back_up else None
            say("Upgrading the database.")
        try:
            Schema().move_forward()
        except Exception as error:  # A migration is any code.
            step = next(iter(pending_migrations()), "its last step")
            safety = f" The backup from before it is {backup}." if backup else ""
            raise Refusal(f"The upgrade failed at {step} ({first_line(error)}).{safety}") from error
        for attempt in folder.glob(f"{ATTEMPT}*"):
            attempt.unlink()


def _back_up(folder: Path) -> Path:
    """Each attempt makes its own, since work may have gone on in between. It then replaces that of the
    last attempt from the same state, so a migration that keeps failing does not fill the disk."""
    path = folder / f"before-upgrade-{timezone.now():%Y-%m-%d-%H%M%S-%f}.zip"
    say(f"This release changes the database. Backing up first, to {path}")
    try:
        with explained("backup"):
            folder.mkdir(mode=0o700, exist_ok=True)
            for abandoned in folder.glob(f"before-upgrade-*{zips.UNFINISHED}"):
                abandoned.unlink()
            saving.save(path)
            attempt = folder / f"{ATTEMPT}{_state_of_this_database()}"
            if attempt.exists() and (earlier := attempt.read_text()):
                (folder / earlier).unlink(missing_ok=True)
            attempt.write_text(path.name)
    except Refusal as error:
        raise Refusal(
            f"{str(error).rstrip('.')}. Nothing was upgraded. Mend that, or back up in another way and run "
            "“picolight upgrade --no-backup”."
        ) from error
    return path


def _state_of_this_database() -> str:
    address = [str(connection.settings_dict[part]) for part in ("HOST", "PORT", "NAME")]
    return hashlib.sha256(repr([address, sorted(Schema().applied)]).encode()).hexdigest()[:16]
