"""Lockout, and the ways back in: mail, the site's admin and the command line."""

import io
import re
from datetime import datetime, timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client

from reviewapp.accounts.models import Usage, User
from reviewapp.accounts.services import ResetTokens
from tests.app.support.crowd import at_once
from tests.app.support.sites import PASSWORD, PUBLIC, mail_server, set_variables, with_password

NEW = {"new_password1": "another long phrase", "new_password2": "another long phrase"}


@pytest.fixture
def ann(person):
    return with_password(person("ann", "reviewer").user, "Ann@example.org")


@pytest.fixture
def letters(settings, monkeypatch):
    with mail_server() as server:
        url = f"smtp://127.0.0.1:{server.port}"
        set_variables(settings, monkeypatch, URL=PUBLIC, PROXIES="1", MAIL_URL=url)
        yield server.letters


def sign_in(name, password=PASSWORD, address="192.0.2.1"):
    return Client(REMOTE_ADDR=address).post("/sign-in/", {"username": name, "password": password})


def lock(name):
    return [sign_in(name, "wrong", f"192.0.2.{number}") for number in range(5)]


def minutes_pass(minutes):
    Usage.objects.update(ends_at=F("ends_at") - timedelta(minutes=minutes))


def link_in(text):
    return re.search(r"https?://[^/]+(/(?:reset|join)/[^\s\"]+)", text)[1]


def reset(link):
    browser = Client()
    opened = browser.get(link)
    return browser.post(opened.url, NEW, follow=True) if opened.status_code == 302 else opened


def on_account(admin, user, action):
    return admin.browser.post(f"/site/accounts/{user.id}/{action}/", follow=True)


def test_five_wrong_passwords_lock_the_account_and_never_the_address(ann, person):
    with_password(person("bo", "worker").user)
    assert [reply.status_code for reply in lock("ann")] == [200, 200, 200, 200, 429]
    refused = sign_in("ann")
    assert "locked for 15 minutes" in refused.text
    assert 800 < int(refused["Retry-After"]) <= 900
    assert sign_in("bo").status_code == 302


def test_a_name_that_nobody_has_locks_alike_and_is_not_stored(ann):
    assert [reply.status_code for reply in lock("nobody")] == [reply.status_code for reply in lock("ann")]
    assert not re.search(r"nobody|192\.0", str(list(Usage.objects.values())))


def test_the_lock_lasts_from_the_last_guess_and_knocking_does_not_prolong_it(ann):
    for _ in range(4):
        sign_in("ann", "wrong")
    minutes_pass(14)
    sign_in("ann", "wrong")
    minutes_pass(14)
    assert "locked for 1 minute<" in sign_in("ann", "wrong").text
    minutes_pass(1)
    assert sign_in("ann").status_code == 302


def test_the_right_password_wipes_the_slate(ann):
    tries = [*["wrong"] * 4, PASSWORD] * 2
    assert [sign_in("ann", password).status_code for password in tries] == [200, 200, 200, 200, 302] * 2


@pytest.mark.postgres
def test_guesses_sent_at_once_are_no_more_than_five(ann, monkeypatch):
    checked = []
    monkeypatch.setattr(User, "check_password", lambda user, password: checked.append(password))
    at_once(lambda guess: sign_in("ann", f"guess {guess}"), range(12))
    assert len(checked) == 5


@pytest.mark.parametrize(("page", "field"), [("password", "old_password"), ("address", "password")])
def test_an_open_session_cannot_guess_the_password_either(ann, client, page, field):
    client.force_login(ann)
    given = {field: "wrong", "email": "thief@example.org", **NEW}
    assert [client.post(f"/account/{page}/", given).status_code for _ in range(5)] == [200] * 4 + [429]
    assert User.objects.get(id=ann.id).email == ann.email


def test_a_mailed_link_works_once_lifts_the_lock_and_ends_other_sessions(letters, ann, client):
    client.force_login(ann)
    lock("ann")
    Client().post("/reset/", {"email": "ann@example.org"}, headers={"Host": "localhost"})
    letter = letters.get(timeout=30)
    assert (letter["To"], letter["From"]) == (ann.email, "Picolight <picolight@picolight.example.org>")
    assert f"{PUBLIC}/reset/" in letter.get_content()
    assert "localhost" not in letter.get_content()
    assert "Your new password is set" in reset(link := link_in(letter.get_content())).text
    assert sign_in("ann", NEW["new_password1"]).status_code == 302
    assert reset(link).status_code == 404
    assert client.get("/account/").url.startswith("/sign-in/")


