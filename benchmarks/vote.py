"""The CPU time that one vote costs the web process, through the real views and middleware.

Campaign workers take turns to answer, so the mean includes their gold, their new batches and the stopping
rule. Then members vote on the Label page. It all runs in this process, so no wait in a queue is counted. On
SQLite the time includes the database's own. With DATABASE_URL it uses a throwaway database on that
PostgreSQL server, whose time is left out.
"""

import gc
import json
import random
import re
import sys
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any
from unittest.mock import patch

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from benchmarks._campaign import CAMPAIGN, ELEMENT, SLIPS, answer_to, corpus_of, gold_of, truth_of
from benchmarks._corpora import records
from benchmarks._harness import data_folder
from benchmarks._in_process import throwaway_django

ABSTRACTS = 150
WORKERS, ANSWERS_EACH = 15, 100
MEMBERS, VOTES_EACH = 3, 50
QUESTION = re.compile(r'name="question" value="(\d+)"')


def main() -> None:
    abstracts = records(data_folder(__doc__), "ebm-nlp/train")[:ABSTRACTS]
    truth = truth_of(abstracts)
    random.seed(0)
    with (
        throwaway_django(PICOLIGHT_STARTER="none"),
        # Or on SQLite the number of new batches would depend on the machine's speed.
        patch("annotation.pico.campaigns.assigning.BETWEEN_ASSIGNMENTS", timedelta(0)),
    ):
        print(f"Preparing a campaign on {len(abstracts)} abstracts", file=sys.stderr)
        project, link = _open_campaign(abstracts, truth)
        workers = [_worker(link, truth, random.Random(seed)) for seed in range(WORKERS)]
        members = [_member(project, f"member{number}") for number in range(MEMBERS)]
        gc.freeze()  # Or one collection of all that is loaded by now would outweigh many votes.
        figures = {
            "database": connection.vendor,
            "worker_votes": WORKERS * ANSWERS_EACH,
            "cpu_ms_per_worker_vote": _cpu_ms(workers * ANSWERS_EACH),
            "member_votes": MEMBERS * VOTES_EACH,
            "cpu_ms_per_member_vote": _cpu_ms(members * VOTES_EACH),
        }
    print(json.dumps(figures))


def _cpu_ms(votes: Sequence[Callable[[], None]]) -> float:
    started = time.process_time()
    for vote in votes:
        vote()
    return round(1000 * (time.process_time() - started) / len(votes), 2)


def _open_campaign(abstracts: list[dict[str, Any]], truth: dict[str, int]) -> tuple[int, str]:
    """Returns the project's id and the campaign's link."""
    from reviewapp.accounts.models import User
    from reviewapp.accounts.services import create_token
    from reviewapp.celery import app as celery
    from reviewapp.jobs.models import Job

    celery.loader.import_default_modules()
    admin = _browser(Authorization=f"Bearer {create_token(User.objects.create_superuser('admin'), 'bench')}")

    def post(path: str, given: dict[str, Any]) -> Any:
        """Also runs the jobs that it starts."""
        as_json: dict[str, Any] = {} if "file" in given else {"content_type": "application/json"}
        reply = admin.post(f"/api/v1/{path}/", given, **as_json)
        if reply.status_code >= 400:
            raise RuntimeError(reply.text)
        while job := Job.objects.filter(status="waiting", task__in=list(celery.tasks)).last():
            celery.tasks[job.task](job.id)
        return reply.json()

    project = post("projects", {"name": "Votes"})["id"]
    post(f"projects/{project}/elements", ELEMENT)
    post(
        f"projects/{project}/imports", {"file": SimpleUploadedFile("a.jsonl", corpus_of(abstracts).encode())}
    )
    for gold in gold_of(truth):
        post(f"projects/{project}/known-answers", gold)
    # The check on speed runs, and pauses nobody.
    campaign = post(f"projects/{project}/campaigns", CAMPAIGN | {"min_seconds": 0.0001})["id"]
    return project, post(f"projects/{project}/campaigns/{campaign}/state", {"state": "open"})["link"]


def _worker(link: str, truth: dict[str, int], chance: random.Random) -> Callable[[], None]:
    """Joins and passes the test. Each call of the result gives one answer."""
    browser, home = _browser(), link.partition("join/")[0]
    gold = {known["text"] for known in gold_of(truth)}

    def send(answers: list[dict[str, Any]], has: Sequence[dict[str, Any]] = ()) -> list[dict[str, Any]]:
        body = {"answers": answers, "has": [card["id"] for card in has]}
        batch = browser.post(f"{home}answers/", body, "application/json").json()
        return [card for card in (*has, *batch["cards"]) if card["id"] in batch["order"]]

    browser.post(link)
    browser.post(home)
    cards = send([answer_to(card, truth[card["text"]]) for card in send([])])

    def vote() -> None:
        text = cards[0]["text"]
        slips = chance.random() < SLIPS and text not in gold  # Or a worker might be paused.
        cards[:] = send([answer_to(cards[0], truth[text] ^ slips)], cards)

    return vote


def _member(project: int, name: str) -> Callable[[], None]:
    """Signs in. Each call of the result votes, and gets the next question."""
    from reviewapp.accounts.models import User

    user, browser = User.objects.create_user(name), _browser(**{"HX-Request": "true"})
    user.memberships.create(project_id=project, role="worker")
    browser.force_login(user)
    page = f"/projects/{project}/label/"
    question = QUESTION.findall(browser.get(page).text)

    def vote() -> None:
        question[:] = QUESTION.findall(browser.post(page, {"question": question[0], "answer": "no"}).text)

    return vote


def _browser(**headers: str) -> Client:
    return Client(headers={"Host": "localhost", **headers})


if __name__ == "__main__":
    main()
