"""Locks between processes. Each goes with its process, so a crash leaves none behind."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from zlib import crc32

from django.conf import settings
from django.db import Error, connection
from filelock import FileLock, Timeout

from reviewapp.errors import Refusal

SCHEMA_LOCK_KEY = int.from_bytes(b"pico:ddl")
# The `application_name` of a connection that only holds the schema lock or waits for it.
LOCK_HOLDER = "picolight lock"


@contextmanager
def across_hosts(name: str) -> Iterator[None]:
    """Lets one process at a time do the named thing, in the whole installation. SQLite has one host."""
    if connection.vendor != "postgresql":
        with FileLock(settings.DATA / f"{name}.lock"):
            yield
        return
    key = crc32(f"picolight {name}".encode())
    connection.cursor().execute("SELECT pg_advisory_lock(%s)", [key])
    try:
        yield
    finally:
        with suppress(Error):  # A connection that is lost has let go already.
            connection.cursor().execute("SELECT pg_advisory_unlock(%s)", [key])


@contextmanager
def data_folder_lock() -> Iterator[None]:
    """Refuses if another process is serving this data folder.

    The supervisor holds the lock for as long as it runs, and may take it again.
    """
    try:
        held = FileLock(settings.DATA / "running.lock", is_singleton=True).acquire(blocking=False)
    except Timeout:
        raise Refusal(
            f"Picolight is already running on {settings.DATA}. Stop it, or set another PICOLIGHT_DATA."
        ) from None
    with held:
        yield


def schema_lock() -> AbstractContextManager[None]:
    """Makes the backups, upgrades and restores of one database wait for each other."""
    return _advisory_lock() if connection.vendor == "postgresql" else _file_lock()


@contextmanager
def _advisory_lock() -> Iterator[None]:
    # On a connection of its own, which no migration closes and no failed transaction spoils.
    with closing(connection.copy()) as holder, holder.cursor() as cursor:
        cursor.execute("SELECT set_config('application_name', %s, false)", [LOCK_HOLDER])
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [SCHEMA_LOCK_KEY])
        if not cursor.fetchone()[0]:
            _start_waiting()
            cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK_KEY])
        yield


@contextmanager
def _file_lock() -> Iterator[None]:
    lock = FileLock(f"{connection.settings_dict['NAME']}.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        _start_waiting()
        held = lock.acquire()
    with held:
        yield


def _start_waiting() -> None:
    connection.close()  # Or the one that has the lock would take this process for a running app.
    print("Waiting for another backup, upgrade or restore to finish.", file=sys.stderr)
