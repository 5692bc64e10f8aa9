"""Deleting an element or a project takes all that hangs on it, and nothing else."""

from decimal import Decimal
from importlib import import_module
from time import monotonic
from types import SimpleNamespace

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from annotation.findings.evidence.exports.docbins import storage_key
from annotation.management.audit.models import Entry
from annotation.management.deleting import tasks as deleting_tasks
from annotation.management.deleting.services import resume_deletions
from annotation.pico.campaigns.models import Task
from annotation.pico.crowd.models import Vote
from annotation.pico.training.retraining import TRAINING
from annotation.projects.models import Deletion, Element, Project
from annotation.projects.services import create_project, start_job
from reviewapp.accounts.models import User
from reviewapp.jobs import pacing
from reviewapp.jobs import services as jobs
from reviewapp.jobs.models import Job
from tests import tiny
from tests.app.conftest import Person
from tests.app.support.archiving import Archivist, contents, everything_stored, stored_files
from tests.app.support.crowd import Stranger, table, time_passes
from tests.app.support.history import History
from tests.app.test_access import crawl
from tests.vocabulary import TABLE

tasks = import_module("annotation.management.deleting.tasks")


def delete(admin, name, confirm=None):
    element = admin.project.elements.get(name=name)
    url = f"/api/v1/projects/{admin.project.id}/elements/{element.id}/?confirm={confirm or name}"
    return admin.script.delete(url)


def delete_project(admin, confirm="Trials"):
    return admin.script.delete(f"/api/v1/projects/{admin.project.id}/?confirm={confirm}")


def close_campaigns(admin):
    for campaign in admin.project.campaigns.all():
        admin.api("post", f"campaigns/{campaign.id}/state", {"state": "closed"})
        workers = list(campaign.workers.values_list("id", flat=True))
        admin.api("post", f"campaigns/{campaign.id}/payouts", {"workers": workers})
        for payout in campaign.payouts.all():
            admin.api("get", f"campaigns/{campaign.id}/payouts/{payout.id}/sheet")


def add_model(project, *keys, file):
    job = start_job(project, TRAINING, "Train")
    jobs.end(Job.objects.filter(id=job.id), "done", "Done")
    key = default_storage.save(f"models/{file}.zip", ContentFile(b"weights"))
    version = project.model_versions.create(number=project.model_versions.count() + 1, job=job, archive=key)
    version.elements.set(project.elements.filter(key__in=keys))


def test_an_element_goes_only_after_its_counts_are_shown_and_its_name_is_given(admin, project, work):
    admin.upload(tiny.corpus(2))
    work()
    element = project.elements.get(key="outcome")
    path = f"settings/elements/{element.id}/delete/"
    assert "<dt>Votes</dt><dd>36</dd>" in admin.get(path).text
    assert admin.api("get", f"elements/{element.id}/deletion").json()["goes"]["votes"] == 36
    assert "Nothing was deleted" in admin.post(path, confirm="Population").text
    assert admin.api("delete", f"elements/{element.id}").status_code == 409

    for _ in ("one tab", "another"):
        assert "Being deleted" in admin.post(path, confirm="outcome").text
    work()
    assert admin.post(path, confirm="outcome").status_code == 404
    assert (Element._base_manager.count(), Vote.objects.count()) == (2, 72)
    assert [entry.subject for entry in Entry.objects.filter(action="Deleted an element")] == ["Outcome"]
    source = project.imports.get()
    assert (source.votes, admin.api("post", f"imports/{source.id}/undo").status_code) == (72, 202)


def test_the_last_element_stays_even_if_two_are_deleted_at_once(admin):
    assert [delete(admin, name).status_code for name in ("Outcome", "Intervention", "Population")] == [
        202,
        202,
        409,
    ]


@pytest.mark.postgres
def test_workers_keep_their_pay_when_their_element_goes(admin, project, crowd, work):
    crowd.add_gold(2)
    campaign = crowd.open(pay_per_answer="0.05", budget="10", cap=12)
    Stranger(campaign, PROLIFIC_PID="p1").qualify().finish()
    assert "Close it first" in delete(admin, "Population").json()["detail"]
    assert "is open" in delete_project(admin).json()["detail"]
    close_campaigns(admin)

    def pay(project):
        (campaign,) = project.campaigns.all()
        rows = table(Person(admin.user, project).get(f"campaigns/{campaign.id}/export/workers/"))
        return [(row["answers"], Decimal(row["earned"])) for row in rows], campaign.paid_answers

    before = pay(project)
    delete(admin, "Population")
    work()
    assert pay(project) == before == ([("12", Decimal("0.60"))], 12)
    assert not Vote.objects.exists()

    assert admin.api("post", "elements", {"name": "Population", "question": "Who?"}).status_code == 201
    work()
    assert project.questions.count() == 2 * 6 * 3
    archivist = Archivist(admin, work)
    copy = archivist.restore(archivist.archive())
    assert (pay(copy.project), copy.project.elements.count()) == (before, 3)


