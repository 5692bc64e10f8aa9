import shutil
from collections.abc import Sequence
from functools import partial
from uuid import uuid4

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.http import FileResponse
from django.template.defaultfilters import filesizeformat
from django.utils.text import slugify

from annotation.management.archives import limits, people
from annotation.management.archives.blinding import would_unblind
from annotation.management.archives.models import ARCHIVING, RESTORING, Archive, Restoration
from annotation.management.archives.reading import Reader
from annotation.projects.models import Project
from annotation.projects.services import active_job, require_site_admin, start_job
from reviewapp.accounts.models import User
from reviewapp.errors import Refusal
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Status


@transaction.atomic
def start_archive(project: Project) -> Archive:
    """The last finished one stays until this one is."""
    project.lock()
    if job := active_job(project, ARCHIVING):
        return project.archives.get(job=job)
    for unfinished in project.archives.exclude(job__status=Status.DONE):
        drop(unfinished)
    return project.archives.create(job=start_job(project, ARCHIVING, "Make an archive"))


def download(archive: Archive, person: User, unblind: bool = False) -> FileResponse:
    if archive.job.status != Status.DONE:
        raise Refusal("This archive is not finished.")
    if not unblind and would_unblind(archive, person):
        raise Refusal(
            "This archive holds other people's blind work on records that you are reviewing or may screen. "
            "Download it once those are finished, or choose “Download and unblind” (unblind=true in the API)."
        )
    name = (
        f"{slugify(archive.project.name, allow_unicode=True) or 'project'}-{archive.job.created_at:%Y-%m-%d}"
    )
    try:
        return FileResponse(archive.file.open("rb"), as_attachment=True, filename=f"{name}.picolight.zip")
    except FileNotFoundError as error:
        raise Refusal("This archive's file is missing from the data folder. Make a new one.") from error


def drop(archive: Archive) -> None:
    if archive.job.is_active:
        raise Refusal("This archive is still being made. Cancel its job first.")
    if archive.file:
        transaction.on_commit(partial(archive.file.storage.delete, archive.file.name))
    archive.delete()


def drop_all(project: Project) -> None:
    """With any that is being made."""
    for archive in project.archives.select_related("job"):
        if archive.job.is_active:
            jobs.cancel(archive.job)
            archive.refresh_from_db()
        if not archive.job.is_active:
            drop(archive)


def restore_upload(
    user: User, file: File, name: str = "", keep_members: bool = False, match: Sequence[str] = ()
) -> Restoration:
    if file.size > limits.MAX_UPLOAD_BYTES:
        raise Refusal(
            f"An upload may have {limits.MAX_UPLOAD_BYTES / 10**9:g} GB. Copy this archive to the server, "
            "and restore it there with “python3 run.py manage restore”."
        )
    return start_restoring(user, file, name, keep_members, match)


def start_restoring(
    user: User, file: File, name: str = "", keep_members: bool = False, match: Sequence[str] = ()
) -> Restoration:
    """What the manifest gives away is refused at once, and the rest by the job."""
    require_site_admin(user)
    reader = Reader(file)
    if (needed := reader.unpacked_bytes + file.size) > shutil.disk_usage(settings.DATA).free:
        raise Refusal(
            f"This archive needs at least {filesizeformat(needed)}, and the server's disk has less."
        )
    matches = people.read_matches(reader, match)
    restoration = Restoration(created_by=user, name=name, keep_members=keep_members, matches=matches)
    restoration.file.save(f"restoring/{uuid4().hex}", file, save=False)
    with transaction.atomic():
        restoration.job = jobs.enqueue(RESTORING, f"Restore {file.name}")
        restoration.save()
    return restoration
