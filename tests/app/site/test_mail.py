"""Mail over TLS, to a server on this machine with a certificate from an authority of the test's own."""

import pytest
import trustme

from tests.app.support.sites import PUBLIC, mail_server, set_variables

SCHEMES = ["smtp+tls", "smtps"]


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return authority


@pytest.fixture
def invite(admin, settings, monkeypatch):
    def invite(scheme, server):
        url = f"{scheme}://me%40example.org:p%2Fss@127.0.0.1:{server.port}"
        set_variables(settings, monkeypatch, URL=PUBLIC, PROXIES="1", MAIL_URL=url)
        return admin.api("post", "members/invite", {"role": "worker", "email": "ann@example.org"}).json()

    return invite


@pytest.mark.parametrize("scheme", SCHEMES)
def test_mail_goes_over_tls_with_the_accounts_password(scheme, authority, invite):
    with mail_server(scheme, authority.issue_cert("127.0.0.1")) as server:
        reply = invite(scheme, server)
    assert (reply["mailed"], server.logins) == (True, [("me@example.org", "p/ss")])
    assert reply["link"] in server.letters.get_nowait().get_content()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("fault", ["unknown authority", "another host's"])
def test_a_certificate_that_is_not_trusted_gets_neither_password_nor_mail(
    scheme, fault, authority, invite, caplog
):
    certificate = {
        "unknown authority": trustme.CA().issue_cert("127.0.0.1"),
        "another host's": authority.issue_cert("other.example.org"),
    }[fault]
    with mail_server(scheme, certificate) as server:
        reply = invite(scheme, server)
    assert (reply["mailed"], server.logins, server.letters.empty()) == (False, [], True)
    assert "certificate is not trusted" in caplog.text


def test_a_server_that_offers_no_starttls_gets_nothing_in_the_clear(invite):
    with mail_server("smtp") as server:
        reply = invite("smtp+tls", server)
    assert (reply["mailed"], server.logins, server.letters.empty()) == (False, [], True)
