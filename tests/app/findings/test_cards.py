"""The trial card, the design and the comparator, and where they meet merges, blind work and archives."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from annotation.findings.cards.models import RecordDesign
from annotation.pico.review.models import Prediction
from annotation.pico.review.spans import document_with_spans
from annotation.pico.training.datasets import marks_of
from tests import tiny
from tests.app.support import workspaces
from tests.app.support.archiving import Archivist
from tests.app.support.marked import Marked, place

TRIAL = (
    "Zinc for colds\n\nWe randomly assigned 80 adults to oral zinc or <b>placebo</b>. "
    "Peak flow (PF) was measured. PF rose with zinc."
)
FILE = """PMID- 1
TI  - Honey for cough
AB  - Children were randomly assigned to honey.
PT  - Journal Article
PT  - Review

PMID- 2
TI  - Tea for colds
AB  - Adults were randomly assigned to tea.
PT  - Journal Article

PMID- 3
TI  - Soup
"""


@pytest.fixture
def marked(admin, work):
    return Marked(admin, work)


@pytest.fixture
def zinc(marked, comparator):
    (zinc,) = marked.add(TRIAL)
    marked.suggest(
        zinc,
        population=["80 adults"],
        intervention=["Zinc", "oral zinc", "placebo"],
        comparator=["placebo"],
        outcome=["Peak flow (PF)", "PF"],
    )
    return zinc


@pytest.fixture
def review(admin):
    return (
        f"reviews/{admin.api('post', 'reviews', {'name': 'Colds', 'intervention': 'placebo'}).json()['id']}"
    )


def card(person, document):
    return person.api("get", f"cards/{document.id}").json()


def wordings(person, document, element):
    return [entry["text"] for entry in card(person, document)["entries"][element]]


def said(page):
    return " ".join(strip_tags(page.text).split())


def found(person, design):
    return [one["title"] for one in person.api("get", "search", {"study_design": design}).json()["results"]]


def test_a_card_gives_the_design_the_size_and_each_thing_once(zinc, reviewer):
    mentions = [place(zinc, "Zinc"), place(zinc, "oral zinc")]
    answer = card(reviewer, zinc)
    assert (answer["design"], answer["design_from"], answer["participants"]) == (
        "randomised trial",
        "text",
        80,
    )
    assert answer["entries"]["intervention"] == [
        {"text": "oral zinc", "score": 0.5, "mentions": mentions, "against": ["placebo"]}
    ]
    assert [len(entry["mentions"]) for entry in answer["entries"]["outcome"]] == [2]


def test_the_card_is_beside_the_abstract_in_screening_and_in_the_evidence(zinc, reviewer, review, project):
    screening = f"screening/{project.reviews.get().id}"
    for path in (
        f"review/{zinc.id}/",
        f"{screening}/records/",
        f"{screening}/records/{zinc.id}/",
        "evidence/",
    ):
        page = reviewer.get(path)
        assert "Randomised trial by its text 80 participants" in said(page), path
        assert "oral zinc? against placebo?" in said(page), path
        assert "<b>placebo" not in page.text


def test_a_question_about_a_treatment_is_ticked_by_a_comparator(zinc, reviewer, review, project):
    page = reviewer.get(f"screening/{project.reviews.get().id}/records/{zinc.id}/")
    assert [match["span"].text for match in page.context["matches"]] == ["placebo"]


def test_a_list_of_cards_takes_no_more_queries_than_one(marked, reviewer, review, project, zinc):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            reviewer.get(f"screening/{project.reviews.get().id}/records/")
        return len(captured)

    few = queries()
    for document in marked.add(*(f"Trial {word}\n\nWe gave {word} tea." for word in ("red", "hot", "cold"))):
        marked.suggest(document, intervention=["tea"])
    assert queries() == few


def test_one_undo_takes_back_a_decision_on_a_whole_entry(zinc, reviewer):
    (entry,) = card(reviewer, zinc)["entries"]["intervention"]
    changes = [one | {"element": "intervention", "verdict": "rejected"} for one in entry["mentions"]]
    workspaces.send(reviewer, zinc, *changes)
    assert wordings(reviewer, zinc, "intervention") == []
    assert "Take back the decisions on oral zinc" in reviewer.get(f"review/{zinc.id}/").text
    reviewer.api("post", f"documents/{zinc.id}/undo")
    assert card(reviewer, zinc)["entries"]["intervention"] == [entry]


def test_a_persons_wording_is_the_best(zinc, reviewer):
    workspaces.mark(reviewer, zinc, "Zinc", element="intervention")
    assert wordings(reviewer, zinc, "intervention") == ["Zinc"]


def test_blind_work_is_only_on_its_own_reviewers_card(zinc, marked, admin, reviewer, review, project):
    marked.decide_blind(zinc, "outcome", "colds")
    assert "colds" in wordings(admin, zinc, "outcome")
    assert "colds" not in wordings(reviewer, zinc, "outcome")
    for path in ("evidence/", f"screening/{project.reviews.get().id}/records/"):
        assert said(reviewer.get(path)).count("for colds") == said(reviewer.get(path)).count(" colds")


def test_a_rejected_comparator_is_offered_as_an_intervention(zinc, marked, reviewer):
    marked.decide(zinc, "comparator", "placebo", "rejected")
    assert wordings(reviewer, zinc, "intervention") == ["oral zinc", "placebo"]


def test_training_takes_an_accepted_comparator_for_an_intervention_too(zinc, reviewer):
    workspaces.finish(reviewer, zinc)
    marks, placebo = marks_of(document_with_spans(zinc)), tuple(place(zinc, "placebo").values())
    assert marks["comparator"].inside == [placebo]
    assert placebo in marks["intervention"].inside


def test_a_new_project_has_the_comparator_and_is_not_offered_it(admin):
    made = admin.script.post("/api/v1/projects/", {"name": "New"}).json()["id"]
    elements = admin.script.get(f"/api/v1/projects/{made}/elements/").json()["results"]
    assert [element["key"] for element in elements] == ["population", "intervention", "comparator", "outcome"]
    assert "Add the comparator" not in admin.browser.get(f"/projects/{made}/settings/").text


def test_an_older_project_is_offered_the_comparator_and_keeps_its_decisions(starter, marked, admin, work):
    def spans(document):
        own = admin.api("get", f"documents/{document.id}").json()["spans"]
        return {(span["element"], span["text"], span["status"]) for span in own}

    fresh, decided = marked.add("Trial\n\nWe saw q change.", "Other trial\n\nThe q was small.")
    assert spans(fresh) == {("intervention", tiny.CONTROL, "suggested")}
    workspaces.finish(admin, decided)
    Prediction.objects.filter(reading__document=fresh).update(start=0)  # As an earlier starter's may be.
    assert all("Add the comparator" in admin.get(path).text for path in ("settings/", "review/"))

    admin.post("settings/elements/comparator/")
    work()
    assert "Add the comparator" not in admin.get("review/").text
    assert spans(fresh) == {("comparator", tiny.CONTROL, "suggested")}
    assert not Prediction.objects.filter(start=0).exists()
    assert spans(decided) == {
        ("intervention", tiny.CONTROL, "accepted"),
        ("comparator", tiny.CONTROL, "suggested"),
    }
    assert "already has an element" in admin.post("settings/elements/comparator/").text

    element = admin.project.elements.get(key="comparator")
    admin.script.delete(f"/api/v1/projects/{admin.project.id}/elements/{element.id}/?confirm=Comparator")
    work()
    assert spans(fresh) == {("intervention", tiny.CONTROL, "suggested")}


@pytest.mark.postgres
def test_the_design_filters_search_and_screening_and_excludes_nothing(marked, reviewer, review):
    marked.upload(FILE.encode(), "pubmed.nbib")
    for design, titles in {
        "review": ["Honey for cough"],
        "randomised trial": ["Tea for colds"],
        "unknown": ["Soup"],
        "protocol": [],
    }.items():
        listed = reviewer.api("get", f"{review}/records", {"study_design": design}).json()["results"]
        assert found(reviewer, design) == [one["title"] for one in listed] == titles
        assert all(one["standing"] == "open" for one in listed)
    assert reviewer.api("get", "search", {"study_design": "poem"}).status_code == 400
    assert "study_design=review" in reviewer.get("search/", study_design="review").text


@pytest.mark.postgres
def test_a_merge_gives_a_record_its_copys_stated_design_until_it_is_undone(marked, admin):
    honey, tea, _ = marked.upload(FILE.encode(), "pubmed.nbib")
    workspaces.mark(admin, tea, "tea")  # So that it is the primary.
    pair = admin.api("post", "duplicates", {"first": honey.id, "second": tea.id}).json()["id"]
    assert (found(admin, "review"), found(admin, "randomised trial")) == (["Tea for colds"], [])
    assert card(admin, tea)["design_from"] == "publication types"
    admin.api("post", f"duplicates/{pair}/decide", {"state": "apart"})
    assert (found(admin, "review"), found(admin, "randomised trial")) == (
        ["Honey for cough"],
        ["Tea for colds"],
    )


def test_a_restored_project_gets_its_designs_again(marked, admin, work, work_and_link):
    marked.upload(FILE.encode(), "pubmed.nbib")
    archivist = Archivist(admin, work)
    restored = archivist.restore(archivist.archive())
    work_and_link()
    assert found(restored, "review") == ["Honey for cough"]
    assert RecordDesign.objects.filter(project=restored.project).count() == 3


def test_with_no_comparator_two_interventions_stand_against_each_other(marked, reviewer):
    (trial,) = marked.add("Zinc for colds\n\nWe gave zinc or honey. Pain fell with zinc.")
    for words in ("zinc", "honey"):
        page = reviewer.post(f"review/{trial.id}/", element="intervention", words=words)
    assert "zinc against honey" in said(page)
    assert "…We gave zinc or honey. Pain…" in said(page)
