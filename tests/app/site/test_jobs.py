from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from annotation.projects.services import start_job
from reviewapp.celery import app as celery
from reviewapp.jobs import running, services
from reviewapp.jobs.models import Job, JobKind, Queue, WorkerDevice
from reviewapp.jobs.running import Run, Stop
from reviewapp.storage import StorageError

pytestmark = pytest.mark.postgres

# Deadlines go by the database's clock, and SQLite's counts whole milliseconds.
A_MOMENT = timedelta(milliseconds=10)


@pytest.fixture
def job(project):
    celery.control.purge()
    return start_job(project, JobKind("example", Queue.LIGHT), "Example")


def claimed(job, worker="one"):
    run = Run(job.id)
    assert run.claim(worker)
    return run


def status(job):
    job.refresh_from_db()
    return job.status


def finish(run):
    with run.writing():
        run.finish("Finished")


def messages_waiting():
    with celery.connection_for_write() as broker:
        return broker.default_channel.queue_purge(Queue.LIGHT)


def test_a_message_delivered_twice_is_claimed_once(job):
    claimed(job)
    assert not Run(job.id).claim("two")


def test_a_worker_that_lost_its_lease_can_write_nothing(job):
    slow = claimed(job)
    Job.objects.update(lease_until=timezone.now() - A_MOMENT)
    services.sweep()
    successor = claimed(job, "two")

    slow.perform(finish)
    assert status(job) == "running"
    successor.perform(finish)
    assert status(job) == "done"


def test_a_job_that_keeps_killing_workers_fails(job):
    for expected in ("waiting", "waiting", "failed"):
        claimed(job)
        services.worker_died("one")
        assert status(job) == expected
    assert "stopped 3 times" in job.error


def test_a_long_job_survives_any_number_of_deaths_while_it_gets_further(job):
    for done in range(1, 6):
        claimed(job)
        Job.objects.update(done=done)
        services.worker_died("one")
    assert status(job) == "waiting"


@pytest.mark.parametrize(
    ("error", "server"), [(OperationalError, "database"), (StorageError, "file storage")]
)
def test_a_failing_server_gets_three_tries(job, monkeypatch, error, server):
    def work(run):
        raise error("it has gone")

    monkeypatch.setattr(running, "SECONDS_BEFORE_RETRYING", (0, 0))
    for expected in ("waiting", "waiting", "failed"):
        claimed(job).perform(work)
        assert status(job) == expected
    assert f"The {server} kept failing (it has gone)" in job.error


def test_deliberate_stops_never_fail_a_job(job):
    for _ in range(5):
        claimed(job)
        services.worker_stopped("one")
    assert status(job) == "waiting"


def test_a_lost_message_is_sent_again(job):
    messages_waiting()
    services.sweep()
    assert messages_waiting() == 0
    Job.objects.update(dispatched_at=timezone.now() - services.DISPATCH_AGAIN_AFTER - A_MOMENT)
    services.sweep()
    assert messages_waiting() == 1


def test_a_lost_message_is_sent_again_sooner_while_a_worker_is_free(job, project):
    WorkerDevice.objects.create(name="one", queues="light", is_gpu=False)
    busy = claimed(start_job(project, JobKind("example", Queue.LIGHT), "Another"))
    messages_waiting()
    Job.objects.update(dispatched_at=timezone.now() - 2 * services.DISPATCH_TO_IDLE_AFTER)
    services.sweep()
    assert messages_waiting() == 0
    busy.perform(finish)
    services.sweep()
    assert messages_waiting() == 1


def test_a_cancelled_job_never_starts(admin, job):
    admin.post(f"jobs/{job.id}/cancel/")
    assert (status(job), Run(job.id).claim("one")) == ("cancelled", False)


def test_a_running_job_stops_at_its_next_write_when_cancelled(admin, job):
    run = claimed(job)
    assert "Cancelling" in admin.post(f"jobs/{job.id}/cancel/").text
    with pytest.raises(Stop):
        finish(run)
    run.perform(finish)
    assert status(job) == "cancelled"


def test_an_unexpected_error_fails_the_job_and_says_so(job):
    claimed(job).perform(lambda run: 1 / 0)
    assert (status(job), "ZeroDivisionError" in job.error) == ("failed", True)


@pytest.mark.parametrize(
    ("seconds", "words"), [(1, "about 5 s left"), (200, "about 3 min left"), (7500, "about 2 h 5 min left")]
)
def test_time_left_is_rounded_for_people(seconds, words):
    assert Job(status="running", seconds_left=seconds).time_left == words
