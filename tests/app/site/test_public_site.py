"""What meets the open internet: rate limits, proxies, https and the content security policy."""

import os
import re
import subprocess
import sys
from datetime import timedelta

import pytest
from django.conf import settings as configured
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from reviewapp.accounts.models import Usage
from tests.app.support.crowd import Stranger
from tests.app.support.sites import PASSWORD, PUBLIC, set_variables, with_password
from tests.app.test_access import PUBLIC as PUBLIC_ROUTES
from tests.app.test_access import fill, routes

HOST = "picolight.example.org"
# They take no input, and do less work than counting them would.
UNLIMITED = {"home", "api-docs"}


@pytest.fixture
def site(settings, monkeypatch):
    return lambda **variables: set_variables(settings, monkeypatch, **variables)


def is_let_in(address="192.0.2.1", **headers):
    """With one person to an address, the setup link takes one request a minute."""
    return Client(REMOTE_ADDR=address, headers=headers).get("/setup/guess/").status_code != 429


def test_every_public_route_is_limited_by_address_for_a_minute(site):
    site(PEOPLE_PER_ADDRESS="1")
    for name, method, pattern in routes():
        if name in PUBLIC_ROUTES - UNLIMITED and method == "post":
            browser, path = Client(), fill(pattern, 1)
            first, *_, last = (browser.post(path) for _ in range(5))
            assert (first.status_code != 429, last.status_code) == (True, 429), name
            assert 0 < int(last["Retry-After"]) <= 60
            assert browser.post(path, REMOTE_ADDR="192.0.2.9").status_code != 429, name
            Usage.objects.update(ends_at=F("ends_at") - timedelta(minutes=1))
            assert browser.post(path).status_code != 429, name


