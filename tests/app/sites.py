"""The site as other environments would set it up, and a mail server for it."""

import email
import email.policy
import queue
import runpy
import socketserver
import threading
from contextlib import contextmanager

import reviewapp.settings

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
    user.set_password(PASSWORD)
    user.email = address
    user.save()
    return user


class _Conversation(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            reply = b"250 ok"
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.letters.put(email.message_from_bytes(text, policy=email.policy.default))
            elif b"<unknown@" in line:
                reply = b"550 no such mailbox"
            self.wfile.write(reply + b"\r\n")


@contextmanager
def mail_server():
    """Its URL, and the queue of what it receives. It refuses mail to `unknown`."""
    with socketserver.TCPServer(("127.0.0.1", 0), _Conversation) as server:
        server.letters = queue.Queue()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"smtp://127.0.0.1:{server.server_address[1]}", server.letters
        finally:
            server.shutdown()
