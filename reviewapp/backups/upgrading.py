"""Brings the database up to this release, after backing it up."""

import hashlib
import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import Error
from django.utils import timezone

from reviewapp.backups import databases, saving, zips
from reviewapp.backups.progress import cause_of, explained, say
from reviewapp.backups.schema import Schema, is_in_use
from reviewapp.errors import Refusal
from reviewapp.locks import data_folder_lock, schema_lock

FOLDER = "backups"
# A file that names the backup of an upgrade that has not yet succeeded.
ATTEMPT = ".attempt-"
BACKUP_NAME = re.compile(r"before-upgrade-\d{4}-\d\d-\d\d-\d{6}-\d{6}\.zip")
KEPT_FOR = timedelta(days=14)


def pending_migrations() -> list[str]:
    """As `app.name`, in the order in which they would run. Refuses a database that this release can't use."""
    schema = Schema()
    schema.require_usable()
    return schema.pending()


def upgrade(back_up: bool = True, ignore_clients: bool = False) -> None:
    # Asked first without the lock, so that a long backup holds up no start.
    if pending_migrations():
        with schema_lock():
            if pending_migrations():
                with data_folder_lock():
                    _migrate(back_up, ignore_clients)
    discard_old_backups()


def discard_old_backups() -> None:
    """They hold people's data that may have been erased since. Call it only when no upgrade is pending."""
    oldest = _name_at(timezone.now() - KEPT_FOR)
    _discard({path.name for path in _backups() if path.name < oldest})


def _migrate(back_up: bool, ignore_clients: bool) -> None:
    backup = None
    if not ignore_clients:
        _require_stopped()
    if is_in_use():
        if back_up:
            backup = _back_up(_folder())
            if not ignore_clients:
                _require_stopped()  # A service manager has had time to start it again.
        say("Upgrading the database.")
    try:
        Schema().move_forward()
    except Exception as error:  # A migration is any code.
        cause, step = cause_of(error), "its last step"
        with suppress(Error):  # What stopped the migration may stop this too.
            step = next(iter(pending_migrations()), step)
        safety = f" The backup from before it is {backup}." if backup else ""
        raise Refusal(f"The upgrade failed at {step} ({cause.rstrip('.')}).{safety}") from error
    if backup:
        _discard({path.name for path in _backups()} - _of_this_upgrade())
        say(f"That backup will be deleted in {KEPT_FOR.days} days, or at the next upgrade.")
    for attempt in _folder().glob(f"{ATTEMPT}*"):
        attempt.unlink()


def _require_stopped() -> None:
    """The earlier release would fail on the new tables or write rows that no migration has seen."""
    if Schema().applied and databases.persists(databases.current().has_app_connected):
        raise Refusal(
            "Picolight seems to be running on this database, so nothing was upgraded. Stop its web, worker "
            "and scheduler processes on every host, and try again. If what is connected is something else, "
            "run “picolight upgrade --ignore-clients”."
        )


def _folder() -> Path:
    return settings.DATA / FOLDER


def _name_at(moment: datetime) -> str:
    return f"before-upgrade-{moment:%Y-%m-%d-%H%M%S-%f}.zip"


def _backups() -> list[Path]:
    """Not one that its owner has renamed."""
    return [path for path in _folder().glob("*.zip") if BACKUP_NAME.fullmatch(path.name)]


def _of_this_upgrade() -> set[str]:
    """One for each state that its attempts began from. Only the first is as the earlier release expects."""
    return {attempt.read_text() for attempt in _folder().glob(f"{ATTEMPT}*")}


def _discard(names: set[str]) -> None:
    for name in names:
        try:
            (_folder() / name).unlink(missing_ok=True)
        except OSError as error:  # No reason to keep Picolight from starting.
            say(f"Could not delete the old backup {error.filename}: {error.strerror}.")


def _back_up(folder: Path) -> Path:
    """Each attempt makes its own, since work may have gone on in between. It then replaces that of the
    last attempt from the same state, so a migration that keeps failing does not fill the disk."""
    path = folder / _name_at(timezone.now())
    say(f"This release changes the database. Backing up first, to {path}")
    try:
        with explained("backup"):
            folder.mkdir(mode=0o700, exist_ok=True)
            for abandoned in folder.glob(f"before-upgrade-*{zips.UNFINISHED}"):
                abandoned.unlink()
            saving.save(path, with_key=False)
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
    return hashlib.sha256(repr([databases.address(), sorted(Schema().applied)]).encode()).hexdigest()[:16]
