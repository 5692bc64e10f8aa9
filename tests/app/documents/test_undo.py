"""Undo takes back my last action, and exactly that."""

import json

import pytest

from annotation.reviews.screening.queue import add_to_inboxes
from tests.app.support.marked import Marked
from tests.app.support.reporting import Team
from tests.app.support.workspaces import FILE, accepted, change, finish, history, mark, send


@pytest.fixture
def marked(admin, work):
    return Marked(admin, work)


@pytest.fixture
def document(marked):
    (document,) = marked.upload(FILE.encode(), "search.csv")
    marked.suggest(document, outcome=["Pain", "fever"])
    return document


@pytest.fixture
def team(admin, work):
    team = Team(admin)
    team.add_titles("Zinc", "Honey")
    work()
    return team


def undo(person, document):
    return person.api("post", f"documents/{document.id}/undo")


def state(person, document):
    return person.api("get", f"documents/{document.id}").json(), history(person, document)


def press_z(person, team, page):
    """The page afterwards."""
    path = f"{team.pages}/{page}/"
    action = person.get(path).context["action"]
    return person.post(path, undo=action.document_id, action=action.id)


def record(team, title="Zinc"):
    found = team.api("get", f"records/{team.id_of(title)}").json()
    return found["standing"], [(one["screener"], one["verdict"]) for one in found["opinions"]]


@pytest.mark.parametrize(
    "changes",
    [
        [("zinc", "accepted")],
        [("Pain", "rejected")],
        [("staff", "suggested")],
        [("staff", "suggested"), ("colds", "accepted")],
    ],
)
def test_a_change_to_a_complete_abstract_is_undone_whole(admin, reviewer, document, changes):
    mark(admin, document, "staff")
    finish(admin, document)
    before = state(reviewer, document)
    send(reviewer, document, *(change(document, words, verdict=verdict) for words, verdict in changes))
    assert state(reviewer, document) != before
    assert undo(reviewer, document).status_code == 200
    assert state(reviewer, document) == before
    assert "nothing to undo" in undo(reviewer, document).json()["detail"]


def test_the_page_says_when_a_change_reopens_and_a_repeated_undo_takes_one_step(admin, document):
    finish(admin, document)
    path, taken_back = f"review/{document.id}/", [change(document, "Pain", verdict="suggested")]
    page = admin.browser.post(
        f"/projects/{admin.project.id}/{path}",
        {"changes": json.dumps(taken_back)},
        headers={"HX-Request": "true"},
    )
    assert "That change reopened the abstract" in page.text
    for _ in range(2):
        assert admin.post(path, undo=page.context["state"]["action"]).context["complete"]


def test_undoing_a_completion_gives_back_its_suggestions(admin, document):
    mark(admin, document, "Pain")
    before = state(admin, document)
    finish(admin, document)
    undo(admin, document)
    assert state(admin, document) == before


@pytest.mark.parametrize("later", ["changed the same span", "marked it complete"])
def test_what_someone_has_built_on_stays(admin, reviewer, document, later):
    mark(admin, document, "Pain")
    mark(reviewer, document, "fever")
    mark(reviewer, document, "Pain") if "span" in later else finish(reviewer, document)
    assert f"reviewer has {later}" in undo(admin, document).json()["detail"]
    assert accepted(admin, document) == ["Pain", "fever"]


def test_another_persons_change_to_another_span_is_no_obstacle(admin, reviewer, document):
    mark(admin, document, "Pain")
    mark(reviewer, document, "fever")
    undo(admin, document)
    assert accepted(admin, document) == ["fever"]


def test_a_settled_dual_review_outlasts_undo_and_reopen_and_credits_both(admin, reviewer, document, marked):
    admin.api("post", "dual-review", {"reviewers": ["admin", "reviewer"]})
    for one in (admin, reviewer):
        send(one, document, change(document, "Pain", verdict="rejected"))
        finish(one, document)
    settled = state(admin, document)
    assert [undo(one, document).status_code for one in (admin, reviewer)] == [409, 409]
    assert state(admin, document) == settled

    spans = admin.api("post", f"documents/{document.id}/reopen").json()["spans"]
    both = "admin, reviewer"
    assert [(one["status"], one["reviewer"]) for one in spans] == [("rejected", both), ("accepted", both)]
    assert json.loads(marked.file("spans.jsonl"))["rejected_spans"]["outcome"][0]["text"] == "Pain"


