"""Which job workers and schedulers are alive. Each says so in the database, which all hosts share."""

import socket
import threading
import time
from collections.abc import Sequence
from datetime import timedelta

from django.db import Error, connection
from django.db.models import Exists, QuerySet
from django.db.models.functions import Now

from reviewapp.jobs.models import SCHEDULER, SIDE_TASKS, Job, Status, WorkerDevice

REPORT_SECONDS = 5
GONE_AFTER = timedelta(seconds=4 * REPORT_SECONDS)
FORGOTTEN_AFTER = timedelta(hours=1)


def keep_reporting(name: str, queues: Sequence[str], device: str = "", is_gpu: bool = False) -> None:
    facts = {"host": socket.gethostname(), "queues": ", ".join(queues), "device": device, "is_gpu": is_gpu}

    def report() -> None:
        while True:
            try:
                if not WorkerDevice.objects.filter(name=name).update(seen_at=Now()):
                    WorkerDevice.objects.create(name=name, **facts)
            except Error:
                connection.close()
            time.sleep(REPORT_SECONDS)

    threading.Thread(target=report, daemon=True).start()


def alive() -> QuerySet[WorkerDevice]:
    return WorkerDevice.objects.filter(seen_at__gt=Now() - GONE_AFTER)


def workers(queue: str = "") -> QuerySet[WorkerDevice]:
    return alive().exclude(queues=SCHEDULER).filter(queues__contains=queue)


def unserved_queues() -> list[str]:
    """The queues in which a job waits, and for which no job worker is alive."""
    served = {queue for worker in workers() for queue in worker.queue_names}
    waiting = Job.objects.filter(status=Status.WAITING).exclude(queue__in=served)
    return sorted(set(waiting.values_list("queue", flat=True)))


def jobs_for(worker: WorkerDevice) -> QuerySet[Job]:
    """The jobs that a job worker could start now. While it runs any but a side task, it hears no message."""
    running = Job.objects.filter(status=Status.RUNNING, worker=worker.name)
    waiting = Job.objects.filter(status=Status.WAITING, queue__in=worker.queue_names)
    is_busy = Exists(running.exclude(task__in=SIDE_TASKS))
    return waiting.filter(~is_busy).exclude(task__in=running.values("task"))


def job_left_by(name: str) -> Job | None:
    """The oldest job that waits, though this job worker has started, is free, and could take it."""
    worker = WorkerDevice.objects.filter(name=name).first()
    return jobs_for(worker).order_by("id").first() if worker else None


def forget(name: str) -> None:
    WorkerDevice.objects.filter(name=name).delete()


def forget_the_gone() -> None:
    WorkerDevice.objects.filter(seen_at__lt=Now() - FORGOTTEN_AFTER).delete()
