"""A token's scope, on every route of the API."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from annotation.projects.services import create_project
from reviewapp.accounts.models import ApiToken
from tests.app.test_access import fill, routes


@pytest.fixture
def token(admin):
    def token(**fields):
        page = admin.browser.post("/account/", {"name": "scoped", **fields}).text
        secret = re.search(r'id="secret" readonly value="(.+?)"', page)[1]
        return APIClient(headers={"Authorization": f"Bearer {secret}"})

    return token


def api_routes():
    return [route for route in routes() if route[2].startswith("/api/v1/")]


def test_a_read_only_token_reads_everything_and_writes_nothing(admin, project, token):
    reader = token(access="read")
    for name, method, pattern in api_routes():
        reply = getattr(reader, method)(path := fill(pattern, project.id))
        if method == "get":
            assert reply.status_code == admin.script.get(path).status_code, name
        else:
            assert (reply.status_code, reply.json()) == (403, {"detail": "This token can only read."}), name


def test_a_token_for_one_project_reaches_nothing_outside_it(admin, project, token):
    other, script = create_project(admin.user, name="Other"), token(access="write", project_id=project.id)
    for name, method, pattern in api_routes():
        reply = getattr(script, method)(fill(pattern, other.id))
        if (name, method) == ("project-list", "get"):
            assert [found["id"] for found in reply.json()["results"]] == [project.id]
        else:
            assert reply.status_code == (404 if "project_id" in pattern else 403), name
            assert reply.json()["detail"].startswith("This token is for"), name
    assert script.patch(f"/api/v1/projects/{project.id}/", {"name": "Renamed"}).status_code == 200


def test_a_token_cannot_be_made_for_a_project_that_is_not_ones_own(person, project):
    guest = person("guest", None)
    page = guest.browser.post("/account/", {"name": "x", "project_id": project.id}).text
    assert ("valid choice" in page, project.name in page) == (True, False)


def test_a_token_shows_its_last_use_and_stops_when_it_expires(admin, token):
    script = token(days=30)
    made = ApiToken.objects.filter(name="scoped")
    assert (made.get().last_used_on, (made.get().expires_at - timezone.now()).days) == (None, 29)
    assert script.post("/api/v1/projects/", {"name": "Whole reach"}).status_code == 201
    assert "last used today" in admin.browser.get("/account/").text
    made.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert script.get("/api/v1/projects/").status_code == 401
    assert "Expired" in admin.browser.get("/account/").text
