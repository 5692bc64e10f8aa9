"""Takes out what restorations leave behind. A job that is killed or cancelled cannot do that itself."""

import logging
import time

from django.apps import apps
from django.db import transaction

from annotation.management.archives.models import Restoration, Step
from reviewapp.jobs.models import ACTIVE
from reviewapp.storage import STORAGE_TROUBLE

logger = logging.getLogger(__name__)

TURN_SECONDS = 0.5


def clear_away() -> None:
    """Works for a moment on those whose job has ended, so call it every second."""
    deadline = time.monotonic() + TURN_SECONDS
    for restoration in Restoration.objects.exclude(file="").exclude(job__status__in=ACTIVE):
        try:
            while step := restoration.steps.first():
                undo(step)
                if time.monotonic() > deadline:
                    return
            restoration.file.delete()
        except (OSError, *STORAGE_TROUBLE) as error:
            logger.warning("A file of restoration %s could not be deleted yet: %s", restoration.id, error)


@transaction.atomic
def undo(step: Step) -> None:
    """Take the newest first, since its rows point at those before."""
    if step.file:
        step.file.delete(save=False)
    else:
        apps.get_model(step.table)._base_manager.filter(pk__range=(step.first_row, step.last_row)).delete()
    step.delete()
