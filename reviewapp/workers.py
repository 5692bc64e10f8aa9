"""Celery workers, each watched by a parent that replaces it when it ends or stops listening."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from django.db import Error, connection

from reviewapp import starting
from reviewapp.celery import SUPERVISOR_PID
from reviewapp.jobs import presence
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job, Queue

logger = logging.getLogger(__name__)

# A worker that dies as it starts is not restarted in a tight loop.
RESTART_PAUSE_SECONDS = 5
SECONDS_BETWEEN_CALLS = 3
MOST_UNANSWERED_CALLS = 5
# Two workers, so that an hour of training never holds up an import.
USUAL_QUEUES = ([Queue.LIGHT], [Queue.TRAINING, Queue.EXTRACTION])


def run(queues: Sequence[str] | None) -> None:
    starting.require_current_database()
    starting.require_broker()
    with suppress(KeyboardInterrupt), ExitStack() as running:
        workers = start(running, [queues] if queues else USUAL_QUEUES)
        print(f"Working on {', '.join(queues or Queue.values)}. Ctrl-C stops it.", flush=True)
        while True:
            time.sleep(1)
            for worker in workers:
                worker.revive()


def start(running: ExitStack, queues_of_each: Sequence[Sequence[str]] = USUAL_QUEUES) -> list["Worker"]:
    workers = []
    for queues in queues_of_each:
        workers.append(Worker(*queues))
        running.callback(workers[-1].stop)
    return workers


class Worker:
    def __init__(self, *queues: str) -> None:
        self.queues = queues
        self._start()

    def _start(self) -> None:
        self.name = f"{self.queues[0]}-{secrets.token_hex(3)}@{socket.gethostname()}"
        self.started = time.monotonic()
        self.hearing = Hearing(self.name)
        # The solo pool runs on every system, and CUDA does not survive a fork.
        command = [sys.executable, "-P", "-m", "celery", "--quiet", "--app", "reviewapp.celery", "worker"]
        command += ["--pool", "solo", "--queues", ",".join(self.queues), "--hostname", self.name]
        command += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            env={"PYTHONWARNINGS": "ignore", **os.environ, SUPERVISOR_PID: str(os.getpid())},
            # Out of Ctrl-C's reach (on POSIX, and on Windows), so that only `stop` ends it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def revive(self) -> None:
        if self.process.poll() is not None and time.monotonic() - self.started > RESTART_PAUSE_SECONDS:
            logger.warning("The %s worker stopped. Starting another.", self.queues[0])
            self._tell(jobs.worker_died)
            self._start()
        elif self.hearing.is_lost():
            logger.warning("The %s worker no longer hears the broker. Starting another.", self.queues[0])
            self.stop()
            self._start()

    def stop(self) -> None:
        # Jobs survive a kill at any moment, so there is nothing to wait for.
        self.process.kill()
        self.process.wait()
        self._tell(jobs.worker_stopped)

    def _tell(self, news: Callable[[str], None]) -> None:
        connection.close()  # The server may have dropped it.
        with suppress(Error):  # Then the job's lease runs out instead.
            news(self.name)


class Hearing:
    """Calls a free worker to a job that waits, and counts the calls that the broker took and it ignored.

    Celery can stop listening, with no error, if Redis restarts during a task or the broker's host vanishes.
    """

    def __init__(self, worker: str) -> None:
        self.worker, self.checked = worker, time.monotonic()
        self.job: Job | None = None
        self.calls = 0

    def is_lost(self) -> bool:
        if time.monotonic() - self.checked < SECONDS_BETWEEN_CALLS:
            return False
        try:
            job = presence.job_left_by(self.worker)
            if job != self.job:
                self.job, self.calls = job, 0
            self.calls = self.calls + 1 if job and jobs.dispatch(job) else 0
        except Error:
            connection.close()
            self.calls = 0
        self.checked = time.monotonic()
        return self.calls > MOST_UNANSWERED_CALLS
