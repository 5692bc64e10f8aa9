import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.formats.citations.readers import read_citations
from annotation.formats.records import GivenSentence, Record, Rejection

GOOD = '{"id": "good", "text": "Tea"}'


def read(line):
    (entry,) = read_citations(json.dumps(line).encode()).entries
    return entry


def test_a_lines_own_id_text_and_sentences_are_kept_exactly():
    text = "Cafe\u0301  🙂\n\nIt\u2028worked.\n\nTwice. "
    sentence = {
        "start": 0,
        "end": 8,
        "votes": {"Adverse  Event": {"w1": 1, "w2": "No", "w3": None}},
        "targets": {"AGG": {"Outcome": 0, "population": None}},
    }
    record = read({"id": 0, "text": text, "sentences": [sentence], "spans": "anything", "arm": [1]})
    assert (record.id, record.text) == ("0", text)
    assert (record.title, record.abstract) == ("Cafe\u0301  🙂", "It\u2028worked.\n\nTwice. ")
    votes = {"adverse event": {"w1": 1, "w2": 0, "w3": None}}
    assert record.sentences == (GivenSentence(0, 8, votes, {"agg": {"outcome": 0}}),)
    assert record.fields == {"id": 0, "arm": [1]}


@pytest.mark.parametrize(
    ("line", "title", "abstract", "text"),
    [
        ({"text": "It worked."}, "", "It worked.", "It worked."),
        ({"Title": " Tea ", "abstract": "It\nworked."}, "Tea", "It worked.", "Tea\n\nIt worked."),
        (
            {"source": "a.ris", "title": "Tea", "abstract": "", "text": "Tea", "sentences": []},
            "Tea",
            "",
            "Tea",
        ),
    ],
)
def test_title_abstract_and_text_follow_from_what_the_line_has(line, title, abstract, text):
    record = read(line)
    assert (record.title, record.abstract, record.text, record.sentences) == (title, abstract, text, None)


def test_sentences_without_offsets_are_joined_with_a_space():
    record = read({"sentences": [{"text": "Yes .", "labels": ["other"]}, {"text": "Yes ."}]})
    assert record.text == "Yes . Yes ."
    assert record.sentences == (GivenSentence(0, 5), GivenSentence(6, 11))


def with_sentences(*sentences):
    return json.dumps({"text": "Tea. Naps.", "sentences": sentences})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "Tea', "not valid JSON"),
        ('{"id": "x"}', "neither a title nor an abstract"),
        ('{"text": ["Tea"]}', '"text" must be a string'),
        (json.dumps({"id": "x" * 256, "text": "Tea"}), "id is longer"),
        (json.dumps({"text": "x" * 100_001}), "limit is 100,000"),
        ('{"text": "Tea", "x": ' + "[" * 40 + "]" * 40 + "}", "nested"),
        ('{"text": "Tea", "x": ' + "[" * 5000 + "]" * 5000 + "}", "nested"),
        (with_sentences({"start": 0, "end": 11}), "outside"),
        (with_sentences({"start": 0.5, "end": 4}), "whole number"),
        (with_sentences({"start": 0, "end": 6}, {"start": 5, "end": 10}), "sentence 2: it starts at 5"),
        (with_sentences({"start": 5, "end": 10}, {"start": 0, "end": 4}), "out of order"),
        (with_sentences({"text": "Tea.", "votes": {"outcome": {"w1": 2}}}), 'vote "2"'),
        (with_sentences({"text": "Tea.", "votes": {"outcome": [1]}}), "object of objects"),
        (with_sentences({"text": "Tea.", "votes": {"a": {"w1": 1}, "A": {"w1": 0}}}), "two different"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_rejected_and_the_next_is_read(line, cause):
    rejected, good = read_citations(f"# a comment\n{line}\n\n{GOOD}\n".encode()).entries
    assert (rejected.line, good.id) == (2, "good")
    assert cause in rejected.cause


def test_what_postgresql_refuses_is_replaced_without_moving_offsets():
    record = read({"text": "a\0b\ud800c", "k\0": [float("nan"), "\udfff"]})
    assert (record.text, record.fields) == ("a b\ufffdc", {"k ": [None, "\ufffd"]})


KEYS = st.sampled_from(["id", "text", "title", "authors", "doi", "year", "sentences", "start", "votes", "\0"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 5) | st.floats() | st.text("a \n\0\ud800", max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_object_gives_a_storable_record_or_a_rejection(line):
    _, entry = read_citations(f"{GOOD}\n{json.dumps({'abstract': 'Tea', **line})}".encode()).entries
    assert isinstance(entry, Record | Rejection)
    assert b"\\u0000" not in json.dumps(asdict(entry), allow_nan=False, ensure_ascii=False).encode()
