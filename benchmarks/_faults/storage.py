"""The next write under the prefix that FAULT_FILE holds runs out of space halfway, and deletes that file."""

import errno
import io
import os
from contextlib import suppress
from pathlib import Path

from django.core.files import File

from reviewapp.storage import DiskStorage
from reviewapp.storage.s3 import BucketStorage


class Cut(io.BytesIO):
    def read(self, size: int | None = -1) -> bytes:
        if (left := len(self.getvalue()) // 2 - self.tell()) <= 0 or size in (None, -1):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return super().read(min(size or 0, left))


def _as_fated(name: str, content: File) -> File:
    order = Path(os.environ["FAULT_FILE"])
    with suppress(FileNotFoundError):
        if name.startswith(order.read_text()):
            order.unlink()
            return File(Cut(b"".join(content.chunks())))
    return content


class FaultyDisk(DiskStorage):
    def _save(self, name: str, content: File) -> str:
        return super()._save(name, _as_fated(name, content))


class FaultyBucket(BucketStorage):
    def _save(self, name: str, content: File) -> str:
        return super()._save(name, _as_fated(name, content))
