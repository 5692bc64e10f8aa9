"""A campaign on real abstracts, and workers who answer in it as their browsers would."""

import json
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from benchmarks._browser import Browser, Failure
from benchmarks._installation import Installation, wait_for

SECONDS_PER_ANSWER = 2
VOTES_PER_SENTENCE = 5
GOLD_PAIRS = 15
SLIPS = 0.05
# An element of its own, so that it has no practice.
ELEMENT = {"name": "People", "question": "Does it say who took part?"}
CAMPAIGN = {
    "name": "Load",
    "elements": ["people"],
    "votes_per_sentence": VOTES_PER_SENTENCE,
    "stop_early": True,
    "pay_per_answer": "0.01",
    "budget": "1000",
}


@dataclass(frozen=True)
class OpenCampaign:
    # Both as the API's paths.
    project: str
    path: str
    link: str
    # By sentence.
    truth: dict[str, int]


@dataclass
class Timings:
    """How long requests took. Each counts from when it was due, so a slow one also delays the next."""

    milliseconds: list[float] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def follow(self, schedule: Iterable[float], act: Callable[[], object]) -> None:
        for due in schedule:
            time.sleep(max(0, due - time.monotonic()))
            try:
                act()
            except Failure as failure:
                self.failures.append(str(failure))
            else:
                self.milliseconds.append(1000 * (time.monotonic() - due))


def schedule(start: float, count: int, gap: float, chance: random.Random) -> Iterator[float]:
    """`count` moments, about `gap` seconds apart, within `count * gap` seconds of `start`."""
    phase = chance.random()
    for step in range(count):
        yield start + gap * min(max(step + phase + chance.uniform(-0.25, 0.25), 0), count)


def open_campaign(app: Installation, abstracts: list[dict[str, Any]]) -> OpenCampaign:
    """Makes a project of these abstracts, and opens a paid campaign with gold and early stopping."""
    truth = truth_of(abstracts)
    app.create_admin()
    project = f"projects/{app.api('POST', 'projects', json={'name': 'Load'})['id']}"
    app.api("POST", f"{project}/elements", json=ELEMENT)
    upload = app.api("POST", f"{project}/imports", files={"file": ("a.jsonl", corpus_of(abstracts))})
    app.finished(f"{project}/imports/{upload['id']}", seconds=900)
    for gold in gold_of(truth):
        app.api("POST", f"{project}/known-answers", json=gold)
    path = f"{project}/campaigns/{app.api('POST', f'{project}/campaigns', json=CAMPAIGN)['id']}"
    wait_for(lambda: app.api("GET", path)["ready"], seconds=900)
    return OpenCampaign(
        project, path, app.api("POST", f"{path}/state", json={"state": "open"})["link"], truth
    )


def truth_of(abstracts: list[dict[str, Any]]) -> dict[str, int]:
    """Whether each sentence, by its text, says who took part."""
    return {
        record["text"][sentence["start"] : sentence["end"]]: sentence["targets"]["agg"]["population"]
        for record in abstracts
        for sentence in record["sentences"]
    }


def corpus_of(abstracts: list[dict[str, Any]]) -> str:
    """A file to import, with their sentences and without their answers."""
    return "\n".join(json.dumps(_without_answers(record)) for record in abstracts)


def gold_of(truth: dict[str, int]) -> Iterator[dict[str, Any]]:
    """Known answers, as the API takes them."""
    for is_yes in (True, False):
        for text in [text for text in truth if truth[text] == is_yes][:GOLD_PAIRS]:
            yield {"element": "people", "text": text, "is_yes": is_yes}


def answer_to(card: dict[str, Any], is_yes: int) -> dict[str, Any]:
    """A first answer, as the browser sends it."""
    reply = "yes" if is_yes else "no"
    return {"task": card["id"], "reply": reply, "revision": 1, "seconds": SECONDS_PER_ANSWER}


def _without_answers(record: dict[str, Any]) -> dict[str, Any]:
    sentences = [{"start": sentence["start"], "end": sentence["end"]} for sentence in record["sentences"]]
    return {"id": record["id"], "text": record["text"], "sentences": sentences}


class SimulatedWorker:
    """A worker who has passed the test and holds a batch. They slip on one sentence in twenty."""

    def __init__(self, campaign: OpenCampaign, chance: random.Random) -> None:
        self.truth, self.chance = campaign.truth, chance
        self.browser, link = Browser(campaign.link), urlsplit(campaign.link).path
        self.home = link.partition("join/")[0]
        self.browser.get(link)
        self.browser.submit(link)
        self.browser.submit(self.home)
        page = self.browser.get(self.home)
        self.code = re.findall(r'data-worker="(\w+)"', page)[0]
        test = json.loads(re.findall(r'id="batch"[^>]*>(.*?)</script>', page)[0])["cards"]
        answers = [answer_to(card, self.truth[card["text"]]) for card in test]
        self.cards = self.browser.exchange(f"{self.home}answers/", {"answers": answers})["cards"]
        # As (task, reply).
        self.acknowledged: list[tuple[int, str]] = []

    def answer(self) -> None:
        if not self.cards:
            raise Failure(f"Worker {self.code} has no sentence to answer")
        card = self.cards[0]
        answer = answer_to(card, self.truth[card["text"]] ^ (self.chance.random() < SLIPS))
        body = {"worker": self.code, "answers": [answer], "has": [one["id"] for one in self.cards]}
        batch = self.browser.exchange(f"{self.home}answers/", body)
        self.acknowledged.append((card["id"], answer["reply"]))
        self.cards = [one for one in self.cards + batch["cards"] if one["id"] in batch["order"]]
