"""The site as other environments would set it up, and a mail server for it."""

import email
import email.policy
import queue
import runpy
import ssl
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.contrib.auth.hashers import make_password

import reviewapp.settings
from benchmarks._servers import free_ports

PUBLIC = "https://picolight.example.org"
PASSWORD = "a long pass phrase"
FROM_VARIABLES = (
    "PUBLIC_URL",
    "ALLOWED_HOSTS",
    "PROXIES",
    "PEOPLE_",
    "SECURE_",
    "CSRF_",
    "EMAIL_",
    "DEFAULT_FROM",
)


def set_variables(settings, monkeypatch, **variables):
    """Through the real settings file. Clients that were used before keep the old middleware."""
    for name, value in variables.items():
        monkeypatch.setenv(f"PICOLIGHT_{name}", value)
    for name, value in runpy.run_path(reviewapp.settings.__file__).items():
        if name.startswith(FROM_VARIABLES):
            setattr(settings, name, [*value, "testserver"] if name == "ALLOWED_HOSTS" else value)
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"


def with_password(user, address=""):
    """As if they had always had it, so their token goes on working."""
    user.password, user.email = make_password(PASSWORD), address
    user.save()
    return user


class _Mailbox:
    def __init__(self):
        self.letters, self.logins = queue.Queue(), []

    def sign_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=True)

    async def handle_DATA(self, server, session, envelope):
        if envelope.rcpt_tos[0].startswith("unknown@"):
            return "550 no such mailbox"
        self.letters.put(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 ok"


@contextmanager
def mail_server(scheme="smtp", certificate=None):
    """It has a `port`, a queue of `letters` and a list of `logins`. It refuses mail to `unknown`."""
    mailbox, tls = _Mailbox(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    if certificate:
        certificate.configure_cert(tls)
    (mailbox.port,) = free_ports(1)
    server = Controller(
        mailbox,
        "127.0.0.1",
        mailbox.port,
        server_hostname="mail.example.org",
        ready_timeout=30,
        authenticator=mailbox.sign_in,
        # It would take a password in the clear, so a test sees any that is sent too soon.
        auth_require_tls=False,
        ssl_context=tls if scheme == "smtps" else None,
        tls_context=tls if scheme == "smtp+tls" else None,
        require_starttls=True,
    )
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()
