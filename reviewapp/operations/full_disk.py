"""Tells a full disk from other failures, whichever library met it. The file commands use it, so no Django."""

import errno
import logging
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
POSTGRESQL_DISK_FULL = "53100"
# How the codes of MinIO's and Ceph's errors end.
BUCKET_FULL = ("StorageFull", "QuotaExceeded")
# With less than this, SQLite may be unable to make the files that it keeps beside a database.
NEARLY_NO_BYTES = 1_000_000
# More than an upload or a model needs.
AMPLE_BYTES = 5_000_000_000
SECONDS_BETWEEN_LINES = 600

_logged_at: dict[str, float] = {}


def explanation(error: BaseException | None, *targets: Path) -> str:
    """Which disk is full, for whoever runs Picolight, or nothing if that is not what caused the error.

    `targets` are where the work writes, besides the installation's own folders.
    """
    for cause in _causes(error):
        if full := _full_server(cause) or _full_folder(cause, targets):
            return f"{full} Free some space first."
    return ""


def log_once(logger: logging.Logger, error: BaseException | None) -> bool:
    """Whether a full disk caused the error, which is then logged at most every ten minutes.

    A full disk fails write after write, and the log may be on it too.
    """
    if not (full := explanation(error)):
        return False
    if logger.name not in _logged_at or time.monotonic() - _logged_at[logger.name] > SECONDS_BETWEEN_LINES:
        _logged_at[logger.name] = time.monotonic()
        logger.error(full)
    return True


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _full_server(error: BaseException) -> str:
    library = type(error).__module__.partition(".")[0]
    if library == "psycopg2":
        # A failure to connect has no code. Other errors can quote what a user typed.
        code = getattr(error, "pgcode", None)
        if code == POSTGRESQL_DISK_FULL or (not code and os.strerror(errno.ENOSPC) in str(error)):
            return "The PostgreSQL server's disk is full."
    reply = getattr(error, "response", None) if library == "botocore" else None
    if isinstance(reply, dict) and str(reply.get("Error", {}).get("Code")).endswith(BUCKET_FULL):
        return "The S3 storage's disk is full, or its quota is used up."
    return ""


def _full_folder(error: BaseException, targets: Sequence[Path]) -> str:
    folders = [*targets, *_installation_folders()]
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        if isinstance(error.filename, str | Path):
            folders = [Path(error.filename).absolute().parent]
        if error.errno == errno.EDQUOT:
            return f"The disk is full: this user's quota for {' or '.join(map(str, folders))} is used up."
    elif isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        is_vague = code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
        if code != sqlite3.SQLITE_FULL and not (is_vague and _has_nearly_none(folders)):
            return ""
    # What tempfile says once it has failed to write in each folder that it knows.
    elif isinstance(error, FileNotFoundError) and "No usable temporary directory" in str(error):
        return "The disk is full, or no temporary folder can be written to."
    # safetensors and tokenizers pass on only the words of the error.
    elif not str(error).endswith(tuple(f"{os.strerror(code)} (os error {code})" for code in NO_ROOM)):
        return ""
    # A failed write does not say where it went, and what it wrote may have been deleted since.
    disks, named = _free_space(folders), set(map(Path.absolute, targets))
    suspects = disks[:1] + [
        (size, folder) for size, folder in disks[1:] if size < AMPLE_BYTES or folder in named
    ]
    free = " and ".join(f"{size / 1e6:,.0f} MB left for {folder}" for size, folder in suspects)
    return f"The disk is full, with {free}." if free else "The disk is full."


def _has_nearly_none(folders: Iterable[Path]) -> bool:
    return any(size < NEARLY_NO_BYTES for size, _ in _free_space(folders))


def _free_space(folders: Iterable[Path]) -> list[tuple[int, Path]]:
    """The free bytes on each disk, with the first of the folders that is on it. The fullest comes first."""
    disks: dict[int, tuple[int, Path]] = {}
    for folder in map(Path.absolute, folders):
        with suppress(OSError, StopIteration):
            existing = next(one for one in (folder, *folder.parents) if one.exists())
            disks.setdefault(existing.stat().st_dev, (shutil.disk_usage(existing).free, folder))
    return sorted(disks.values())


def _installation_folders() -> list[Path]:
    """The folders that this process may write to."""
    folders = []
    if (django := sys.modules.get("django.conf")) and django.settings.configured:
        database = django.settings.DATABASES["default"]
        folders += [django.settings.DATA, django.settings.MEDIA_ROOT]
        folders += [Path(database["NAME"]).parent] if database["ENGINE"].endswith("sqlite3") else []
    if tempfile.tempdir:
        folders.append(Path(os.fsdecode(tempfile.tempdir)))
    if hub := sys.modules.get("huggingface_hub.constants"):
        folders.append(Path(hub.HF_HUB_CACHE))
    return folders
