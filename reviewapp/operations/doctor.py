"""`picolight doctor` checks what this host can reach, and says how to fix what it cannot."""

from uuid import uuid4

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from inference.errors import ModelError
from reviewapp import environment
from reviewapp.celery import app as celery
from reviewapp.errors import Refusal
from reviewapp.jobs import presence
from reviewapp.jobs.models import SCHEDULER, Queue
from reviewapp.processes import starting
from reviewapp.storage import STORAGE_TROUBLE


def run() -> None:
    """Prints each check's name and result. A check returns what it found, or raises with the fix."""
    failed = []
    for check in (database, broker, storage, workers, device, backbone):
        name = check.__name__
        try:
            print(f"ok      {name:9} {check()}", flush=True)
        except (Refusal, ModelError) as problem:
            print(f"FAILED  {name:9} {problem}", flush=True)
            failed.append(name)
    if failed:
        raise Refusal(f"To fix: {', '.join(failed)}.")


def database() -> str:
    starting.require_current_database()
    version = ".".join(map(str, connection.get_database_version()))
    return f"{connection.display_name} {version}, {connection.settings_dict['NAME']}"


def broker() -> str:
    starting.require_broker()
    return celery.connection_for_write().as_uri()  # Without its password.


def storage() -> str:
    bucket, key, content = environment.text("PICOLIGHT_S3_URL"), f"probes/{uuid4().hex}", b"Picolight"
    try:
        default_storage.save(key, ContentFile(content))
        with default_storage.open(key) as stored:
            if stored.read() != content:
                raise OSError("it came back changed")
        default_storage.listdir("probes")
        default_storage.delete(key)
    except (OSError, *STORAGE_TROUBLE) as error:
        fix = (
            "Check that the bucket exists, PICOLIGHT_S3_ENDPOINT, and that AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY may list, read, write and delete there."
            if bucket
            else f"Check that {settings.MEDIA_ROOT} is a folder that this user can write, with free space."
        )
        raise Refusal(f"Could not keep a file ({error}). {fix}") from error
    return bucket or str(settings.MEDIA_ROOT)


def workers() -> str:
    try:
        starting.require_current_database()
    except Refusal as refusal:
        raise Refusal("Job workers report to the database, so fix that first.") from refusal
    alive = presence.alive()
    counts = {name: alive.filter(queues__contains=name).count() for name in [*Queue.values, SCHEDULER]}
    missing = [
        f"`picolight {name if name == SCHEDULER else f'worker --queues {name}'}`"
        for name, count in counts.items()
        if not count
    ]
    delay = "A job worker can take a minute to show."
    if len(missing) == len(counts):
        raise Refusal(
            f"None is running. Start Picolight, or `picolight worker` and `picolight scheduler`. {delay}"
        )
    if missing:
        raise Refusal(f"Some jobs would wait for ever. Start {' and '.join(missing)}. {delay}")
    gpus = presence.workers().filter(is_gpu=True).count()
    return ", ".join(f"{count} {name}" for name, count in counts.items()) + f"; {gpus} with a GPU"


def device() -> str:
    # torch takes seconds to load, so the answers above come first.
    from inference.spans.diagnosis import check_device

    return check_device()


def backbone() -> str:
    from inference.spans.diagnosis import check_backbones

    return check_backbones()
