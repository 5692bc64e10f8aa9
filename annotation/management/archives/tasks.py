"""The jobs that make an archive and restore one."""

from tempfile import TemporaryFile
from uuid import uuid4

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from annotation.management.archives.archive_zip import ArchiveManifest, ArchiveReader
from annotation.management.archives.models import ARCHIVING, RESTORING, Archive, Restoration
from annotation.management.archives.packing import pack
from annotation.management.archives.services import drop, undo_step
from annotation.management.archives.unpacking import Unpacker
from reviewapp.errors import Refusal
from reviewapp.jobs.running import Run, job_task


@job_task(ARCHIVING)
def make_archive(run: Run) -> None:
    archive = Archive.objects.get(job_id=run.job_id)
    # In the data folder, since the system's temporary one may be in memory.
    with TemporaryFile(dir=settings.DATA) as scratch:
        manifest = pack(run, archive.project, scratch)
        with run.writing():
            archive.file.delete(save=False)  # That of an attempt that was cut short.
            archive.file.name = key = f"archives/{uuid4().hex}.zip"
            archive.save()
        try:
            default_storage.save(key, File(scratch))
            with run.writing():
                archive.size = default_storage.size(key)
                archive.save()
                run.advance(manifest.rows, manifest.rows)
                run.finish(_summary(manifest))
        except Exception:
            default_storage.delete(key)
            raise
    for older in archive.project.archives.filter(id__lt=archive.id):
        drop(older)


def _summary(manifest: ArchiveManifest) -> str:
    summary = f"Archived {manifest.rows:,} rows"
    if lost := len(manifest.lost_files):
        summary += f". Files missing from the data folder, and so from the archive: {lost:,}"
    return summary


@job_task(RESTORING)
def restore(run: Run) -> None:
    restoration = Restoration.objects.get(job_id=run.job_id)
    _take_out(run, restoration)  # What an attempt that was cut short had stored.
    try:
        with restoration.file.open("rb") as file:
            Unpacker(run, restoration, ArchiveReader(file)).unpack()
    except Refusal:
        _take_out(run, restoration)
        raise


def _take_out(run: Run, restoration: Restoration) -> None:
    if steps := list(restoration.steps.all()):
        run.say("Taking out what was stored")
    for done, step in enumerate(steps):
        run.advance(done, len(steps))
        with run.writing():
            undo_step(step)
