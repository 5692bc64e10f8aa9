"""Filters ignore case in every alphabet, on both databases."""

import pytest

from annotation.documents.studies.services import search_reports
from tests.app.support.marked import Marked

pytestmark = pytest.mark.postgres


@pytest.fixture
def marked(admin, work):
    return Marked(admin, work)


def found(admin, words):
    """The ids that Review, Evidence and the search for a study's reports each give."""
    review = admin.api("get", "documents", {"search": words}).json()["results"]
    evidence = admin.get("evidence/", search=words).context["rows"]
    return (
        [one["id"] for one in review],
        [carded.cards[0].document.id for carded in evidence],
        [one.id for one in search_reports(admin.project, words)],
    )


def test_words_are_found_in_any_case(marked, admin):
    typed_for = {
        "Ménière": ["MÉNIÈRE", "ménière"],
        "ÖDEM": ["ödem"],
        "Астма": ["астма", "АСТМА"],
        "ΠΌΝΟΣ": ["πόνος"],
        "GRÖSSE": ["größe"],
        "ŞAHİN": ["şahin"],
        "(β.1)*": ["(Β.1)*"],
    }
    *documents, _ = marked.add(*({"title": f"On {word}"} for word in [*typed_for, "Meniere odem βx1"]))
    for document, typed in zip(documents, typed_for.values(), strict=True):
        for words in typed:
            assert found(admin, words) == ([document.id],) * 3, words


def test_authors_are_found_in_any_case(marked, admin):
    one, _ = marked.add({"title": "Tea", "authors": ["Özdemir, É", "MÜLLER, J"]}, {"title": "Honey"})
    for words in ("özdemir", "ÖZDEMIR é", "Müller"):
        assert found(admin, words) == ([], [one.id], [one.id]), words


def test_an_id_is_matched_whole(marked, admin):
    one, _ = marked.add({"id": "Ärzte-1", "title": "Tea"}, {"id": "Ärzte-12", "title": "Honey"})
    assert found(admin, "ärzte-1")[1] == [one.id]
