"""What is too large, too long or too deep is refused with its limit, and the rest stays cheap."""

import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from annotation.formats.cleaning import is_too_deep
from annotation.pico.review import alignment, decisions
from tests import tiny
from tests.app.support.crowd import Stranger

DEEP = "[" * 1000 + "]" * 1000
# With the name of the box, and how much it takes.
PAGES = {
    "review/": ("search", 500),
    "review/{document}/": ("search", 500),
    "screening/{review}/records/": ("search", 500),
    "screening/{review}/full-text/": ("search", 500),
    "evidence/": ("search", 200),
    "studies/": ("search", 300),
    "duplicates/by-hand/": ("q", 500),
    "search/": ("population", 255),
}
ROUTES = {
    "documents": ("search", 500),
    "reviews/{review}/records": ("search", 500),
    "reviews/{review}/full-texts": ("search", 500),
    "exports/table/csv": ("search", 200),
    "search": ("text", 255),
    "vocabulary/concepts": ("typed", 500),
}


@pytest.fixture
def document(admin, work):
    admin.upload(json.dumps({"text": " ".join(f"w{number}" for number in range(400))}).encode())
    work()
    return admin.project.documents.get()


def accept(person, document, places):
    changes = [
        {"element": "outcome", "start": start, "end": end, "verdict": "accepted"} for start, end in places
    ]
    return person.api("post", f"documents/{document.id}/changes", {"changes": changes})


def words_of(document):
    return [word.span() for word in re.finditer(r"\w+", document.text)]


@pytest.mark.parametrize(
    ("body", "kind", "status", "limit"),
    [
        (DEEP, "application/json", 400, "32 levels"),
        (DEEP, "*/*", 400, "32 levels"),
        (DEEP.encode("utf-16"), "application/json; charset=utf-16", 400, "32 levels"),
        (json.dumps({"name": "x" * 3_000_000}), "application/json", 413, "2,621,440 bytes"),
        ("a=1&" * 1001, "application/x-www-form-urlencoded", 413, "1,000 fields"),
    ],
    ids=["deep", "any type", "utf-16", "large", "many fields"],
)
def test_the_api_refuses_a_body_past_a_limit_in_json(admin, project, body, kind, status, limit):
    reply = admin.script.generic("POST", f"/api/v1/projects/{project.id}/reviews/", body, kind)
    assert (reply.status_code, limit in reply.json()["detail"]) == (status, True)


def test_so_do_a_workers_answers_and_the_pages(admin, crowd):
    campaign = crowd.open()
    browser, path = Stranger(campaign).join().browser, f"/crowd/{campaign['id']}/answers/"
    replies = [browser.post(path, body, "application/json") for body in (DEEP, " " * 3_000_000)]
    assert [(reply.status_code, "at most" in reply.json()["detail"]) for reply in replies] == [
        (400, True),
        (413, True),
    ]
    reading = f"review/{admin.project.documents.first().id}/"
    for changes in (DEEP, f"[{'9' * 5000}]"):
        assert "That request was incomplete" in admin.post(reading, changes=changes).text
    assert "2,621,440 bytes" in admin.post(reading, note="x" * 3_000_000).text


@given(
    st.recursive(
        st.text('[]{}"\\a'),
        lambda inner: st.lists(inner) | st.dictionaries(st.text('["\\'), inner),
        max_leaves=6,
    )
)
def test_brackets_in_texts_are_not_nesting(value):
    def depth(one):
        inner = one.values() if isinstance(one, dict) else one
        return 0 if isinstance(one, str) else 1 + max(map(depth, inner), default=0)

    assert [is_too_deep(json.dumps([value]), depth(value) + more) for more in (0, 1)] == [True, False]


@pytest.mark.postgres
def test_each_search_box_takes_its_limit_and_names_it_past_that(admin, project, work):
    admin.upload(tiny.corpus(2))
    work()
    ids = {"document": project.documents.first().id, "review": project.reviews.create(name="Colds").id}

    def page(path, query):
        address = f"/projects/{project.id}/{path.format(**ids)}"
        return admin.browser.get(address, query, headers={"HX-Request": "true"})

    def route(path, query):
        return admin.api("get", path.format(**ids), query)

    for ask, boxes in ((page, PAGES), (route, ROUTES)):
        for path, (name, limit) in boxes.items():
            others = {"first": ids["document"]} if name == "q" else {}
            for typed in ("é " * limit, "(" * limit):
                assert ask(path, {name: typed[:limit], **others}).status_code == 200, path
            refused = ask(path, {name: "x" * 60_000, **others})
            assert (refused.status_code in (400, 409), f" {limit} characters" in refused.text) == (
                True,
                True,
            ), path


def test_many_spans_take_few_queries_and_the_text_is_not_fetched_for_each(admin, document):
    with CaptureQueriesContext(connection) as queries:
        assert len(accept(admin, document, words_of(document)).json()["spans"]) == 400
        assert admin.get(f"review/{document.id}/").text.count('title="Outcome, accepted"') == 400
        assert admin.api("post", f"documents/{document.id}/undo").json()["spans"] == []
    statements = [query["sql"] for query in queries]
    assert len(statements) < 200
    assert not [
        sql for sql in statements if sql.startswith('SELECT "review_decision"') and 'document"."text"' in sql
    ]


def test_spans_past_the_limits_are_refused_whole(admin, document, monkeypatch):
    words = words_of(document)
    nested = [(0, end) for _, end in words]
    assert "20 spans of one element" in accept(admin, document, nested[:21]).json()["detail"]
    assert accept(admin, document, nested[:20]).status_code == 200
    assert accept(admin, document, nested[20:21]).status_code == 409
    monkeypatch.setattr(decisions, "MAX_SPANS", 30)
    assert "30 spans" in accept(admin, document, words[50:61]).json()["detail"]
    assert document.decisions.count() == 20


@given(st.lists(st.sampled_from("aab"), min_size=1, max_size=30), st.integers(0, 29), st.integers(1, 3))
def test_a_common_word_is_placed_in_a_copy_as_a_rare_one_is(words, first, count):
    here, there = alignment.WordIndex(" ".join(["c", *words])), alignment.WordIndex(" ".join(words))
    first, count = min(first, len(words) - 1), min(count, len(words) - min(first, len(words) - 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alignment, "CONTEXT", 2)
        patch.setattr(alignment, "FEW_PLACES", 99)
        expected = here.find(there, first, count)
        patch.setattr(alignment, "FEW_PLACES", 0)
        assert here.find(there, first, count) == expected
