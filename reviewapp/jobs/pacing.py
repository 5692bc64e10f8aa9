"""How long work shares the database with people's requests: short transactions, with pauses between them.

SQLite has one write lock and no queue for it. A waiting writer sleeps and tries again, so a job that starts
its next transaction at once can keep everyone out for as long as it runs.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import connection
from django.db.transaction import atomic

# PostgreSQL locks only the rows themselves, so there a transaction can be longer.
ROWS_PER_WRITE = {"sqlite": 1_000, "postgresql": 5_000}
# A row of long text, such as a document with its full-text index, takes as long as this many others.
ROWS_PER_TEXT = 10
# A writer's next try comes within as long as it has waited, and never later than this.
SQLITE_RETRY_SECONDS = 0.1
# While others keep writing, a job rests this many times as long as it held the lock.
REST_PER_WORK = 20
MOST_REST_SECONDS = 2

Item = TypeVar("Item")


def rows_per_write() -> int:
    return ROWS_PER_WRITE[connection.vendor]


def in_writes(items: Iterable[Item], rows: Callable[[Item], int] = lambda item: 1) -> Iterator[list[Item]]:
    """Cuts items into batches that one transaction may write. One that is too large by itself comes alone."""
    batch: list[Item] = []
    room = most = rows_per_write()
    for item in items:
        if (size := rows(item)) > room and batch:
            yield batch
            batch, room = [], most
        batch.append(item)
        room -= size
    if batch:
        yield batch


class Pacer:
    """Spaces out one job's transactions on SQLite, so that other writers get in between."""

    def __init__(self) -> None:
        self._held = self._ended = 0.0
        self._commits = 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._held:
            self._give_way()
        with atomic():
            started = time.monotonic()
            yield
        if connection.vendor == "sqlite":
            self._ended = time.monotonic()
            self._held, self._commits = self._ended - started, _others_commits()

    def _give_way(self) -> None:
        """Pauses for all who began to wait during the last transaction, then while others keep writing."""
        time.sleep(max(0, self._ended + min(self._held, SQLITE_RETRY_SECONDS) - time.monotonic()))
        until = self._ended + min(REST_PER_WORK * self._held, MOST_REST_SECONDS)
        while (left := until - time.monotonic()) > 0 and (commits := _others_commits()) != self._commits:
            self._commits = commits
            time.sleep(min(left, SQLITE_RETRY_SECONDS))


def _others_commits() -> int:
    """A number that changes whenever another connection commits."""
    with connection.cursor() as cursor:
        return cursor.execute("PRAGMA data_version").fetchone()[0]
