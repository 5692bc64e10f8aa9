"""A training that is killed, cancelled or fails cannot delete its own checkpoint."""

from contextlib import suppress

from django.core.files.storage import default_storage

from annotation.pico.training.services import TRAINING
from reviewapp.jobs.models import ACTIVE, Job

FOLDER = "checkpoints"


def checkpoint_key(job: Job) -> str:
    """With the job's time, since a restored installation can give its id out again."""
    return f"{FOLDER}/{job.id}-{job.created_at:%Y%m%d%H%M%S%f}.pt"


def discard_checkpoints() -> None:
    with suppress(FileNotFoundError):
        keys = [f"{FOLDER}/{name}" for name in default_storage.listdir(FOLDER)[1]]
        in_use = tuple(map(checkpoint_key, Job.objects.filter(task=TRAINING.task, status__in=ACTIVE)))
        for key in keys:
            if not key.startswith(in_use):  # A write that is under way has a longer name.
                default_storage.delete(key)