def test_a_suggestion_that_the_judge_turns_down_stays_rejected(admin, reviewer, person, document):
    admin.api("post", "dual-review", {"reviewers": ["admin", "reviewer"]})
    send(admin, document, change(document, "Pain", verdict="rejected"))
    mark(reviewer, document, "staff")
    for one in (admin, reviewer):
        finish(one, document)
    person("judge", "reviewer").api(
        "post", f"dual-review/{document.id}/adjudicate", {"choices": ["neither"] * 2}
    )
    spans = admin.api("post", f"documents/{document.id}/reopen").json()["spans"]
    assert [(one["text"], one["status"], one["reviewer"]) for one in spans] == [
        ("Pain", "rejected", "admin"),
        ("fever", "accepted", "admin, reviewer"),
    ]


@pytest.mark.parametrize("way", ["page", "undo", "delete"])
def test_undoing_a_change_brings_an_imported_verdict_back(team, admin, way):
    team.import_decisions(b"title,decision\nZinc,include")
    team.screen("Zinc", "exclude")
    assert record(team) == ("exclude", [("admin", "exclude")])
    path = f"records/{team.id_of('Zinc')}"
    if way == "page":
        press_z(admin, team, path)
    else:
        team.api(*(("post", f"{path}/undo") if way == "undo" else ("delete", path)))
    assert record(team) == ("include", [("admin", "include")])


def test_undo_goes_back_through_my_verdicts_one_at_a_time(team, admin):
    for title, verdict in (("Zinc", "include"), ("Honey", "maybe"), ("Zinc", "exclude"), ("Zinc", "exclude")):
        team.screen(title, verdict)
    after = []
    for _ in range(3):
        press_z(admin, team, "queue")
        after.append(team.states())
    assert after == [{"Zinc": "include", "Honey": "maybe"}, {"Zinc": "include"}, {}]


def test_undoing_a_full_text_decision_brings_the_earlier_one_back(team, admin, reviewer):
    team.screen("Zinc", "include")
    team.decide("Zinc", "excluded", reviewer, reason="Rats")
    for decision in ("included", "awaiting"):
        team.decide("Zinc", decision, was="excluded", was_reason="Rats")
        assert "reviewer</strong>" in press_z(admin, team, "full-text").text
        assert team.states() == {"Zinc": "include excluded Rats"}
    team.decide("Zinc", "included", was="excluded", was_reason="Rats")
    assert "no longer be undone" in press_z(reviewer, team, "full-text").text


@pytest.mark.parametrize("judge", ["admin", "reviewer"])
def test_z_in_the_queue_leaves_a_ruling_alone(team, admin, reviewer, judge):
    team.screen("Zinc", "include")
    ruling = f"records/{team.id_of('Zinc')}/rule"
    team.api("post", ruling, {"verdict": "exclude"}, admin if judge == "admin" else reviewer)
    assert f"{judge} has ruled" in press_z(admin, team, "queue").text
    assert record(team) == ("exclude", [("admin", "include"), (judge, "exclude")])
    press_z(admin if judge == "admin" else reviewer, team, "conflicts")
    press_z(admin, team, "queue")
    assert record(team) == ("open", [])


def test_a_record_with_a_full_text_decision_is_not_reopened(team, admin, reviewer):
    add_to_inboxes(team.project, [team.id_of("Zinc")])
    team.screen("Zinc", "include")
    team.decide("Zinc", "included", reviewer)
    assert "full text has been decided" in press_z(admin, team, "inbox").text
    assert team.api("delete", f"records/{team.id_of('Zinc')}").status_code == 409
    assert team.states() == {"Zinc": "include included"}


def test_a_second_tab_undoes_only_what_it_offered(team, admin):
    path = f"{team.pages}/queue/"
    team.screen("Zinc", "include")
    stale = {"undo": team.id_of("Zinc"), "action": admin.get(path).context["action"].id}
    team.screen("Zinc", "maybe")
    assert "changed your verdict since" in admin.post(path, **stale).text
    team.screen("Honey", "exclude")
    team.api("post", f"records/{team.id_of('Zinc')}/undo")
    for _ in range(2):
        admin.post(path, **stale)
    assert team.states() == {"Honey": "exclude"}
