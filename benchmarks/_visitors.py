"""People who use a deployment's pages as their browsers would, and time each reply."""

import random
import re
import time
from typing import Any

import requests

from benchmarks._installation import Installation

FRAGMENT = {"HX-Request": "true"}
QUESTION = re.compile(r'name="question" value="(\d+)"')


class Visitor:
    def __init__(self) -> None:
        self.session = requests.Session()
        self.milliseconds = 0.0

    def fetch(self, method: str, url: str, **options: Any) -> requests.Response:
        """Notes how long it took."""
        self.session.headers["X-CSRFToken"] = self.session.cookies.get("csrftoken") or ""
        started = time.perf_counter()
        reply = self.session.request(method, url, **options)
        self.milliseconds = 1000 * (time.perf_counter() - started)
        reply.raise_for_status()
        return reply


class Member(Visitor):
    def __init__(self, app: Installation, project: str) -> None:
        super().__init__()
        self.home = f"{app.url}/{project}/"
        sign_in = self.fetch("GET", self.home).url
        self.fetch("POST", sign_in, data={"username": "admin", "password": app.password})

    def open(self, path: str, shows: str) -> float:
        """A page that lacks the words that it `shows` is an error, however quick."""
        if shows not in self.fetch("GET", self.home + path).text:
            raise RuntimeError(f"{self.home}{path} does not show “{shows}”")
        return self.milliseconds

    def next_sentence(self) -> float:
        (self.question,) = QUESTION.findall(self.fetch("GET", f"{self.home}label/", headers=FRAGMENT).text)
        return self.milliseconds

    def vote(self) -> float:
        """Its reply holds the next sentence."""
        vote = {"question": self.question, "answer": "no"}
        reply = self.fetch("POST", f"{self.home}label/", data=vote, headers=FRAGMENT)
        (self.question,) = QUESTION.findall(reply.text)
        return self.milliseconds


class CrowdWorker(Visitor):
    def __init__(self, link: str) -> None:
        super().__init__()
        self.link, self.chance = link, random.Random(0)
        self.cards: list[dict[str, Any]] = []

    def join(self) -> float:
        """As a newcomer. The time is that of assigning their first batch."""
        self.session.cookies.clear()
        self.fetch("GET", self.link)
        self.home = self.fetch("POST", self.link).url
        self.fetch("POST", self.home, allow_redirects=False)
        self.cards = self.fetch("POST", f"{self.home}answers/", json={"answers": []}).json()["cards"]
        if not self.cards:
            raise RuntimeError("The campaign assigned no sentences")
        return self.milliseconds

    def vote(self) -> float:
        if not self.cards:
            self.join()
        reply = "yes" if self.chance.random() < 0.25 else "no"
        answer = {"task": self.cards.pop(0)["id"], "reply": reply, "revision": 1, "seconds": 3}
        sent = {"answers": [answer], "has": [card["id"] for card in self.cards]}
        batch = self.fetch("POST", f"{self.home}answers/", json=sent).json()
        self.cards = [card for card in self.cards + batch["cards"] if card["id"] in batch["order"]]
        return self.milliseconds
