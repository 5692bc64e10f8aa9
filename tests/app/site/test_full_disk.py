"""A full disk is named as the cause, once."""

import errno
import logging
import os
import sqlite3
from contextlib import contextmanager
from pathlib import Path

import pytest
from botocore.exceptions import ClientError
from django.core.files.storage import FileSystemStorage
from django.db import OperationalError, connection
from django.test import Client
from waitress.adjustments import Adjustments

from annotation.projects.services import start_job
from reviewapp import cli
from reviewapp.errors import Refusal
from reviewapp.jobs import running
from reviewapp.jobs.models import JobKind, Queue
from reviewapp.operations import full_disk
from reviewapp.processes import scheduler, starting, supervisor
from tests import tiny


@pytest.fixture(autouse=True)
def _nothing_logged_yet(monkeypatch):
    monkeypatch.setattr(full_disk, "_logged_at", {})


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def full_database():
    """Each write gets the database's own error."""

    def fail(execute, sql, *others):
        if not sql.startswith(("INSERT", "UPDATE")):
            return execute(sql, *others)
        if connection.vendor == "postgresql":
            return execute("DO $$ BEGIN RAISE disk_full; END $$", None, False, others[-1])
        with connection.wrap_database_errors:
            return sqlite3.connect(":memory:").executescript("PRAGMA max_page_count = 1; CREATE TABLE a (b)")

    with connection.execute_wrapper(fail):
        yield


def started(project):
    run = running.Run(start_job(project, JobKind("example", Queue.LIGHT), "Example").id)
    assert run.claim("one")
    return run


@pytest.mark.postgres
def test_pages_the_api_and_the_scheduler_name_it_and_log_it_once(admin, caplog, settings):
    with full_database(), caplog.at_level(logging.WARNING, "reviewapp"):
        replies = [
            admin.upload(tiny.corpus(1)),
            admin.api("post", "reviews", {"name": "Colds", "outcome": "a"}),
        ]
        for tick in range(3):
            scheduler._perform({admin.project.save: 1}, tick)
        assert admin.get("review/").status_code == 200
    for reply in replies:
        assert (reply.status_code, "disk is full" in reply.text, "again" in reply.text) == (507, True, False)
        assert str(settings.DATA) not in reply.text
    lines = [record.getMessage() for record in caplog.records]
    assert ["disk is full" in line for line in lines] == [True, True]


def test_an_upload_that_finds_no_room_says_so_and_leaves_nothing(admin, project, monkeypatch):
    monkeypatch.setattr(FileSystemStorage, "_save", no_space)
    assert admin.upload(tiny.corpus(1)).status_code == 507
    assert not project.imports.exists()


def test_so_does_one_that_the_web_server_cannot_hold(monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", no_space)
    request = supervisor.SpoolingParser(Adjustments())
    request.received(b"POST /sign-in/ HTTP/1.1\r\nContent-Length: 2000000\r\n\r\n")
    for _ in range(20):
        request.received(bytes(100_000))
    reply = Client().generic("POST", "/sign-in/", **{"wsgi.input": request.get_body_stream()})
    assert (request.completed, reply.status_code) == (True, 507)


def fetch_a_model(run):
    try:
        no_space()
    except OSError as error:
        raise Refusal("Check the connection.") from error


def save_weights(run):
    raise Exception(
        f"Error while serializing: I/O error: {os.strerror(errno.ENOSPC)} (os error {errno.ENOSPC})"
    )


def upload_to_s3(run):
    raise ClientError({"Error": {"Code": "XMinioStorageFull"}}, "PutObject")


def write_rows(run):
    with full_database():
        run.say("Working")


@pytest.mark.postgres
@pytest.mark.parametrize("task", [no_space, fetch_a_model, save_weights, upload_to_s3, write_rows])
def test_a_job_fails_at_its_first_attempt(project, task):
    started(project).perform(task)
    job = project.jobs.get()
    assert (job.status, "disk is full" in job.error, "again" in job.log) == ("failed", True, False)


def test_a_job_waits_for_room_to_record_its_failure(project, monkeypatch):
    run = started(project)
    with full_database():
        wrappers = connection.execute_wrappers
        monkeypatch.setattr(
            running.time, "sleep", lambda _: wrappers.__setitem__(0, lambda do, *sql: do(*sql))
        )
        run.perform(lambda run: run.say("Working"))
    assert "disk is full" in project.jobs.get().error


@pytest.mark.parametrize(("free", "blamed"), [(0, "disk is full, with 0 MB left"), (10**9, "DATABASE_URL")])
def test_a_database_that_will_not_open_is_blamed_on_the_disk_only_if_it_is_full(monkeypatch, free, blamed):
    def connect():
        (cause := sqlite3.OperationalError("disk I/O error")).sqlite_errorcode = sqlite3.SQLITE_IOERR_SHMSIZE
        raise OperationalError(*cause.args) from cause

    with monkeypatch.context() as patch:
        usage = full_disk.shutil.disk_usage(".")._replace(free=free)
        patch.setattr(full_disk.shutil, "disk_usage", lambda _: usage)
        patch.setattr(connection, "ensure_connection", connect)
        with pytest.raises(Refusal, match=blamed):
            starting.require_database()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Only Linux has it")
def test_a_file_command_names_it(tmp_path):
    (votes := tmp_path / "votes.csv").write_text("sentence,element,worker,vote\n1,population,w1,yes\n")
    with pytest.raises(SystemExit, match=r"disk is full.*/dev/full"):
        cli.main(["aggregate", str(votes), "--output", "/dev/full"])
