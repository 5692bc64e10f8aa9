import re
from datetime import timedelta

from django.test import Client
from django.utils import timezone

from reviewapp.accounts.models import ApiToken, User
from reviewapp.accounts.services import new_setup_secret


def account(name):
    return {"username": name, "password1": "a long pass phrase", "password2": "a long pass phrase"}


def invitation(admin, role):
    return re.search(r'value="http://testserver(/join/.+?)"', admin.post("people/", role=role).text)[1]


def test_the_setup_link_makes_one_admin_once(client):
    assert "needs its first admin" in client.get("/").text
    stale, link = (f"/setup/{new_setup_secret()}/" for _ in range(2))
    assert client.post(stale, account("intruder")).status_code == 404
    assert "Make a demo project" in client.post(link, account("first"), follow=True).text
    assert Client().post(link, account("second")).status_code == 404
    assert [user.username for user in User.objects.all()] == ["first"]
    assert new_setup_secret() is None


def test_a_weak_password_does_not_use_up_the_setup_link(client):
    link = f"/setup/{new_setup_secret()}/"
    assert "too short" in client.post(link, {"username": "a", "password1": "x", "password2": "x"}).text
    assert client.get(link).status_code == 200


def test_an_invitation_lets_one_newcomer_in(admin, project):
    link = invitation(admin, "worker")
    assert "Nothing to label yet" in Client().post(link, account("newcomer"), follow=True).text
    assert Client().post(link, account("another")).status_code == 404
    assert project.memberships.get(user__username="newcomer").role == "worker"


def test_someone_with_an_account_joins_with_it(admin, person, project):
    guest = person("guest", role=None)
    guest.browser.post(invitation(admin, "reviewer"))
    assert project.memberships.get(user=guest.user).role == "reviewer"


def test_an_admin_who_tries_their_own_link_keeps_both_role_and_link(admin, project):
    link = invitation(admin, "worker")
    assert "in this project already" in admin.browser.post(link, follow=True).text
    assert (project.memberships.get().role, Client().get(link).status_code) == ("admin", 200)


def test_expired_and_revoked_invitations_are_dead(admin, project):
    expired, revoked = invitation(admin, "worker"), invitation(admin, "worker")
    first, second = project.invitations.all()
    project.invitations.filter(id=first.id).update(expires_at=timezone.now() - timedelta(seconds=1))
    admin.post(f"invitations/{second.id}/revoke/")
    assert [Client().get(link).status_code for link in (expired, revoked)] == [404, 404]


def test_a_project_keeps_its_last_admin(admin, reviewer, project):
    own, other = project.memberships.order_by("role")
    assert "needs an admin" in admin.post(f"people/{own.id}/", role="worker").text
    assert admin.api("delete", f"members/{own.id}").status_code == 409
    admin.api("patch", f"members/{other.id}", {"role": "admin"})
    admin.post(f"people/{own.id}/", remove="")
    assert [(member.user, member.role) for member in project.memberships.all()] == [(reviewer.user, "admin")]


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(admin):
    secret = re.search(
        r'id="secret" readonly value="(.+?)"', admin.browser.post("/account/", {"name": "x"}).text
    )[1]
    script, token = Client(headers={"Authorization": f"Bearer {secret}"}), ApiToken.objects.get(name="x")
    assert secret not in admin.browser.get("/account/").text + token.digest
    assert script.get("/api/v1/projects/").status_code == 200
    admin.browser.post(f"/account/tokens/{token.id}/revoke/")
    assert script.get("/api/v1/projects/").status_code == 401


def test_htmx_reloads_the_page_when_the_sign_in_has_lapsed(client, project):
    reply = client.post(f"/projects/{project.id}/label/", headers={"HX-Request": "true"})
    assert reply.headers["HX-Refresh"] == "true"
