"""What a vote and the next sentence cost. A number that rises here is paid a hundred times a second."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.pico.crowd import voting
from annotation.pico.crowd.models import Voter
from tests import tiny
from tests.app.support.crowd import Stranger

# The two databases differ in these.
BOOKKEEPING = re.compile(r"BEGIN|COMMIT|SELECT pg_\w*advisory")


def cost_of(action):
    """Its count of queries, and its result."""
    with CaptureQueriesContext(connection) as queries:
        result = action()
    return sum(not BOOKKEEPING.match(query["sql"]) for query in queries), result


def test_a_workers_answer_and_their_next_batch(crowd):
    campaign = crowd.open(abstracts=12, stop_early=True, min_seconds=0.1, pay_per_answer="0.01", budget="9")
    gold, stranger = crowd.add_gold(13), Stranger(campaign).qualify()
    batch = stranger.cards()
    checks = [card for card in batch if card["text"] in gold]
    real = [card for card in batch if card not in checks]

    def answer(card):
        return cost_of(lambda: stranger.answer([card], has=batch))

    assert answer(checks[0])[0] == 9
    assert [answer(card)[0] for card in real[:8]] == [11] * 8
    queries, refilled = answer(real[8])
    assert len(refilled["cards"]) == 10
    # It varies with the gold that is due, and with how many states of items the answers changed.
    assert queries <= 40


@pytest.fixture
def abstracts(admin, work):
    admin.upload(tiny.corpus(3, elements=()))
    work()


def test_a_members_vote_and_next_sentence(abstracts, worker, project):
    def next_question():
        return worker.api("post", "questions/next").json()["id"]

    def vote(question):
        return worker.api("post", f"questions/{question}/vote", {"answer": "no"})

    vote(next_question())
    queries, question = cost_of(next_question)
    assert queries == 10
    assert cost_of(lambda: vote(question))[0] == 11

    fields, url = {"question": next_question(), "answer": "no"}, f"/projects/{project.id}/label/"
    queries, page = cost_of(lambda: worker.browser.post(url, fields, headers={"HX-Request": "true"}))
    assert (queries, "3 answered" in page.text) == (21, True)


def test_members_whose_votes_fill_the_windows_still_get_every_question(
    abstracts, worker, reviewer, project, monkeypatch
):
    monkeypatch.setattr(voting, "WINDOW", 3)

    def answer_all(person, **only):
        asked = []
        while (reply := person.api("post", "questions/next", only)).status_code == 200:
            asked.append(reply.json()["id"])
            person.api("post", f"questions/{asked[-1]}/vote", {"answer": "no"})
        return asked

    project.questions.filter(sentence__document=project.documents.first()).update(ruling="broken")
    project.questions.filter(element__key="intervention").update(ruling="broken")
    people, outcomes = (
        list(
            project.questions.filter(element__key=key, ruling="").order_by("id").values_list("id", flat=True)
        )
        for key in ("population", "outcome")
    )
    assert answer_all(worker, element="outcome") == outcomes
    assert answer_all(reviewer, element="population") == people
    Voter.objects.update(answers=None)  # As the last release left them.
    assert sorted(answer_all(worker)) == people
    assert "You have given 24 answers" in worker.get("label/").text
