"""Where uploads and models are kept. On disk as in S3, a file appears whole or not at all, under its key."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from django.core.files.storage import FileSystemStorage

# Ends the name of a file that is still being written.
UNFINISHED = ".part"


class StorageError(OSError):
    """A write failed, perhaps only for now."""


# S3's reads are lazy, so its own errors can come from anywhere.
STORAGE_TROUBLE = (StorageError, BotoCoreError, ClientError)


class DiskStorage(FileSystemStorage):
    """Files in the data folder. Each is written under another name, and renamed once it is whole."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_overwrite=True, **options)

    def _save(self, name: str, content: File) -> str:
        draft = f"{name}.{uuid4().hex}{UNFINISHED}"
        try:
            super()._save(draft, content)  # type: ignore[misc]
            # The row that names the file is committed next, and must not outlive it in a power cut.
            with Path(self.path(draft)).open("r+b") as written:
                os.fsync(written.fileno())
            Path(self.path(draft)).replace(self.path(name))
        except OSError as error:
            raise StorageError(error.errno, error.strerror or str(error), self.path(name)) from error
        finally:
            with suppress(OSError):
                Path(self.path(draft)).unlink()
        return name
