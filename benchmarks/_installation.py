"""A throwaway Picolight with real processes on a free loopback port, for benchmarks and system tests."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import psutil
import psycopg2
import requests

Result = TypeVar("Result")

CHECKOUT = Path(__file__).resolve().parents[1]
POLL_SECONDS = 0.25


class Installation:
    def __init__(self, folder: Path, command: Sequence[str] = (), **variables: str) -> None:
        self.folder = folder
        self.command = [*(command or [sys.executable, "-m", "reviewapp"]), "--no-browser"]
        self.environment = {**os.environ, "PICOLIGHT_DATA": str(folder / "data"), **variables}
        self.environment.setdefault("PYTHONPATH", str(CHECKOUT))
        self.password = secrets.token_urlsafe()
        self.token = ""
        # Any free one at first, and the same after a restart.
        self.port = "0"

    def __enter__(self) -> "Installation":
        self.start()
        return self

    def start(self) -> None:
        log = self.folder / "output.txt"
        with log.open("w") as output:
            self.process = psutil.Popen(
                [*self.command, "--port", self.port],
                cwd=self.folder,
                env=self.environment,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        wait_for(lambda: "Ctrl-C" in log.read_text() or self.process.poll() is not None)
        if not (links := re.findall(r"http://\S+", log.read_text())):
            raise RuntimeError(f"Picolight did not start: {log.read_text()}")
        self.url, self.setup_link = links[0].rstrip("/"), links[-1]
        self.port = self.url.rpartition(":")[2]

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            self.process.terminate()
            self.process.wait()

    def create_admin(self) -> None:
        """Through the pages, as a person would, and with a token for `api`."""
        browser = requests.Session()

        def submit(url: str, **fields: str) -> str:
            browser.get(url)
            return browser.post(url, {**fields, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}).text

        submit(self.setup_link, username="admin", password1=self.password, password2=self.password)
        page = submit(f"{self.url}/account/", name="script")
        self.token = re.findall(r'id="secret" readonly value="(.+?)"', page)[0]

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.token}"}
        reply = requests.request(method, f"{self.url}/api/v1/{path}/", headers=headers, **options)
        reply.raise_for_status()
        return reply

    def api(self, method: str, path: str, **options: Any) -> Any:
        reply = self.request(method, path, **options)
        return reply.json() if reply.content else None

    def finished(self, path: str, seconds: float = 120) -> Any:
        """The import, snapshot or model at `path`, once its job has succeeded."""
        wait_for(lambda: self.api("GET", path)["job"]["finished_at"], seconds)
        result = self.api("GET", path)
        if result["job"]["status"] != "done":
            raise RuntimeError(result["job"]["log"])
        return result


@contextmanager
def throwaway_database() -> Iterator[str]:
    """The URL of a new database on DATABASE_URL's server, or "" for SQLite."""
    server = os.environ.get("DATABASE_URL", "")
    if not server.startswith("postgres"):
        yield ""
        return
    name = f"picolight_test_{secrets.token_hex(16)}"
    with closing(psycopg2.connect(server)) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


def find_chromium() -> str:
    if found := next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    ):
        return found
    raise RuntimeError("This needs Chromium on PATH")


def kill_tree(root: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [root, *root.children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        wait_for(lambda: all(map(has_ended, family)))
        root.wait()


def has_ended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_for(condition: Callable[[], Result | None], seconds: float = 120) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s")
        time.sleep(POLL_SECONDS)
    return result
