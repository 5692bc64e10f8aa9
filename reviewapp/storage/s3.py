"""Files in an S3 bucket. It is a module apart, since boto3 is slow to import."""

from typing import Any

from botocore.config import Config
from django.core.files import File
from storages.backends.s3 import S3Storage

from reviewapp.storage import STORAGE_TROUBLE, StorageError


class BucketStorage(S3Storage):
    def __init__(self, **options: Any) -> None:
        config = Config(connect_timeout=5, retries={"mode": "standard"})
        super().__init__(client_config=config, **options)

    def _save(self, name: str, content: File) -> str:
        try:
            return super()._save(name, content)
        except (OSError, *STORAGE_TROUBLE) as error:
            raise StorageError(str(error)) from error
