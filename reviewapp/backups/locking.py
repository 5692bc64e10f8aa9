"""Lets one process at a time change the database's schema."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.db import connection
from filelock import FileLock, Timeout

ADVISORY_KEY = int.from_bytes(b"pico:ddl")
WAITING = "Waiting for another upgrade or restore to finish."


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
            print(WAITING, file=sys.stderr)
            cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_KEY])
        yield


@contextmanager
def _file_lock() -> Iterator[None]:
    lock = FileLock(f"{connection.settings_dict['NAME']}.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print(WAITING, file=sys.stderr)
        held = lock.acquire()
    with held:
        yield