def test_wrong_tokens_are_limited_and_hold_up_no_good_one(site, admin):
    site(PEOPLE_PER_ADDRESS="10")
    guesser = Client(headers={"Authorization": "Bearer guess"})
    replies = [guesser.get("/api/v1/projects/") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [401, 401, 429]
    assert 0 < int(replies[-1]["Retry-After"]) <= 60
    assert admin.api("get", "elements").status_code == 200


def test_a_classroom_of_300_joins_from_one_address_and_answers_uncounted(crowd):
    pupil = Stranger(crowd.open())
    for _ in range(300):
        pupil.browser.cookies.clear()
        assert pupil.browser.get(pupil.link).status_code == 200
        assert pupil.browser.post(pupil.link).status_code == 302
    pupil.join()
    with CaptureQueriesContext(connection) as queries:
        pupil.answer(pupil.cards()[:1])
    assert not [query for query in queries if re.search("accounts_|audit_", query["sql"])]


def test_a_members_vote_costs_one_query_for_the_token_and_none_for_the_log(admin, crowd):
    crowd.draft()
    question = admin.api("post", "questions/next").json()
    with CaptureQueriesContext(connection) as queries:
        assert admin.api("post", f"questions/{question['id']}/vote", {"answer": "yes"}).status_code < 300
    assert len([query for query in queries if re.search("apitoken|usage|audit_", query["sql"])]) == 1


@pytest.mark.parametrize(
    ("proxies", "one", "another", "are_apart"),
    [
        ("0", "198.51.100.1", "198.51.100.2", False),
        ("1", "198.51.100.1", "198.51.100.2", True),
        ("1", "203.0.113.1, 198.51.100.1", "203.0.113.2, 198.51.100.1", False),
        ("2", "198.51.100.1, 10.0.0.1", "198.51.100.2, 10.0.0.1", True),
        ("2", "198.51.100.1", "198.51.100.2", False),
        ("1", "198.51.100.1:5000", "198.51.100.1", False),
        ("1", "nonsense", "", False),
        ("1", "2001:db8::1", "[2001:db8::2]:443", False),
        ("1", "2001:db8::1", "2001:db8:0:1::1", True),
        ("1", "::ffff:198.51.100.1", "::ffff:198.51.100.2", True),
    ],
)
def test_forwarded_addresses_count_as_far_as_proxies_are_trusted(site, proxies, one, another, are_apart):
    site(PEOPLE_PER_ADDRESS="1", PROXIES=proxies)
    assert is_let_in(x_forwarded_for=one)
    assert is_let_in(x_forwarded_for=another) == are_apart


@pytest.mark.parametrize(
    ("proxies", "origin", "headers", "is_https"),
    [
        ("0", PUBLIC, {"Host": HOST}, True),
        ("1", PUBLIC, {"Host": HOST}, True),
        ("1", PUBLIC, {"Host": HOST, "X-Forwarded-Proto": "https, http"}, True),
        # An inner proxy that was never set up to tell the truth.
        ("0", PUBLIC, {"Host": HOST, "X-Forwarded-Proto": "http"}, True),
        ("0", PUBLIC, {"Host": "127.0.0.1:8000"}, False),
        ("1", "http://127.0.0.1:8000", {"Host": "127.0.0.1:8000"}, False),
    ],
)
def test_signing_in_works_through_any_proxy_and_on_loopback(
    site, project, proxies, origin, headers, is_https
):
    site(URL=PUBLIC, PROXIES=proxies)
    with_password(project.memberships.get().user)
    browser = Client(enforce_csrf_checks=True, headers={"Origin": origin, **headers})
    page = browser.get("/sign-in/")
    assert page.status_code == 200
    assert page.get("Strict-Transport-Security") == ("max-age=86400" if is_https else None)
    given = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": page.context["csrf_token"]}
    assert browser.post("/sign-in/", given).url == "/"


def test_plain_http_is_redirected_when_a_trusted_proxy_reports_it(site):
    site(URL=PUBLIC, PROXIES="1")
    reply = Client(headers={"Host": "localhost", "X-Forwarded-Proto": "http"}).get("/sign-in/")
    assert (reply.status_code, reply.url) == (301, f"{PUBLIC}/sign-in/")


def test_the_deployment_check_is_clean(tmp_path):
    environment = {"PATH": os.environ["PATH"], "PICOLIGHT_DATA": str(tmp_path)}
    environment |= {"PICOLIGHT_URL": PUBLIC, "PICOLIGHT_PROXIES": "1"}
    command = [sys.executable, "manage.py", "check", "--deploy"]
    done = subprocess.run(command, cwd=configured.ASSETS, env=environment, capture_output=True, text=True)
    assert done.stdout + done.stderr == "System check identified no issues (2 silenced).\n"


@pytest.mark.parametrize(
    "variables",
    [
        {"PROXIES": "yes"},
        {"PROXIES": "", "URL": PUBLIC},
        {"PROXIES": "", "URL": "http://192.0.2.7:8000"},
        {"PEOPLE_PER_ADDRESS": "0"},
        {"MAIL_URL": "smtp://mail.example.org"},
        {"MAIL_URL": "imap://me:hunter2@mail.example.org", "URL": PUBLIC, "PROXIES": "1"},
        {"MAIL_URL": "smtp://me:hunter2/@mail.example.org", "URL": PUBLIC, "PROXIES": "1"},
    ],
)
def test_a_wrong_variable_is_named_and_no_password_is_shown(site, variables):
    with pytest.raises(ValueError, match=f"PICOLIGHT_{next(iter(variables))}") as refusal:
        site(**variables)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("address", ["http://localhost:9000", "http://127.0.0.1:9000"])
def test_an_address_on_this_machine_needs_no_count_of_proxies(site, settings, address):
    site(URL=address)
    assert settings.PROXIES == 0


def test_a_mail_url_gives_the_server_its_security_and_its_account(site, settings):
    site(URL=PUBLIC, PROXIES="1", MAIL_URL="smtp+tls://me%40example.org:p%2Fss@mail.example.org")
    assert (settings.EMAIL_PORT, settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL) == (587, True, False)
    assert (settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD) == ("me@example.org", "p/ss")


def test_every_reply_has_a_strict_content_security_policy(admin, project):
    review = project.reviews.create(name="Colds")
    paths = {fill(pattern, project.id) for name, _, pattern in routes() if "/api/v1/" not in pattern}
    svg = f"/projects/{project.id}/screening/{review.id}/prisma/svg/"
    assert admin.browser.get(svg)["Content-Type"].startswith("image/svg")
    for path in {*paths, svg, "/static/icon.svg", "/api/v1/projects/", "/nowhere/"} - {"/api/schema/"}:
        policy = admin.browser.get(path)["Content-Security-Policy"].split("; ")
        assert {"default-src 'none'", "script-src 'self'", "style-src 'self'"} <= set(policy), path


def test_no_template_has_what_the_policy_would_block():
    """The browser tests catch it too, but only on the pages that they visit."""
    inline = re.compile(r"<style|\sstyle=|<script(?![^>]*\ssrc=)|\son[a-z]+=[\"']|hx-on|javascript:")
    templates = [path for path in (configured.ASSETS / "templates").rglob("*") if path.is_file()]
    assert templates
    assert [path.name for path in templates if inline.search(path.read_text("utf-8"))] == []
