"""Lets one process at a time change the database's schema, or copy it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.db import connection
from filelock import FileLock, Timeout

from reviewapp.backups.progress import say

ADVISORY_KEY = int.from_bytes(b"pico:ddl")
WAITING = "Waiting for another backup, upgrade or restore to finish."


@contextmanager
def schema_lock() -> Iterator[None]:
    """Either lock goes with its process, so a crash leaves none behind."""
    with _advisory_lock() if connection.vendor == "postgresql" else _file_lock():
        yield


@contextmanager
def _advisory_lock() -> Iterator[None]:
    # On a connection of its own, which no migration closes and no failed transaction spoils.
    with closing(connection.copy()) as holder, holder.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [ADVISORY_KEY])
        if not cursor.fetchone()[0]:
            say(WAITING)
            cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_KEY])
        yield


@contextmanager
def _file_lock() -> Iterator[None]:
    lock = FileLock(f"{connection.settings_dict['NAME']}.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        say(WAITING)
        held = lock.acquire()
    with held:
        yield
