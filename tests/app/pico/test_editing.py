"""Moving spans, other people's changes, notes, history and the list's filters."""

import json

import pytest

from annotation.pico.review.models import Decision
from tests.app.support.crowd import at_once
from tests.app.support.workspaces import FILE, accepted, change, finish, history, mark, send, titles


@pytest.fixture
def document(admin, project, work):
    admin.upload(FILE.encode())
    work()
    return project.documents.get()


def test_the_history_tells_each_step_and_who_took_it(admin, reviewer, document):
    def move(person, old, new):
        send(person, document, {**old, "verdict": "suggested", "was": "accepted"}, new)

    pain, both = change(document, "Pain"), change(document, "Pain and fever")
    other = change(document, "Pain and fever", "population")
    send(reviewer, document, pain)
    move(reviewer, pain, both)
    move(admin, both, other)
    finish(admin, document)
    send(reviewer, document, {**other, "verdict": "suggested"})
    assert history(reviewer, document) == [
        "reviewer added “Pain” as Outcome",
        "reviewer resized “Pain” to “Pain and fever”",
        "admin changed “Pain and fever” from Outcome to Population",
        "admin marked it complete",
        "reviewer deleted “Pain and fever” as Population",
        "reviewer reopened it",
    ]


def test_a_change_to_what_someone_else_changed_is_refused_whole(admin, reviewer, document):
    mark(admin, document, "Pain")
    withdraw = change(document, "Pain", verdict="suggested", was="accepted")
    send(admin, document, withdraw, change(document, "Pain and"))

    reply = send(reviewer, document, withdraw, change(document, "Pain and fever"))
    assert reply.status_code == 409
    assert "admin changed “Pain” in another window" in reply.json()["detail"]
    assert accepted(reviewer, document) == ["Pain and"]


def test_changes_to_different_spans_do_not_get_in_each_others_way(admin, reviewer, document):
    send(admin, document, change(document, "Pain", was="suggested"))
    send(reviewer, document, change(document, "Pain and fever", was="suggested"))
    assert accepted(admin, document) == ["Pain", "Pain and fever"]


def test_a_move_that_is_sent_twice_happens_once(reviewer, document):
    mark(reviewer, document, "Pain")
    move = [change(document, "Pain", verdict="suggested", was="accepted"), change(document, "Pain and")]
    assert [send(reviewer, document, *move).status_code for _ in range(2)] == [200, 200]
    assert Decision.objects.count() == 3


@pytest.mark.postgres
def test_of_people_who_resize_one_span_at_once_only_one_succeeds(admin, person, document):
    mark(admin, document, "Pain")
    wanted = ["Pain and", "Pain and fever", "Pain and fever fell", "colds. Pain"]
    people = [person(f"reviewer{number}", "reviewer") for number in range(len(wanted))]

    def resize(one):
        withdraw = change(document, "Pain", verdict="suggested", was="accepted")
        return send(one, document, withdraw, change(document, wanted[people.index(one)])).status_code

    codes = at_once(resize, people)
    assert sorted(codes) == [200, 409, 409, 409]
    assert accepted(admin, document) == [wanted[codes.index(200)]]


@pytest.mark.parametrize("changes", ["{", "{}", "[1]", '[{"element": "outcome"}]'])
def test_malformed_changes_from_the_page_store_nothing(reviewer, document, changes):
    assert reviewer.post(f"review/{document.id}/", changes=changes).status_code < 500
    assert not Decision.objects.exists()


def test_completing_leaves_out_the_suggestions_that_were_hidden(reviewer, project, highlighted):
    document = project.documents.first()
    path = f"review/{document.id}/"
    hidden, *shown = reviewer.get(path).context["undecided"].split()
    state = reviewer.post(path, complete=" ".join(shown), leaving=hidden).context["state"]
    assert {key: span["status"] for key, span in state["spans"].items()} == dict.fromkeys(shown, "accepted")


def test_a_span_says_which_model_and_votes_are_behind_it(reviewer, project, highlighted):
    page = reviewer.get(f"review/{project.documents.first().id}/").text
    assert "Model 1, score 0." in page
    assert "Its sentence's votes: 3 yes, 0 no." in page


def test_a_note_is_shared_stays_text_and_is_its_writers_to_delete(admin, reviewer, document):
    notes = f"documents/{document.id}/notes"
    for _ in range(2):
        note = reviewer.api("post", notes, {"text": "<i>Dose</i> unclear"}).json()
    assert admin.api("get", notes).json()["results"] == [note]
    assert "&lt;i&gt;Dose" in admin.get(f"review/{document.id}/").text

    assert admin.api("delete", f"{notes}/{note['id']}").status_code == 409
    reviewer.post(f"review/{document.id}/", delete_note=note["id"])
    assert admin.api("get", notes).json()["results"] == []


def test_the_list_filters_by_status(admin, project, work):
    admin.upload(b"title,abstract\nNew,Pain.\nBegun,Pain fell.\nDone,Pain rose.\nBare,\n")
    work()
    new, begun, done, _ = project.documents.all()
    for document in (begun, done):
        mark(admin, document, "Pain")
    finish(admin, done)
    admin.post(f"review/{new.id}/", note="Check")
    expected = {
        "new": ["New", "Bare"],
        "started": ["Begun"],
        "complete": ["Done"],
        "noted": ["New"],
        "no-abstract": ["Bare"],
    }
    assert {status: titles(admin, status=status) for status in expected} == expected
    found = admin.script.get(f"/api/v1/projects/{project.id}/documents/?status=complete")
    assert [one["title"] for one in json.loads(found.content)["results"]] == ["Done"]