def test_asking_for_a_link_shows_nothing_of_who_has_an_account_and_floods_nobody(letters, ann, person):
    gone = with_password(person("gone", None).user, "gone@example.org")
    User.objects.filter(id=gone.id).update(is_active=False)
    with_password(person("bounces", None).user, "unknown@example.org")
    with_password(person("last", None).user, "last@example.org")
    names = ["nobody", "gone", "unknown", *["ann"] * 5, "last"]
    replies = [Client().post("/reset/", {"email": f"{name}@example.org"}) for name in names]
    assert len({(reply.status_code, reply.text) for reply in replies}) == 1
    assert [letters.get(timeout=30)["To"] for _ in range(4)] == [*[ann.email] * 3, "last@example.org"]


def test_people_give_an_address_on_joining_and_change_it_with_their_password(letters, admin):
    link = link_in(admin.api("post", "members/invite", {"role": "worker"}).json()["link"])
    browser = Client()
    browser.post(
        link, {"username": "cy", "email": "a@example.org", "password1": PASSWORD, "password2": PASSWORD}
    )
    assert "a@example.org" in browser.get("/account/").text
    browser.post("/account/address/", {"email": "b@example.org", "password": PASSWORD})
    assert User.objects.get(username="cy").email == "b@example.org"


def test_an_invitation_goes_by_mail_from_the_page_and_the_api(letters, admin, project):
    project.name = "Colds & <flu>\nBcc: else@example.org"
    project.save()
    assert "was mailed to a@example.org" in admin.post("people/", role="reviewer", email="a@example.org").text
    letter = letters.get(timeout=30)
    assert (letter["Subject"], letter["Bcc"]) == (
        "Join Colds & <flu> Bcc: else@example.org on Picolight",
        None,
    )
    assert "Colds & <flu>" in letter.get_content()
    assert "invited as reviewer" in Client().get(link_in(letter.get_content())).text
    reply = admin.api("post", "members/invite", {"role": "worker", "email": "b@example.org"}).json()
    assert reply["mailed"]
    assert reply["link"] in letters.get(timeout=30).get_content()


def test_an_invitation_that_the_mail_server_refuses_is_still_a_link(letters, admin):
    page = admin.post("people/", role="worker", email="unknown@example.org").text
    assert "could not be sent" in page
    assert Client().get(link_in(page)).status_code == 200


def test_without_mail_the_sites_admin_makes_the_link(admin, ann, client, project):
    assert "sends no mail" in client.post("/reset/", {"email": ann.email}).text
    assert admin.api("post", "members/invite", {"role": "worker", "email": ann.email}).status_code == 409
    assert not project.invitations.exists()
    link = link_in(on_account(admin, ann, "reset-link").text)
    assert [reset(link).status_code, reset(link).status_code] == [200, 404]


def test_a_link_dies_after_a_day(admin, ann, monkeypatch):
    link = link_in(on_account(admin, ann, "reset-link").text)
    monkeypatch.setattr(ResetTokens, "_now", lambda _: datetime.now() + timedelta(hours=25))
    assert reset(link).status_code == 404


def test_the_sites_admin_sees_a_lock_and_lifts_it(admin, ann):
    lock("ann")
    assert "Unlock ann" in admin.browser.get("/site/accounts/", {"search": "ANN@"}).text
    on_account(admin, ann, "unlock")
    assert sign_in("ann").status_code == 302


def test_deactivating_stops_every_way_in_until_it_is_undone(admin, reviewer):
    user = with_password(reviewer.user)
    reviewer.browser.force_login(user)
    link = link_in(on_account(admin, user, "reset-link").text)
    on_account(admin, user, "deactivate")
    assert reviewer.browser.get("/account/").url.startswith("/sign-in/")
    assert reviewer.api("get", "elements").status_code == 401
    assert (sign_in("reviewer").status_code, reset(link).status_code) == (200, 404)
    on_account(admin, user, "reactivate")
    assert sign_in("reviewer").status_code == 302
    assert "your own account" in on_account(admin, admin.user, "deactivate").text


def test_a_deactivated_admin_does_not_count_as_a_projects_other_admin(admin, person, project):
    on_account(admin, person("other", "admin").user, "deactivate")
    assert admin.api("delete", f"members/{project.memberships.first().id}").status_code == 409


def test_a_sole_admin_gets_back_in_from_the_command_line(admin):
    lock("admin")
    User.objects.update(is_active=False)
    call_command("recover", "admin", stdout=(output := io.StringIO()))
    assert "Site admin" in reset(link_in(output.getvalue())).text
    with pytest.raises(CommandError, match="The site's admins: admin"):
        call_command("recover", "root")
