from collections import Counter

import pytest
from django.utils import timezone

from annotation.pico.crowd.models import Lease, Vote
from tests import tiny
from tests.app.support.crowd import at_once


@pytest.fixture(autouse=True)
def _one_abstract(admin, work):
    admin.upload(b"title,abstract\n<b>Zinc</b> for colds,Adults took zinc.\n")
    work()


def next_question(person, **data):
    reply = person.api("post", "questions/next", data)
    return reply.json() if reply.status_code == 200 else None


def vote(person, question, answer="yes"):
    return person.api("post", f"questions/{question['id']}/vote", {"answer": answer}).json()


def answer_all(person):
    asked = []
    while question := next_question(person):
        vote(person, question)
        asked.append((question["element"], question["sentence"]))
    return asked


def test_a_worker_goes_through_the_abstract_once_for_each_element(worker):
    sentences = ["<b>Zinc</b> for colds", "Adults took zinc."]
    elements = ["population", "intervention", "outcome"]
    assert answer_all(worker) == [(element, sentence) for element in elements for sentence in sentences]
    assert "You have given 6 answers" in worker.get("label/").text


def test_a_vote_returns_the_next_question_as_a_fragment(worker, project):
    page = worker.get("label/", element="outcome")
    assert "<mark>&lt;b&gt;Zinc&lt;/b&gt; for colds</mark>" in page.text
    fields = {"question": page.context["question"].id, "answer": "no"}
    url = f"/projects/{project.id}/label/?element=outcome"
    fragment = worker.browser.post(url, fields, headers={"HX-Request": "true"}).text
    assert "<html" not in fragment
    assert all(words in fragment for words in ("<mark>Adults took zinc.</mark>", "measured", "1 answered"))


def test_a_vote_sent_twice_counts_once_and_the_first_answer_stands(worker):
    question = next_question(worker)
    assert vote(worker, question, "no") == vote(worker, question, "yes") == {"answer": "no", "counted": True}
    assert Vote.objects.get().question.slots_filled == 1


@pytest.mark.postgres
def test_simultaneous_copies_of_a_vote_count_once(worker):
    question = next_question(worker)
    assert (
        at_once(lambda person: vote(person, question), [worker] * 6)
        == [{"answer": "yes", "counted": True}] * 6
    )
    assert Vote.objects.count() == 1


@pytest.mark.postgres
def test_a_crowd_at_once_gives_each_question_exactly_its_votes(person):
    at_once(answer_all, [person(f"worker{number}", "worker") for number in range(10)])
    assert list(Counter(Vote.objects.values_list("question", flat=True)).values()) == [3] * 6


def test_a_question_on_someones_screen_is_kept_for_them_until_they_leave(project, worker, reviewer):
    project.votes_per_sentence = 1
    project.save()
    kept = next_question(worker)
    assert next_question(worker) == kept
    assert len(answer_all(reviewer)) == 5

    Lease.objects.update(expires_at=timezone.now())
    assert vote(reviewer, next_question(reviewer))["counted"]
    assert vote(worker, kept, "no") == {"answer": "no", "counted": False}


def test_a_new_element_is_asked_of_existing_abstracts(admin, worker, work):
    fields = {
        "name": "Adverse Event",
        "question": "Any harm?",
        "colour": "rose",
        "max_words": 5,
        "max_spans": 1,
    }
    admin.post("settings/elements/new/", **fields)
    work()
    assert next_question(worker, element="adverse event")["question"] == "Any harm?"
    assert "already has an element" in admin.post("settings/elements/new/", **fields).text


@pytest.mark.parametrize("fields", [{"question": "x", "answer": "yes"}, {"question": 1, "answer": "maybe"}])
def test_a_malformed_vote_is_explained_and_not_stored(worker, fields):
    assert "Reload the page" in worker.post("label/", **fields).text
    assert not Vote.objects.exists()


def test_a_member_undoes_their_answers_one_by_one(admin, worker, project, work):
    admin.upload(tiny.corpus(1, elements=()))
    work()
    asked = []
    for _ in range(2):
        asked.append(worker.get("label/").context["question"].id)
        page = worker.post("label/", question=asked[-1], answer="yes")
    admin.post("targets/")
    work()

    for question in reversed(asked):
        assert f'name="undo" value="{question}"' in page.text
        worker.post("label/", undo=question)
        page = worker.post("label/", undo=question)  # From a second tab.
        assert page.context["question"].id == question
    assert ("0 answered" in page.text, project.questions.filter(slots_filled__gt=0).count()) == (True, 0)
    assert project.snapshots.get().outdated

    vote = f"questions/{asked[0]}/vote"
    assert worker.api("post", vote, {"answer": "no"}).json() == {"answer": "no", "counted": True}
    assert admin.api("delete", vote).status_code == 204
    assert worker.api("post", vote, {"answer": "yes"}).json()["answer"] == "no"
    worker.api("delete", vote)
    assert worker.api("post", vote, {"answer": "yes"}).json()["answer"] == "yes"
    admin.api("post", f"questions/{asked[0]}/rule", {"ruling": "no"})
    page = worker.browser.post(f"/projects/{project.id}/label/", {"undo": asked[0]}, HTTP_HX_REQUEST="true")
    assert "needs no more votes" in page.text
