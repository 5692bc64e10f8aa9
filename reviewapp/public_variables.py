"""Reads the variables for mail, proxies and rate limits. A wrong one raises ValueError."""

from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from reviewapp.environment import text

USUAL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}
MOST = 10**8


class MailServer(NamedTuple):
    scheme: str = ""
    host: str = ""
    port: int = 0
    user: str = ""
    password: str = ""


def whole_number(name: str, default: int, least: int = 0) -> int:
    given = text(name) or str(default)
    if not (given.isascii() and given.isdigit() and least <= int(given) <= MOST):
        raise ValueError(f"{name} should be a whole number from {least} to {MOST}")
    return int(given)


def mail_server() -> MailServer:
    """The error never quotes the URL, which may hold a password."""
    if not (url := text("PICOLIGHT_MAIL_URL")):
        return MailServer()
    wrong = ValueError(
        "PICOLIGHT_MAIL_URL should be like smtp+tls://USER:PASSWORD@HOST:587, or smtp or smtps"
    )
    try:
        parts = urlsplit(url)
        port = parts.port or USUAL_PORTS.get(parts.scheme, 0)
    except ValueError:
        raise wrong from None
    if parts.scheme not in USUAL_PORTS or not parts.hostname or parts.path.strip("/") or parts.query:
        raise wrong
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return MailServer(parts.scheme, parts.hostname, port, user, password)
