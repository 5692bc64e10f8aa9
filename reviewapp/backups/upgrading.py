"""Brings the database up to this release, after backing it up."""

import hashlib
import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import Error
from django.utils import timezone

from reviewapp.backups import dialects, saving
from reviewapp.backups.console import cause_of, explained, say
from reviewapp.backups.schema import Schema, has_accounts
from reviewapp.errors import Refusal
from reviewapp.locks import data_folder_lock, schema_lock
from reviewapp.storage import UNFINISHED

FOLDER = "backups"
# A file that names the backup of an upgrade that has not yet succeeded.
ATTEMPT = ".attempt-"
BACKUP_NAME = re.compile(r"before-upgrade-\d{4}-\d\d-\d\d-\d{6}-\d{6}\.zip")
KEPT_FOR = timedelta(days=14)


def pending_migrations() -> list[str]:
    """The migrations still to run, as `app.name`. Refuses a database that this release can't use."""
    schema = Schema()
    schema.require_usable()
    return schema.pending()


def upgrade(back_up: bool = True, ignore_clients: bool = False) -> None:
    """Backs up and migrates, if this release has changed the database."""
    # Asked first without the lock, so that a long backup holds up no start.
    if pending_migrations():
        with schema_lock():
            if pending_migrations():
                with data_folder_lock():
                    _migrate(back_up, ignore_clients)
    discard_old_backups()


def discard_old_backups() -> None:
    """Deletes upgrades' backups after `KEPT_FOR`, since they hold data that may have been erased.

    Call it only when no upgrade is pending.
    """
    oldest = _name_at(timezone.now() - KEPT_FOR)
    _discard({name for name in _backups() if name < oldest})


def _migrate(back_up: bool, ignore_clients: bool) -> None:
    backup = None
    if not ignore_clients:
        _require_stopped()
    if has_accounts():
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
    attempts = list(_folder().glob(f"{ATTEMPT}*"))
    if backup:
        # One stays for each state that an attempt began from. Only the first suits the earlier release.
        _discard(_backups() - {attempt.read_text() for attempt in attempts})
        say(f"That backup will be deleted in {KEPT_FOR.days} days, or at the next upgrade.")
    for attempt in attempts:
        attempt.unlink()


def _require_stopped() -> None:
    """Refuses while the earlier release runs. It would fail on the new tables, or write rows the old way."""
    if Schema().applied and dialects.stays_connected(dialects.current().has_app_connected):
        raise Refusal(
            "Picolight seems to be running on this database, so nothing was upgraded. Stop its web, worker "
            "and scheduler processes on every host, and try again. If what is connected is something else, "
            "run “picolight upgrade --ignore-clients”."
        )


def _folder() -> Path:
    return settings.DATA / FOLDER


def _name_at(moment: datetime) -> str:
    return f"before-upgrade-{moment:%Y-%m-%d-%H%M%S-%f}.zip"


def _backups() -> set[str]:
    """The names of the backups that upgrades made, apart from any that has been renamed."""
    return {path.name for path in _folder().glob("*.zip") if BACKUP_NAME.fullmatch(path.name)}


def _discard(names: set[str]) -> None:
    for name in names:
        try:
            (_folder() / name).unlink(missing_ok=True)
        except OSError as error:  # No reason to keep Picolight from starting.
            say(f"Could not delete the old backup {error.filename}: {error.strerror}.")


def _back_up(folder: Path) -> Path:
    """Backs up before an attempt to upgrade. Each makes its own, since work may have gone on in between.

    It replaces that of the last attempt from the same state, so repeated failures do not fill the disk.
    """
    path = folder / _name_at(timezone.now())
    say(f"This release changes the database. Backing up first, to {path}")
    try:
        with explained("backup"):
            folder.mkdir(mode=0o700, exist_ok=True)
            for abandoned in folder.glob(f"before-upgrade-*{UNFINISHED}"):
                abandoned.unlink()
            saving.save(path, with_key=False)
            state = repr([dialects.address(), sorted(Schema().applied)])
            attempt = folder / f"{ATTEMPT}{hashlib.sha256(state.encode()).hexdigest()[:16]}"
            if attempt.exists() and (earlier := attempt.read_text()):
                (folder / earlier).unlink(missing_ok=True)
            attempt.write_text(path.name)
    except Refusal as error:
        raise Refusal(
            f"{str(error).rstrip('.')}. Nothing was upgraded. Mend that, or back up in another way and run "
            "“picolight upgrade --no-backup”."
        ) from error
    return path
