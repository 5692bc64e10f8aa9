import csv
import json
from html.parser import HTMLParser

import pytest
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from annotation.formats.citations.readers import read_citations
from annotation.pico.review.markup import segments
from annotation.pico.review.models import Decision, Prediction, Reading
from annotation.pico.review.spans import ReviewSpan
from annotation.projects.models import Element
from tests import tiny


class Highlights(HTMLParser):
    """What a browser would show: the text, and the words under each span's marks."""

    def __init__(self, html):
        super().__init__()
        self.text, self.open, self.marked = "", [], {}
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        if tag == "mark":
            self.open.append(dict(attributes).get("data-span"))

    def handle_endtag(self, tag):
        if tag == "mark":
            self.open.pop()

    def handle_data(self, data):
        self.text += data
        for key in filter(None, self.open):
            self.marked[key] = self.marked.get(key, "") + data


@pytest.fixture
def document(project, highlighted):
    return project.documents.first()


def spans(person, document):
    return person.api("get", f"documents/{document.id}").json()["spans"]


def decide(person, document, span, verdict):
    return person.post(
        f"review/{document.id}/", verdict=verdict, **{k: span[k] for k in ("element", "start", "end")}
    )


def exported(person, extension):
    return person.get(f"export.{extension}").getvalue().decode("utf-8-sig").splitlines()


@given(st.text('ab <&>"🙂é\u0301\n', min_size=1, max_size=20), st.data())
def test_any_overlapping_spans_mark_exactly_their_words(text, data):
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    drawn = [
        ReviewSpan(Element(id=number, name="X"), start, end, text[start:end])
        for number, (start, end) in enumerate(data.draw(st.lists(edges, max_size=4)))
    ]
    shown = Highlights(
        render_to_string("pico/review/segments.html", {"segments": segments(text, drawn, 0, len(text))})
    )
    assert shown.text == text
    assert shown.marked == {span.key: span.text for span in drawn}


def test_the_page_marks_every_span_that_is_not_rejected(reviewer, document):
    first, *others = spans(reviewer, document)
    page = decide(reviewer, document, first, "rejected").text
    assert sorted(Highlights(page).marked.values()) == sorted(span["text"] for span in others)
    assert "Rejected by reviewer" in page


def test_a_decision_can_be_repeated_changed_and_undone(reviewer, document):
    span = spans(reviewer, document)[0]
    for verdict in ("accepted", "accepted", "rejected", "suggested"):
        decide(reviewer, document, span, verdict)
        assert spans(reviewer, document)[0]["status"] == verdict
    assert spans(reviewer, document)[0] == span
    assert Decision.objects.count() == 3


@pytest.mark.parametrize("wrong", [{"end": 10**30}, {"start": 5}, {"verdict": "rejected"}, {"element": "no"}])
def test_a_span_that_cannot_be_is_refused(reviewer, document, wrong):
    data = {"element": "outcome", "start": 0, "end": 2, "verdict": "accepted", **wrong}
    assert reviewer.api("post", f"documents/{document.id}/decisions", data).status_code == 409


def test_an_accepted_span_outlives_the_reading_that_suggested_it(admin, aggregated, project, retrain, work):
    retrain(method="masked")
    work()
    admin.post("models/1/")
    work()
    document = project.documents.first()
    wide = next(span for span in spans(admin, document) if " " in span["text"])
    decide(admin, document, wide, "accepted")
    admin.api("patch", f"elements/{project.elements.get(key=wide['element']).id}", {"max_words": 1})
    work()
    still_wide = [s for s in spans(admin, document) if s["element"] == wide["element"] and " " in s["text"]]
    assert still_wide == [
        wide | {"status": "accepted", "reviewer": "admin", "score": None, "model_version": None}
    ]


def test_missed_words_are_added_whole_by_selecting_or_typing(admin, project, work):
    admin.upload("title,abstract\nZinc 🙂 lozenges,Zinc  sulfate beat zincite.\n".encode())
    work()
    document = project.documents.get()
    admin.post(f"review/{document.id}/", element="intervention", words="ZINC")
    admin.post(f"review/{document.id}/", element="outcome", words="zen", start=9, end=12)
    assert [(span["element"], span["text"], span["status"]) for span in spans(admin, document)] == [
        ("intervention", "Zinc", "accepted"),
        ("outcome", "lozenges", "accepted"),
        ("intervention", "Zinc", "accepted"),
    ]
    assert (
        "is not in this abstract" in admin.post(f"review/{document.id}/", element="outcome", words="(z").text
    )
    decide(admin, document, spans(admin, document)[1], "suggested")
    assert len(spans(admin, document)) == 2


def test_completing_accepts_only_what_the_reviewer_saw(reviewer, document):
    path = f"review/{document.id}/"
    seen = reviewer.get(path).context["undecided"]
    reviewer.post(path, complete=seen.partition(" ")[2])
    assert not Decision.objects.exists()

    assert reviewer.post(path, complete=seen).context["complete"]
    assert {span["status"] for span in spans(reviewer, document)} == {"accepted"}
    assert json.loads(exported(reviewer, "jsonl")[0])["complete"] == list(tiny.CUES)
    assert not decide(reviewer, document, spans(reviewer, document)[0], "suggested").context["complete"]


