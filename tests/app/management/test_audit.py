"""Whatever an admin changes or downloads is logged, in plain words."""

from http import HTTPStatus

import pytest
from django.http import HttpResponse
from django.urls import include, path, resolve

from annotation.management.audit.middleware import audited_as
from annotation.management.audit.models import Entry
from annotation.management.audit.wording import WORDINGS
from annotation.projects.access import project_view
from annotation.projects.api_base import ProjectViewSet
from annotation.projects.models import Project
from annotation.projects.services import create_project
from tests import tiny
from tests.app.conftest import Person
from tests.app.support.crowd import Stranger
from tests.app.test_access import SITE_ADMIN, fill, routes, rule_for

# Pages that take no form. They would be logged all the same, were they to change anything.
ONLY_LOOK = {
    *("jobs", "campaigns", "campaign", "preview", "preview-similar", "snapshot", "compare", "decision-file"),
    *("audit", "site-audit", "accounts", "imports-preview"),
}
OWN_BUT_LOGGED = {"account", "revoke-token", "cancel-restoring", "restorations-cancel"}


def rename(project):
    Project.objects.filter(id=project.id).update(name="Renamed")


@project_view("admin")
def new_page(request, member):
    rename(member.project)
    if "crash" in request.POST:
        raise RuntimeError
    return HttpResponse()


class NewRoute(ProjectViewSet):
    def create(self, request, **path):
        rename(self.project)
        return HttpResponse()


urlpatterns = [
    path("projects/<int:project_id>/new/", new_page, name="new-page"),
    path("api/v1/projects/<int:project_id>/new/", NewRoute.as_view({"post": "create"}), name="new-route"),
    path("", include("reviewapp.urls")),
]


def log(admin):
    entries = admin.api("get", "audit").json()["results"]
    return [(entry["action"], entry["subject"]) for entry in reversed(entries)]


def test_every_admin_route_is_logged_in_words_and_no_lesser_one_is():
    for name, method, pattern in routes():
        if method != "get":
            action = audited_as(name, method.upper(), resolve(fill(pattern, 1)).func)
            if rule_for(name, method) not in ("admin", SITE_ADMIN):
                assert action is None or name in OWN_BUT_LOGGED, name
            elif name not in ONLY_LOOK:
                assert action in WORDINGS.values(), f"Word {name} in annotation/management/audit/wording.py"


def test_the_wording_fits_the_routes():
    patterns = {name: pattern for name, _, pattern in routes()}
    for route, action in WORDINGS.items():
        parts = resolve(fill(patterns[route.partition(":")[0]], 1)).kwargs
        assert action.worded(parts, {}), route
        if action.subject and route != "contested":
            assert {action.subject.parameter, "pk"} & set(parts), route


def test_a_new_admin_route_is_logged_without_asking(admin, settings):
    settings.ROOT_URLCONF = __name__
    admin.post("new/")
    admin.api("post", "new")
    admin.browser.raise_request_exception = False
    assert admin.post("new/", crash="").status_code == HTTPStatus.INTERNAL_SERVER_ERROR
    assert [action for action, _ in log(admin)] == [
        "Used the route “new-page”",
        "Used the route “new-route”",
        "Used the route “new-page” (it failed part way)",
    ]


def test_pages_and_the_api_are_logged_alike_with_who_and_on_what(admin, reviewer, project):
    member = project.memberships.get(user=reviewer.user)
    admin.post(f"people/{member.id}/", role="worker")
    admin.api("patch", f"members/{member.id}", {"role": "admin"})
    reviewer.post("people/", role="worker")
    reviewer.upload(tiny.corpus(1), name="search.jsonl")
    admin.script.patch(f"/api/v1/projects/{project.id}/", {"name": "Trials", "votes_per_sentence": 5})
    admin.api("delete", f"members/{member.id}")
    assert log(admin) == [
        ("Gave the worker role to a member", "reviewer"),
        ("Gave the admin role to a member", "reviewer"),
        ("Invited someone as worker", ""),
        ("Imported a file", "search.jsonl"),
        ("Changed the project's settings (votes per sentence)", "Trials"),
        ("Removed a member", "reviewer"),
    ]
    who = [(entry.actor.username, entry.by_api) for entry in Entry.objects.reverse()[:3]]
    assert who == [("admin", False), ("admin", True), ("reviewer", False)]
    assert "Removed a member: <strong>reviewer</strong>" in admin.get("people/audit/").text


def test_a_campaigns_story_is_told_without_its_secrets_or_its_workers_ids(admin, crowd, project):
    campaign = crowd.open()
    Stranger(campaign, PROLIFIC_PID="pid4711").join().finish()
    crowd.api("patch", data={"completion_code": "SESAME", "cap": 50})
    crowd.act_on(0, "exclude")
    question = project.questions.first()
    admin.post(f"campaigns/{crowd.id}/contested/", question=question.id, ruling="yes")
    crowd.api("get", "export/payments")
    admin.post(f"campaigns/{crowd.id}/link/", revoke="")
    invitation = admin.api("post", "members/invite", {"role": "admin"}).json()["link"]
    assert log(admin)[1:] == [
        ("Made a campaign", "Who"),
        ("Opened a campaign", "Who"),
        ("Changed a campaign's settings (cap, completion code)", "Who"),
        ("Excluded a worker", "pid4711"),
        ("Ruled “yes” on a sentence", question.sentence.text),
        ("Downloaded a campaign's payments", "Who"),
        ("Revoked a campaign's link", "Who"),
        ("Invited someone as admin", ""),
    ]
    stored = str(list(Entry.objects.values()))
    for secret in ("SESAME", "pid4711", campaign["link"].split("/")[-2], invitation.split("/")[-2]):
        assert secret not in stored


@pytest.mark.postgres
def test_what_is_refused_or_changes_nothing_is_not_logged(admin, reviewer, project):
    own = project.memberships.get(user=admin.user)
    admin.post("settings/", name="")
    admin.post(
        "settings/elements/new/", name="Outcome", question="?", colour="blue", max_words=3, max_spans=1
    )
    admin.post(f"people/{own.id}/", remove="")
    admin.api("delete", f"members/{own.id}")
    admin.post("invitations/999/revoke/")
    admin.post("jobs/")
    admin.get("targets/9/export/")
    reviewer.post("people/", role="admin")
    reviewer.api("post", "members/invite", {"role": "admin"})
    assert log(admin) == []


def test_a_projects_admin_sees_its_log_and_the_sites_admin_sees_all(admin, person):
    other = person("other", "admin")
    made = admin.script.post("/api/v1/projects/", {"name": "By script"}).json()["id"]
    admin.browser.post("/projects/new/", {"name": "By hand", "votes_per_sentence": 3})
    Person(admin.user, create_project(admin.user, name="Else")).post("people/", role="worker")
    admin.browser.post(f"/site/accounts/{other.user.id}/reset-link/")
    assert log(other) == []
    everything = admin.script.get("/api/v1/audit/").json()["results"]
    assert [(entry["project"], entry["action"], entry["subject"]) for entry in everything] == [
        (None, "Made a link to reset a password", "other"),
        (made + 2, "Invited someone as worker", ""),
        (made + 1, "Made a project", "By hand"),
        (made, "Made a project", "By script"),
    ]
    assert "in By hand" in admin.browser.get("/site/audit/").text
