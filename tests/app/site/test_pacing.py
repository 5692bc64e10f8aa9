"""Long work writes a bounded number of rows at a time, and lets others write in between."""

import sqlite3
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from django.db import connection

from annotation.pico.crowd import attachments
from annotation.pico.crowd.models import Question, Vote
from reviewapp.jobs import pacing
from reviewapp.jobs import services as jobs
from reviewapp.jobs.running import Run
from tests import tiny

MOST = 150


def popular(workers, answer=1):
    record = tiny.record(9, ["population"])
    for sentence in record["sentences"]:
        sentence["votes"]["population"] = {f"many{number}": answer for number in range(workers)}
    return tiny.as_lines([record])


@pytest.fixture
def written(monkeypatch):
    """How many votes and questions each of a job's transactions added or removed."""
    monkeypatch.setitem(pacing.ROWS_PER_WRITE, connection.vendor, MOST)
    sizes, writing = [], Run.writing

    @contextmanager
    def counting(run):
        before = Vote.objects.count() + Question.objects.count()
        with writing(run):
            yield
        sizes.append(abs(Vote.objects.count() + Question.objects.count() - before))

    monkeypatch.setattr(Run, "writing", counting)
    return sizes


@pytest.mark.postgres
def test_an_import_and_its_undoing_are_bounded_by_rows_even_within_a_record(admin, project, work, written):
    admin.upload(tiny.corpus(3) + b"\n" + popular(60))
    work()
    source = project.imports.get()
    assert source.votes == Vote.objects.count() == 3 * 54 + 6 * 60
    assert sorted(Vote.objects.filter(question__slots_filled=60).values_list("slot", flat=True)) == sorted(
        [*range(1, 61)] * 6
    )
    admin.post(f"imports/{source.id}/undo/")
    work()
    assert not project.imports.exists()
    assert max(written) <= MOST
    assert sum(written) == 2 * (source.votes + 4 * 18)


def test_an_import_that_dies_within_a_record_resumes_there(admin, project, work, written, monkeypatch):
    def die_after_one_part(*arguments):
        if Vote.objects.count() > 6:
            raise SystemExit
        return import_votes(*arguments)

    import_votes = attachments.import_votes
    admin.upload(popular(1, answer=0))
    work()
    admin.upload(popular(60))
    with monkeypatch.context() as patch:
        patch.setattr(attachments, "import_votes", die_after_one_part)
        with pytest.raises(SystemExit):
            work()
    jobs.worker_died(project.jobs.first().worker)
    work()
    source = project.imports.first()
    assert (source.read, source.votes, Vote.objects.count()) == (1, 6 * 59, 6 * 60)
    assert source.notes.get().cause.count("6 of its votes were left out") == 1


@pytest.mark.parametrize(("writes", "rest"), [(0, 0.05), (2, 0.25), (99, 0.05 * pacing.REST_PER_WORK)])
def test_a_job_rests_for_as_long_as_others_write_but_not_for_ever(project, monkeypatch, writes, rest):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL's writers do not wait for each other")
    clock = SimpleNamespace(now=0.0, writes=writes)

    def sleep(seconds):
        clock.now += seconds
        if clock.writes:
            clock.writes -= 1
            # With no patience, so this fails if the job still has the lock.
            with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0)) as other, other:
                other.execute("UPDATE projects_project SET votes_per_sentence = votes_per_sentence + 1")

    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    job = pacing.Pacer()
    with job.transaction():
        clock.now += 0.05
    with job.transaction():
        assert clock.now - 0.05 == pytest.approx(rest)
