from collections import Counter

import pytest

from annotation.pico.review.models import Assignment
from annotation.pico.review.spans import documents_with_spans
from annotation.pico.training.datasets import marks_of
from tests.app.support.workspaces import FILE, accepted, finish, history, mark, titles


@pytest.fixture
def pair(person):
    return person("first", "reviewer"), person("second", "reviewer")


@pytest.fixture
def document(admin, project, work, pair):
    admin.upload(FILE.encode())
    work()
    admin.api("post", "dual-review", {"reviewers": ["first", "second"]})
    return project.documents.get()


@pytest.fixture
def disputed(pair, document):
    first, second = pair
    mark(first, document, "Pain", "fever fell")
    mark(second, document, "Pain", "fever")
    mark(second, document, "staff", element="population")
    for one in pair:
        finish(one, document)
    return document


def test_nobody_sees_a_side_until_both_have_finished(admin, project, pair, document):
    first, second = pair
    mark(first, document, "fever fell")
    first.api("post", f"documents/{document.id}/notes", {"text": "A hunch"})
    assert finish(first, document).json()["complete"]
    assert accepted(first, document) == ["fever fell"]

    for other in (second, admin):
        assert accepted(other, document) == history(other, document) == titles(other, status="noted") == []
        assert other.api("get", "documents").json()["results"][0]["spans"] == []
        assert other.api("get", f"dual-review/{document.id}").status_code == 409
        for path in (f"review/{document.id}/", f"review/{document.id}/differences/"):
            assert other.get(path).context["state"]["spans"] == {}
            assert "A hunch" not in other.get(path).text
        for extension in ("csv", "jsonl"):
            assert b"accepted" not in other.get(f"export.{extension}").getvalue()
    assert marks_of(documents_with_spans(project).get()) == {}
    assert mark(admin, document, "Pain").status_code == 409


def test_two_who_agree_settle_it_themselves(admin, pair, document):
    for one in pair:
        mark(one, document, "Pain")
        finish(one, document)
    assert accepted(admin, document) == ["Pain"]
    assert titles(admin, status="complete") == [document.title]
    assert mark(admin, document, "fever").status_code == 200


def test_adjudication_asks_only_about_differences_and_its_choices_stand(admin, pair, disputed):
    sides = admin.api("get", f"dual-review/{disputed.id}").json()
    assert [
        (one["element"], *([span["text"] for span in one[side]] for side in ("first", "second")))
        for one in sides["differences"]
    ] == [("population", [], ["staff"]), ("outcome", ["fever fell"], ["fever"])]
    assert titles(admin, status="different") == [disputed.title]
    assert mark(pair[0], disputed, "zinc").status_code == 409

    settle = f"dual-review/{disputed.id}/adjudicate"
    assert admin.api("post", settle, {"choices": ["first"]}).status_code == 409
    admin.post(f"review/{disputed.id}/differences/", **{"choice-0": "first", "choice-1": "second"})
    assert accepted(pair[0], disputed) == ["Pain", "fever"]
    assert titles(admin, status="complete") == [disputed.title]
    assert pair[0].api("post", settle, {"choices": ["second", "first"]}).status_code == 409


def test_agreement_is_by_word_and_stays_as_it_was_before_adjudication(admin, disputed):
    admin.api("post", f"dual-review/{disputed.id}/adjudicate", {"choices": ["second", "first"]})
    population, intervention, outcome = admin.api("get", "dual-review/standing").json()["agreements"]
    # Of 24 words, both marked 2 as outcomes and one marked a third.
    by_chance = (3 * 2 + 21 * 22) / 24**2
    assert outcome["kappa"] == pytest.approx((23 / 24 - by_chance) / (1 - by_chance))
    assert (outcome["same_spans"], outcome["spans"]) == (1, 3)
    assert (population["kappa"], intervention["kappa"]) == (0, None)
    assert "0.78" in admin.get("review/dual/").text


def test_abstracts_are_shared_evenly_and_those_with_decisions_are_left(admin, project, work, pair):
    admin.upload(("title\n" + "".join(f"Pain {word}\n" for word in "abcdefg")).encode())
    work()
    mark(admin, project.documents.first(), "Pain")
    everyone = [one.user.id for one in (admin, *pair)]
    assert "at least two" in admin.post("review/dual/assign/", reviewers=everyone[:1]).text
    assert "Assigned 6 abstracts" in admin.post("review/dual/assign/", reviewers=everyone).text
    assert Counter(Assignment.objects.values_list("reviewer", flat=True)) == dict.fromkeys(everyone, 4)

    finish(admin, Assignment.objects.filter(reviewer=admin.user).first().review.document)
    workloads = admin.api("get", "dual-review/standing").json()["workloads"]
    assert {one["username"]: one["left"] for one in workloads} == {"admin": 3, "first": 4, "second": 4}
    assert len(titles(admin, status="mine")) == 3
    assert "No abstract is left" in admin.post("review/dual/assign/", reviewers=everyone).text


def test_someone_who_takes_over_starts_blind(admin, pair, document):
    first, second = pair
    mark(first, document, "fever")
    admin.api("post", "dual-review/hand-over", {"reviewer": "first", "to": "admin"})
    assert accepted(admin, document) == history(admin, document) == []
    assert mark(first, document, "Pain").status_code == 409
    for one in (admin, second):
        mark(one, document, "Pain")
        finish(one, document)
    assert accepted(first, document) == ["Pain"]


def test_back_in_single_review_the_remaining_persons_work_stands(admin, pair, document):
    first, second = pair
    mark(first, document, "fever")
    mark(second, document, "Pain")
    finish(second, document)
    admin.post("review/dual/hand-over/", reviewer=first.user.id)
    assert accepted(admin, document) == ["Pain"]
    assert titles(admin, status="complete") == [document.title]


def test_assigning_an_import_covers_its_records_that_were_merged_into_others(admin, project, work, pair):
    for content in (FILE + "Honey,For coughs.\n", FILE + "Tea,For hiccups.\n"):
        admin.upload(content.encode())
        work()
    source = project.imports.first().id
    admin.api("post", "dual-review", {"reviewers": ["first", "second"], "source": source})
    assert titles(pair[0], status="mine") == titles(admin, source=source) == ["Zinc 🙂 lozenges", "Tea"]


def test_an_assignment_can_be_handed_back_with_its_work(admin, pair, document):
    mark(pair[0], document, "fever")
    for reviewer, to in (("first", "admin"), ("admin", "first")):
        assert admin.api("post", "dual-review/hand-over", {"reviewer": reviewer, "to": to}).status_code == 200
    assert (accepted(pair[0], document), accepted(admin, document)) == (["fever"], [])
    assert titles(pair[0], status="mine") == [document.title]
    assert (
        admin.api("post", "dual-review/hand-over", {"reviewer": "first", "to": "second"}).status_code == 409
    )
