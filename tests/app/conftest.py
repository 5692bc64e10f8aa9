"""The people and the project that tests start with. Jobs run in the test's own process, on demand."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import sql
from django.core.management.commands import flush
from django.db import connection
from django.db.models.signals import post_migrate
from django.test import Client
from rest_framework.test import APIClient

from annotation.findings.concepts.mentions import link_where_due
from annotation.projects.services import add_comparator, create_project
from inference.spans import training
from reviewapp.accounts.models import User
from reviewapp.accounts.services import create_token
from reviewapp.celery import app as celery
from reviewapp.jobs.models import Job
from tests import tiny
from tests.app.support.crowd import Crowd

TRAINED = []


class Person:
    """Someone with a signed-in browser and a token. Paths are relative to the project."""

    def __init__(self, user, project):
        self.user, self.project = user, project
        self.browser = Client()
        self.browser.force_login(user)
        self.script = APIClient(headers={"Authorization": f"Bearer {create_token(user, 'tests')}"})

    def get(self, path="", **query):
        return self.browser.get(f"/projects/{self.project.id}/{path}", query, follow=True)

    def post(self, path, **fields):
        url = f"/projects/{self.project.id}/{path}"
        return self.browser.post(
            url, fields, follow=True, headers={"Referer": f"/projects/{self.project.id}/"}
        )

    def api(self, method, path, data=None):
        send = getattr(self.script, method)
        return send(f"/api/v1/projects/{self.project.id}/{path}/", data, format="json")

    def upload(self, content, name="file.txt", **fields):
        return self.post("imports/", file=SimpleUploadedFile(name, content), **fields)


# Picolight uses neither, and Django would make them again after every test.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
post_migrate.disconnect(create_contenttypes)


def delete_rows(style, connection, reset_sequences, **options):
    """Django would empty PostgreSQL with TRUNCATE, which makes a new file for every table and index."""
    if reset_sequences:
        return sql.sql_flush(style, connection, reset_sequences, **options)
    return [f'DELETE FROM "{table}"' for table in connection.introspection.django_table_names(True, False)]


flush.sql_flush = delete_rows


@pytest.fixture(autouse=True)
def _real_transactions_and_a_private_broker(transactional_db, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://localhost")
    if connection.vendor == "postgresql":
        # Or new rows would fill the gaps of deleted ones, in an order that depends on the tests before.
        with connection.cursor() as cursor:
            cursor.execute(
                """SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
                WHERE relkind = 'r' AND pg_table_is_visible(oid) AND relname NOT LIKE 'pg%'
                    AND pg_relation_size(oid) > 0"""
            )
            cursor.execute(f"VACUUM {cursor.fetchone()[0]}")


@pytest.fixture(scope="session")
def _tasks():
    celery.loader.import_default_modules()  # It also runs all of Django's checks.


@pytest.fixture
def work(_tasks):
    """Runs waiting jobs as a job worker would, oldest first: all of them, or `limit`."""

    def work(limit=100):
        for _ in range(limit):
            if job := Job.objects.filter(status="waiting").last():
                celery.tasks[job.task](job.id)
            else:
                break

    return work


@pytest.fixture
def work_and_link(work):
    """Runs waiting jobs, and then links the spans that they changed."""

    def work_and_link():
        work()
        link_where_due()
        work()

    return work_and_link


@pytest.fixture
def project():
    """With the three elements that the tiny corpus has votes on. `comparator` adds the fourth."""
    project = create_project(User.objects.create_superuser("admin"), name="Trials")
    project.elements.filter(key="comparator").delete()
    return project


@pytest.fixture
def comparator(project):
    return add_comparator(project)


@pytest.fixture
def person(project):
    def person(name, role):
        user = User.objects.create_user(name)
        if role:
            project.memberships.create(user=user, role=role)
        return Person(user, project)

    return person


@pytest.fixture
def admin(project):
    return Person(User.objects.get(username="admin"), project)


@pytest.fixture
def reviewer(person):
    return person("reviewer", "reviewer")


@pytest.fixture
def worker(person):
    return person("worker", "worker")


@pytest.fixture
def crowd(admin, work, monkeypatch):
    # Tests outrun any crowd.
    monkeypatch.setattr("annotation.pico.campaigns.assigning.BETWEEN_ASSIGNMENTS", timedelta(0))
    return Crowd(admin, work)


@pytest.fixture
def aggregated(admin, work):
    admin.upload(tiny.corpus())
    work()
    admin.post("targets/")
    work()


@pytest.fixture
def retrain(admin, backbone):
    def retrain(**fields):
        usual = {"scheme": "agg", "method": "one-pass", "start": "current", "epochs": 12, "seed": 0}
        return admin.post("models/", **{**usual, "backbone": backbone, **fields})

    return retrain


@pytest.fixture
def highlighted(admin, aggregated, retrain, work, monkeypatch):
    """The votes are the same in every test, so the first test's training serves the rest."""
    task = import_module("annotation.pico.training.tasks")

    def train_once(*arguments):
        if not TRAINED:
            TRAINED.append(training.train(*arguments))
        return TRAINED[0]

    with monkeypatch.context() as patch:
        patch.setattr(task, "train", train_once)
        retrain()
        work()
    admin.post("models/1/")
    work()
