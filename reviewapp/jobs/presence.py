"""Which workers and schedulers are alive. Each says so in the database, which all hosts share."""

import socket
import threading
import time
from collections.abc import Sequence
from datetime import timedelta

from django.db import Error, connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from reviewapp.jobs.models import SCHEDULER, Job, Status, WorkerDevice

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
    """Those in which a job waits, and for which no worker is alive."""
    served = {queue for worker in workers() for queue in worker.queue_names}
    waiting = Job.objects.filter(status=Status.WAITING).exclude(queue__in=served)
    return sorted(set(waiting.values_list("queue", flat=True)))


def idle_queues() -> set[str]:
    """Those for which a worker is free."""
    idle = workers().exclude(name__in=Job.objects.filter(status=Status.RUNNING).values("worker"))
    return {queue for worker in idle for queue in worker.queue_names}


def job_left_by(name: str) -> Job | None:
    """The oldest that waits, though this worker has started, is free, and could take it."""
    worker = WorkerDevice.objects.filter(name=name).first()
    if not worker or Job.objects.filter(status=Status.RUNNING, worker=name).exists():
        return None
    return Job.objects.filter(status=Status.WAITING, queue__in=worker.queue_names).order_by("id").first()


def forget(name: str) -> None:
    WorkerDevice.objects.filter(name=name).delete()


def forget_the_gone() -> None:
    WorkerDevice.objects.filter(seen_at__lt=Now() - FORGOTTEN_AFTER).delete()