@pytest.mark.parametrize("verdict", ["accepted", "rejected"])
@pytest.mark.parametrize(("wider_by", "is_asked_again"), [(2, False), (20, True)])
def test_a_decided_span_is_asked_again_only_if_most_of_it_is_new(
    reviewer, document, verdict, wider_by, is_asked_again
):
    span = spans(reviewer, document)[0]
    decide(reviewer, document, span, verdict)
    Prediction.objects.filter(
        reading__document=document, reading__element__key=span["element"], start=span["start"]
    ).update(end=span["end"] + wider_by)
    path = f"documents/{document.id}/complete"
    after = reviewer.api("post", path, {"accept_the_rest": True}).json()["spans"]
    there = [s["status"] for s in after if (s["element"], s["start"]) == (span["element"], span["start"])]
    assert there == [verdict] + ["accepted"] * is_asked_again


def test_the_sensitive_switch_marks_more_and_leaves_complete_abstracts_alone(admin, document, work):
    def marked():
        documents = admin.api("get", "documents").json()["results"]
        return [sum(len(span["text"]) for span in own["spans"]) for own in documents]

    admin.api("post", f"documents/{document.id}/complete", {"accept_the_rest": True})
    usual = marked()
    admin.post("review/sensitivity/", sensitive="yes")
    work()
    assert marked()[0] == usual[0]
    assert sum(marked()) > sum(usual)
    admin.script.patch(f"/api/v1/projects/{document.project_id}/", {"sensitive": False})
    work()
    assert marked() == usual


def test_an_opened_abstract_goes_to_the_front_of_the_queue(
    admin, aggregated, project, retrain, reviewer, work
):
    retrain(epochs=1)
    work()
    admin.post("models/1/")
    Reading.objects.all().delete()  # Those of the new model's trial.
    documents = list(project.documents.values_list("id", flat=True))
    for opened in (documents[5], documents[9]):
        assert "front of the queue" in reviewer.get(f"review/{opened}/").text
    work()
    order = list(dict.fromkeys(Reading.objects.order_by("id").values_list("document", flat=True)))
    assert order[:2] == [documents[9], documents[5]]
    assert sorted(order) == documents
    assert "front of the queue" not in reviewer.get(f"review/{documents[5]}/").text


def test_a_later_import_is_highlighted_unasked(admin, highlighted, project, work):
    admin.upload(b"title,abstract\nNew,The trial was small aspirin.\n")
    work()
    assert any("aspirin" in span["text"] for span in spans(admin, project.documents.last()))


def test_search_narrows_the_list_and_next_stays_inside_it(admin, project, work):
    admin.upload(b"title\nZinc one\nHoney\nZINC two\n")
    work()
    one, _, two = project.documents.all()
    assert [row["document"] for row in admin.get("review/", search="zinc").context["rows"]] == [one, two]
    assert admin.get(f"review/{one.id}/", search="zinc").context["next"] == two.id


def test_exports_carry_decisions_and_read_back(reviewer, document):
    accepted, rejected, *_ = found = spans(reviewer, document)
    decide(reviewer, document, accepted, "accepted")
    decide(reviewer, document, rejected, "rejected")

    rows = [row for row in csv.DictReader(exported(reviewer, "csv")) if row["id"] == "t0"]
    assert [row["status"] for row in rows] == ["accepted"] + ["suggested"] * (len(found) - 2)
    assert (rows[0]["text"], rows[0]["reviewer"], rows[0]["model_version"]) == (
        accepted["text"],
        "reviewer",
        "1",
    )

    lines = exported(reviewer, "jsonl")
    line = json.loads(lines[0])
    assert sum(map(len, line["spans"].values())) == len(found) - 1
    assert line["rejected_spans"][rejected["element"]][0]["text"] == rejected["text"]
    again = read_citations("\n".join(lines).encode()).entries
    assert [record.text for record in again] == [tiny.record(number)["text"] for number in range(14)]


def test_users_text_stays_text_on_pages_and_in_spreadsheets(admin, project, work):
    admin.upload(b'title,abstract\n"=SUM(1,2) <script>x</script>",Fine.\n', "@<i>.csv")
    work()
    for path in ("review/", f"review/{project.documents.get().id}/", "label/", "imports/", "jobs/"):
        assert not any(tag in admin.get(path).text for tag in ("<script>x", "<i>"))
    (row,) = csv.DictReader(exported(admin, "csv"))
    assert (row["source"], row["title"], row["element"]) == ("'@<i>.csv", "'=SUM(1,2) <script>x</script>", "")


def test_undoing_what_nobody_decided_stores_nothing(reviewer, document):
    decide(reviewer, document, spans(reviewer, document)[0], "suggested")
    assert not Decision.objects.exists()


def test_exports_tell_not_yet_read_from_nothing_found(admin, highlighted, work):
    admin.upload(b"title\nThe trial was small\n")
    for unread in (list(tiny.CUES), []):
        work(limit=1)
        assert json.loads(exported(admin, "jsonl")[-1])["not_yet_read"] == unread
        assert list(csv.DictReader(exported(admin, "csv")))[-1]["not_yet_read"] == "; ".join(unread)
