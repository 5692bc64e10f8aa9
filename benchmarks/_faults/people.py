"""People who keep working through every fault. As a browser does, each sends again until it is answered."""

import threading
from collections.abc import Callable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import requests

from benchmarks._installation import Installation, wait_for

CAMPAIGN_WORKERS = 3
SECONDS_PER_ANSWER = 0.4


def persistently(send: Callable[[], requests.Response]) -> requests.Response:
    def attempt() -> requests.Response | None:
        with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            try:
                reply = send()
                reply.raise_for_status()
            except requests.HTTPError as error:
                if error.response is None or error.response.status_code < 500:
                    raise
            else:
                return reply
        return None

    return wait_for(attempt)


def call(app: Installation, method: str, path: str, **options: Any) -> Any:
    reply = persistently(lambda: app.request(method, path, **options))
    return reply.json() if reply.content else None


class People:
    """Each set holds what the server has acknowledged."""

    def __init__(self, app: Installation, project: str, link: str, sentences: list[tuple[int, int]]) -> None:
        self.app, self.project, self.link, self.sentences = app, project, link, sentences
        self.answers: set[tuple[int, str]] = set()
        self.votes: set[tuple[int, str]] = set()
        self.corrections: set[tuple[int, int]] = set()
        self.sends_twice = False
        self._stop = threading.Event()

    @contextmanager
    def at_work(self) -> Iterator[None]:
        with ThreadPoolExecutor(CAMPAIGN_WORKERS + 2) as pool:
            self._work = [
                pool.submit(w) for w in [self._vote, self._correct, *[self._answer] * CAMPAIGN_WORKERS]
            ]
            try:
                yield
            finally:
                self._stop.set()
        self._raise_any_error()

    def wait_for_more(self) -> None:
        """Until every kind of work has been acknowledged again."""
        kinds: tuple[Sized, ...] = (self.answers, self.votes, self.corrections)
        before = [len(kind) for kind in kinds]

        def all_grew() -> bool:
            self._raise_any_error()
            return all(len(kind) > earlier + 1 for kind, earlier in zip(kinds, before, strict=True))

        wait_for(all_grew)

    def _raise_any_error(self) -> None:
        for work in self._work:
            if work.done():
                work.result()

    def _turns(self) -> Iterator[tuple[int, str]]:
        for turn in count():
            if self._stop.wait(SECONDS_PER_ANSWER):
                return
            yield turn, "yes" if turn % 3 else "no"

    def _post(self, path: str, **fields: Any) -> Any:
        for _ in range(1 + self.sends_twice):
            reply = call(self.app, "POST", f"{self.project}/{path}", json=fields)
        return reply

    def _answer(self) -> None:
        session = requests.Session()
        session.get(self.link)
        session.headers["X-CSRFToken"] = str(session.cookies["csrftoken"])
        home = session.post(session.post(self.link).url).url

        def exchange(*answers: dict[str, Any]) -> list[dict[str, Any]]:
            for _ in range(1 + self.sends_twice):
                reply = persistently(lambda: session.post(f"{home}answers/", json={"answers": answers}))
            return reply.json()["cards"]

        for _, reply in self._turns():
            for card in exchange()[:1]:
                exchange({"task": card["id"], "reply": reply, "revision": card["revision"] + 1, "seconds": 2})
                self.answers.add((card["id"], reply))

    def _vote(self) -> None:
        for _, answer in self._turns():
            question = self._post("questions/next")["id"]
            self._post(f"questions/{question}/vote", answer=answer)
            self.votes.add((question, answer))

    def _correct(self) -> None:
        """The first word of each sentence in turn."""
        for _, (document, start) in zip(self._turns(), self.sentences, strict=False):
            span = {"element": "outcome", "start": start, "end": start + 1}
            self._post(f"documents/{document}/decisions", verdict="accepted", **span)
            self.corrections.add((document, start))
