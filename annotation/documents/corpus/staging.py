"""Files between their upload and their import, while their uploader checks each preview."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.core.files.base import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.documents.corpus.models import Import, Upload
from annotation.documents.corpus.reading import preview_file, preview_voted_elements
from annotation.documents.corpus.services import queue_import
from annotation.formats.citations.column_map import ColumnMap
from annotation.projects.models import Membership
from reviewapp.errors import Refusal

MAX_WAITING = 50
HOURS_KEPT = 24


def waiting_for(member: Membership) -> QuerySet[Upload]:
    return member.project.uploads.filter(created_by=member.user)


def require_room(member: Membership, files: int) -> None:
    if waiting_for(member).count() + files > MAX_WAITING:
        raise Refusal(f"At most {MAX_WAITING} files can wait at once. Import some, and then add the rest.")


def stage(member: Membership, file: File) -> Upload:
    """A file that no mapping of columns could save is refused, and not kept."""
    preview = asdict(preview_file(file)) | {"voted_elements": preview_voted_elements(file)}
    return member.project.uploads.create(
        created_by=member.user, file=file, filename=str(file.name), preview=preview
    )


def map_columns(upload: Upload, columns: ColumnMap) -> None:
    with upload.file.open("rb") as stored:
        preview = asdict(preview_file(File(stored, upload.filename), columns))
    # The open page knows the columns by their positions in the first preview.
    _amend(upload, {**preview, "columns": upload.preview["columns"]}, columns=columns)


def keep_details(upload: Upload, typed: dict[str, str]) -> None:
    """As they were typed. They are checked when the file is imported."""
    _amend(upload, {"details": typed})


@transaction.atomic
def confirm(upload: Upload, **details: Any) -> Import | None:
    """None if another request has dealt with the file."""
    if upload.preview["problem"]:
        raise Refusal(f"{upload.filename} still waits: choose the column that has its titles or abstracts.")
    if not _claim(upload):
        return None
    return queue_import(
        Import(
            project=upload.project,
            created_by=upload.created_by,
            file=upload.file.name,
            filename=upload.filename,
            columns=upload.columns,
            **details,
        )
    )


def discard(upload: Upload) -> None:
    if _claim(upload):
        upload.file.delete(save=False)


def discard_abandoned() -> None:
    for upload in Upload.objects.filter(created_at__lt=timezone.now() - timedelta(hours=HOURS_KEPT)):
        discard(upload)


@transaction.atomic
def _amend(upload: Upload, preview: dict[str, Any], **fields: Any) -> None:
    """The details can change while the file is read again, and another tab may have imported it."""
    row = Upload.objects.filter(id=upload.id)
    current = row.select_for_update().first() or upload
    fields["preview"] = current.preview | preview
    vars(upload).update(fields)
    row.update(**fields)


def _claim(upload: Upload) -> bool:
    """The stored file belongs to whoever deletes its row."""
    deleted, _ = Upload.objects.filter(id=upload.id).delete()
    return bool(deleted)
