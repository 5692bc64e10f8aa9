"""An admin who runs campaigns through the API, and strangers who work in them as their browsers would."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.db.models import F
from django.test import Client

from annotation.pico.campaigns.assessment import assess_where_due
from annotation.pico.campaigns.models import Item, KnownAnswer, Task
from annotation.pico.crowd.models import Lease
from reviewapp.jobs.models import Job
from reviewapp.processes.supervisor import WEB_THREADS
from tests import tiny


def truth(card):
    """For the population in `tiny`'s sentences."""
    return "yes" if tiny.cue_spans(card["text"], "population") else "no"


def always(reply):
    return lambda card: reply


def at_once(action, people):
    def act(person):
        try:
            return action(person)
        finally:
            connection.close()

    # SQLite's writers do not queue, so it gets no more at a time than the web server lets through.
    with ThreadPoolExecutor(WEB_THREADS if connection.vendor == "sqlite" else len(people)) as pool:
        return list(pool.map(act, people))


def time_passes(minutes=60):
    gap = timedelta(minutes=minutes)
    Lease.objects.update(expires_at=F("expires_at") - gap)
    Task.objects.update(held_until=F("held_until") - gap, assigned_at=F("assigned_at") - gap)
    Item.objects.update(taken_until=F("taken_until") - gap)
    Job.objects.update(created_at=F("created_at") - gap, finished_at=F("finished_at") - gap)


def table(reply):
    return list(csv.DictReader(io.StringIO(reply.getvalue().decode("utf-8-sig"))))


class Crowd:
    def __init__(self, admin, work):
        self.admin, self.work = admin, work

    def draft(self, abstracts=2, lessons=False, **settings):
        """On population, with a flat three votes and no speed limit unless told otherwise."""
        if not self.admin.project.documents.exists():
            self.admin.upload(tiny.corpus(abstracts, elements=()))
            self.work()
        usual = {"name": "Who", "elements": ["population"], "votes_per_sentence": 3, "stop_early": False}
        reply = self.admin.api("post", "campaigns", usual | {"min_seconds": 0} | settings)
        assert reply.status_code == 201, reply.json()
        if not lessons:
            KnownAnswer.objects.exclude(use="gold").delete()
        self.work()
        self.id = reply.json()["id"]
        return reply.json()

    def open(self, **settings):
        """A paid one has an ample budget and no fee, and loses the gold that it needed to open."""
        is_paid = "pay_per_answer" in settings
        self.draft(**({"budget": "1000", "fee_percent": 0} if is_paid else {}) | settings)
        needed = self.add_gold(5, start=950) if is_paid else []
        opened = self.api("post", "state", {"state": "open"})
        assert opened.status_code == 200, opened.json()
        KnownAnswer.objects.filter(text__in=needed).delete()
        return opened.json()

    def api(self, method, path="", data=None):
        return self.admin.api(method, f"campaigns/{self.id}/{path}".rstrip("/"), data)

    def add_gold(self, pairs, start=900):
        """Sentences that are in none of the abstracts. Returns their texts."""
        texts = [tiny.abstract(start + number)[place] for number in range(pairs) for place in (0, 1)]
        for text in texts:
            given = {"element": "population", "text": text, "is_yes": truth({"text": text}) == "yes"}
            assert self.admin.api("post", "known-answers", given).status_code == 201
        return texts

    def workers(self):
        return sorted(self.api("get", "workers").json()["results"], key=lambda worker: worker["id"])

    def act_on(self, place, action):
        return self.api("post", f"workers/{self.workers()[place]['id']}", {"action": action}).json()

    def votes(self):
        return table(self.api("get", "export/votes"))

    def assess(self):
        time_passes()
        assess_where_due()
        self.work()

    def targets(self):
        number = self.admin.api("post", "snapshots").json()["number"]
        self.work()
        return table(self.admin.api("get", f"snapshots/{number}/export"))


class Stranger:
    def __init__(self, campaign, **parameters):
        self.link, self.parameters = campaign["link"], parameters
        self.home = f"/crowd/{campaign['id']}/"
        self.browser = Client()

    def visit(self):
        return self.browser.get(self.link, self.parameters, follow=True)

    def join(self):
        """Consents, and goes past the instructions."""
        self.browser.post(self.link, query_params=self.parameters)
        self.browser.post(self.home)
        return self

    def qualify(self):
        """Joins, and passes the test that a paid campaign draws from its gold."""
        batch = self.join().send()
        while batch["stage"] != "labelling" and batch["cards"]:
            batch = self.answer(batch["cards"])
        return self

    def page(self):
        return self.browser.get(self.home).text

    def send(self, *answers, has=()):
        body = {"answers": list(answers), "has": [card["id"] for card in has]}
        reply = self.browser.post(f"{self.home}answers/", body, content_type="application/json")
        assert reply.status_code == 200
        return reply.json()

    def cards(self):
        return self.send()["cards"]

    def answer(self, cards, decide=truth, revision=1, seconds=3, has=()):
        given = {"revision": revision, "seconds": seconds}
        return self.send(*({"task": card["id"], "reply": decide(card), **given} for card in cards), has=has)

    def finish(self, decide=truth, at_a_time=20, **options):
        """Returns the cards answered."""
        answered, cards = [], self.cards()
        while cards := cards[:at_a_time]:
            answered += cards
            cards = self.answer(cards, decide, **options)["cards"]
        return answered
