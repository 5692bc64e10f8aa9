"""Losing a role or a password ends everything that came from it."""

import io
import threading
from contextlib import suppress
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client

from annotation.projects.services import create_project
from reviewapp.accounts.models import User
from reviewapp.accounts.services import create_token
from reviewapp.errors import Refusal
from tests.app.conftest import Person
from tests.app.management.test_audit import log
from tests.app.site.test_accounts import account, invitation
from tests.app.site.test_recovery import NEW, link_in, on_account, reset, sign_in
from tests.app.support.sites import PASSWORD, with_password

EVERYTHING = {"session", "token", "project's token", "invitation", "own reset link", "another's reset link"}


class Holder(Person):
    """A second admin of the project and of the site, with one of everything."""

    def __init__(self, admin, bystander):
        user = with_password(User.objects.create_superuser("kim"))
        self.member = admin.project.memberships.create(user=user, role="admin")
        self.other_browser = Person(user, admin.project).browser
        super().__init__(user, admin.project)
        self.narrow_token = create_token(user, "narrow", project_id=admin.project.id)
        self.invitation = invitation(self, "admin")
        self.own_link = link_in(on_account(admin, user, "reset-link").text)
        self.anothers_link = link_in(on_account(self, bystander.user, "reset-link").text)

    def what_works(self):
        narrow = Client(headers={"Authorization": f"Bearer {self.narrow_token}"})
        works = {
            "session": self.other_browser.get("/account/").status_code == 200,
            "token": self.script.get("/api/v1/projects/").status_code == 200,
            "project's token": narrow.get("/api/v1/projects/").status_code == 200,
            "invitation": Client().get(self.invitation).status_code == 200,
            "own reset link": Client().get(self.own_link).status_code == 302,
            "another's reset link": Client().get(self.anothers_link).status_code == 302,
        }
        return {name for name in works if works[name]}


@pytest.fixture
def kim(admin, worker):
    kim = Holder(admin, worker)
    assert kim.what_works() == EVERYTHING
    return kim


@pytest.mark.parametrize(
    "event", ["change", "reset", "changepassword", "recover", "deactivate and reactivate", "erase"]
)
def test_everything_ends_with_the_password_or_the_account(event, admin, kim, monkeypatch):
    anothers_invitation = invitation(admin, "worker")
    if event == "change":
        assert (
            "is changed"
            in kim.browser.post("/account/password/", {"old_password": PASSWORD, **NEW}, follow=True).text
        )
    elif event == "reset":
        assert "Your new password is set" in reset(kim.own_link).text
    elif event in ("changepassword", "recover"):
        monkeypatch.setattr("getpass.getpass", lambda prompt: NEW["new_password1"])
        call_command(event, "kim", stdout=io.StringIO())
    else:
        for action in event.split(" and "):
            on_account(admin, kim.user, action)
    assert kim.what_works() == set()
    assert Client().get(anothers_invitation).status_code == 200


def test_signing_in_with_an_older_kind_of_hash_ends_nothing_else(kim, settings):
    settings.PASSWORD_HASHERS = [
        "django.contrib.auth.hashers.ScryptPasswordHasher",
        *settings.PASSWORD_HASHERS,
    ]
    assert sign_in("kim").status_code == 302
    assert kim.what_works() >= {"token", "invitation"}


def test_a_removed_admin_cannot_rejoin_and_gets_nothing_back_if_invited(admin, kim, project):
    elsewhere = Person(kim.user, create_project(kim.user, name="Elsewhere"))
    other_invitation = invitation(elsewhere, "worker")
    admin.post(f"people/{kim.member.id}/", remove="")
    assert kim.browser.post(kim.invitation).status_code == 404
    kim.browser.post(invitation(admin, "admin"))
    assert project.memberships.get(user=kim.user).is_admin
    assert not kim.what_works() & {"invitation", "project's token"}
    assert Client().get(other_invitation).status_code == 200


def test_a_demoted_admins_invitations_end_for_good(admin, kim):
    for role in ("reviewer", "admin"):
        admin.api("patch", f"members/{kim.member.id}", {"role": role})
        assert kim.what_works() == EVERYTHING - {"invitation"}


def test_joining_is_logged_with_who_invited(admin, person):
    link = invitation(admin, "reviewer")
    admin.browser.post(link)
    Client().post(link, account("newcomer"))
    person("guest", None).browser.post(invitation(admin, "admin"))
    entries = admin.api("get", "audit").json()["results"]
    assert [
        (one["actor"], one["action"], one["subject"]) for one in entries if "Joined" in one["action"]
    ] == [
        ("guest", "Joined as admin, invited by", "admin"),
        ("newcomer", "Joined as reviewer, invited by", "admin"),
    ]


def test_a_projects_only_admin_is_deactivated_only_with_a_successor(admin, person, reviewer, project):
    only, outsider = person("only", "admin"), person("outsider", None)
    project.memberships.filter(user=admin.user).delete()
    page, field = f"/site/accounts/{only.user.id}/deactivate/", f"project-{project.id}"
    assert "is its only admin" in admin.browser.post(page).text
    for unfit in (outsider, only):
        assert "valid choice" in admin.browser.post(page, {field: unfit.user.id}).text
    assert only.api("get", "members").status_code == 200
    admin.browser.post(page, {field: reviewer.user.id})
    assert only.api("get", "members").status_code == 401
    assert log(reviewer) == [("Gave the admin role, as the site's admin, to", "reviewer")]


@pytest.mark.postgres
def test_a_token_that_is_asked_for_during_a_reset_does_not_survive_it(reviewer):
    def ask(user_as_the_request_found_them):
        with suppress(Refusal):
            create_token(user_as_the_request_found_them, "late")
        connection.close()

    request = threading.Thread(target=ask, args=[User.objects.get(id=reviewer.user.id)])
    with transaction.atomic():
        reviewer.user.end_access()
        request.start()
        request.join(0.2)
    request.join()
    assert not reviewer.user.api_tokens.exists()


def test_an_upgrade_keeps_only_the_invitations_of_present_admins(admin, kim):
    kept = invitation(admin, "worker")
    # As the earlier release left things.
    admin.project.invitations.update(made_by=None)
    kim.member.delete()
    migration = import_module("annotation.management.audit.migrations.0002_earlier_invitations")
    migration.end_what_former_members_left(apps, None)
    assert not kim.what_works() & {"invitation", "project's token"}
    assert Client().get(kept).status_code == 200
