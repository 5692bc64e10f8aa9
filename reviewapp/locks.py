from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zlib import crc32

from django.conf import settings
from django.db import Error, connection
from filelock import FileLock


@contextmanager
def across_hosts(name: str) -> Iterator[None]:
    """One holder at a time in the whole installation. With SQLite that is one host."""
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
