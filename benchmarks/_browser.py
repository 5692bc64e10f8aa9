"""A visitor's connection and cookies. It is lighter than `requests`, on cores that the server needs."""

import json
from http.client import HTTPConnection, HTTPException
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import urlencode, urlsplit

PATIENCE_SECONDS = 20


class Failure(Exception):
    """No reply, or one that reports an error."""


class Browser:
    def __init__(self, url: str, **cookies: str) -> None:
        self.connection = HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE_SECONDS)
        self.cookies = cookies

    def get(self, path: str) -> str:
        return self._ask("GET", path)

    def submit(self, path: str, **fields: str) -> str:
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._ask("POST", path, urlencode(fields), form, usual=302)

    def save(self, path: str, **fields: str) -> str:
        """As a page's script does, which gets no redirect."""
        headers = {"Content-Type": "application/x-www-form-urlencoded", "HX-Request": "true"}
        return self._ask("POST", path, urlencode(fields), headers)

    def exchange(self, path: str, body: object) -> Any:
        return json.loads(self._ask("POST", path, json.dumps(body), {"Content-Type": "application/json"}))

    def _ask(
        self, method: str, path: str, body: str = "", headers: dict[str, str] | None = None, usual: int = 200
    ) -> str:
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        own = {"Cookie": cookies, "X-CSRFToken": self.cookies.get("csrftoken", "")}
        try:
            self.connection.request(method, path, body.encode(), own | (headers or {}))
            reply = self.connection.getresponse()
            text = reply.read().decode()
        except (OSError, HTTPException) as error:
            self.connection.close()
            raise Failure(f"{method} {path}: {error!r}") from error
        if reply.status != usual:
            raise Failure(f"{method} {path}: {reply.status}")
        for header in reply.headers.get_all("Set-Cookie", ()):
            self.cookies |= {name: cookie.coded_value for name, cookie in SimpleCookie(header).items()}
        return text