def test_only_models_of_that_element_alone_go_and_numbers_stay_unique(
    admin, project, aggregated, retrain, work
):
    add_model(project, "outcome", file="alone")
    add_model(project, "outcome", "population", file="shared")
    votes = project.snapshots.get().votes
    delete(admin, "Outcome")
    work()
    assert stored_files() & {"models/alone.zip", "models/shared.zip"} == {"models/shared.zip"}
    snapshot = project.snapshots.get()
    assert (snapshot.votes, list(snapshot.counts)) == (votes * 2 // 3, ["population", "intervention"])
    retrain()
    assert [version.number for version in project.model_versions.all()] == [3, 2]
    assert "being trained" in delete(admin, "Population").json()["detail"]


def test_an_element_waits_for_a_running_job(admin, project, work, monkeypatch):
    def sleep(seconds):
        assert Vote.objects.count() == 54
        jobs.end(running, "done", "Done")

    admin.upload(tiny.corpus(1))
    work()
    running = Job.objects.filter(id=admin.api("post", "snapshots").json()["job"]["id"])
    running.update(status="running")
    monkeypatch.setattr("reviewapp.jobs.running.time", SimpleNamespace(sleep=sleep, monotonic=monotonic))
    job = delete(admin, "Outcome").json()
    work()
    assert Vote.objects.count() == 36
    assert "Waiting for “" in admin.api("get", f"jobs/{job['id']}").json()["log"]


def test_a_worked_project_survives_losing_an_element_and_then_goes_without_trace(
    admin, project, reviewer, starter, work_and_link
):
    earlier_tests_files = stored_files()
    other = Person(admin.user, create_project(admin.user, name="Other"))
    other.upload(tiny.corpus(1))
    add_model(other.project, "outcome", file="twin")
    work_and_link()
    files = stored_files()
    History(0, admin, [reviewer], work_and_link).live(more=0)
    close_campaigns(admin)
    delete(admin, "Population")
    work_and_link()
    assert not project.jobs.filter(status="failed").exists()
    gone = Element._base_manager.get(is_deleted=True)
    assert [rows.model for rows in deleting_tasks.tables_under(gone) if rows] == [Task]
    assert crawl(admin, "admin")[0] >= {"campaign", "read", "delete-element"}

    theirs = contents(other.project)
    for file in ("twin", "own"):
        add_model(project, "outcome", file=file)
    admin.post("imports/uploads/add/", files=[SimpleUploadedFile("waiting", tiny.corpus(1))])
    admin.post("vocabulary/", file=SimpleUploadedFile("terms.tsv", TABLE))
    admin.api("post", "archives")
    work_and_link()
    default_storage.save(
        storage_key(admin.api("post", "exports/docbin").json()["id"], "spacy"), ContentFile(b".")
    )
    assert delete_project(admin).status_code == 202
    work_and_link()
    assert admin.api("get", "deletion").json()["job"]["status"] == "done"
    assert (contents(other.project), stored_files()) == (theirs, files)
    assert (
        "Deleted a project, in the deleted project “Trials”" in admin.browser.get(reverse("site-audit")).text
    )
    delete_project(other, "Other")
    work_and_link()
    left = everything_stored()
    assert left.pop("files") == earlier_tests_files
    assert {
        name for name, rows in left.items() if rows and not name.startswith(("accounts", "sessions"))
    } == {"jobs.job", "projects.deletion"}
    assert Job.objects.count() == 2


@pytest.mark.postgres
def test_a_deletion_that_fails_is_resumed_in_bounded_steps(admin, project, person, work, monkeypatch):
    def fail_part_way(rows):
        sizes.append(delete_rows(rows))
        if len(sizes) == 3:
            raise ValueError
        return sizes[-1]

    admin.upload(tiny.corpus(2))
    work()
    owner, outsider = person("owner", "admin"), person("outsider", None)
    admin.api("post", "snapshots")
    sizes, delete_rows = [], deleting_tasks.delete_rows
    monkeypatch.setitem(pacing.ROWS_PER_WRITE, connection.vendor, 50)
    monkeypatch.setattr(deleting_tasks, "delete_rows", fail_part_way)
    assert delete_project(owner, "Trial").status_code == 409
    assert "Delete Trials" in owner.post("settings/delete/", confirm="Trials").text
    assert (admin.get().status_code, delete_project(admin).status_code) == (404, 404)
    work()
    assert owner.api("get", "deletion").json()["job"]["status"] == "failed"
    assert outsider.api("get", "deletion").status_code == 404

    time_passes()
    resume_deletions()
    work()
    assert owner.api("get", "deletion").json()["job"]["status"] == "done"
    assert (Project.objects.count(), Job.objects.count(), max(sizes)) == (0, 1, 50)
    time_passes(25 * 60)
    resume_deletions()
    assert not Deletion.objects.exists()


def test_a_restored_projects_stand_ins_go_with_it(admin, reviewer, work):
    archive = Archivist(admin, work).archive()
    reviewer.user.delete()
    copy = Archivist(admin, work).restore(archive)
    assert User.objects.filter(username="reviewer (archived)").exists()
    assert delete_project(copy).status_code == 202
    work()
    assert [user.username for user in User.objects.all()] == ["admin"]
