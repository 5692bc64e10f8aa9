"""Where uploads and models are kept. On disk as in S3, a file appears whole or not at all, under its key."""

from botocore.exceptions import BotoCoreError, ClientError

# Ends the name of a file that is still being written.
UNFINISHED = ".part"


class StorageError(OSError):
    """A write failed, perhaps only for now."""


# S3's reads are lazy, so its own errors can come from anywhere.
STORAGE_TROUBLE = (StorageError, BotoCoreError, ClientError)
