"""`train --elements`, and the file that it reads."""

import json

import pytest

from annotation.formats.elements import read_elements
from tests import tiny
from tests.commands.test_commands import lines_of, picolight, refusal, write

pytestmark = pytest.mark.usefixtures("qa_model", "starter")

DRUG = {"name": "Intervention", "question": "Is a drug named?", "ask": "we saw"}
PLAIN = [DRUG | {"examples": [{"text": "We saw zinc.", "spans": [[7, 11]]}]}]


def teach(folder, elements, corpus):
    listed = write(folder / "elements.json", elements if isinstance(elements, str) else json.dumps(elements))
    return [
        "train",
        write(folder / "train.jsonl", corpus),
        "--elements",
        listed,
        "--output",
        folder / "model",
    ]


def found_and_true(folder, element="intervention"):
    unseen = write(folder / "unseen.jsonl", tiny.corpus(4, start=200))
    picolight("extract", unseen, "--model", folder / "model", "--output", folder / "out.jsonl")
    lines = lines_of(folder / "out.jsonl")
    assert all(list(line["spans"]) == [element] for line in lines)
    found = [[(span["start"], span["end"]) for span in line["spans"][element]] for line in lines]
    return found, [tiny.cue_spans(line["text"], "intervention") for line in lines]


def test_votes_and_wording_teach_the_listed_element_alone(tmp_path):
    dev = write(tmp_path / "dev.jsonl", tiny.corpus(3, start=100))
    picolight(*teach(tmp_path, [DRUG], tiny.corpus(15)), "--dev", dev)
    found, true = found_and_true(tmp_path)
    assert found == true
    card = json.loads((tmp_path / "model/picolight.json").read_text())
    assert (card["method"], card["scores"]["intervention"]["f1"]) == ("taught", 1)
    assert (card["saw_span_labels"], card["marked_examples"]) == (True, {"intervention": 0})
    assert card["qa_model"]


def test_examples_teach_it_with_no_vote_and_the_model_outlives_the_starter(tmp_path, monkeypatch):
    sentences = [text for number in range(8) for text in tiny.abstract(number)]
    examples = [{"text": text, "spans": tiny.cue_spans(text, "intervention")} for text in sentences]
    picolight(*teach(tmp_path, [{"name": "Drug", "examples": examples}], tiny.corpus(12, elements=())))
    monkeypatch.setenv("PICOLIGHT_STARTER", "none")
    found, true = found_and_true(tmp_path, "drug")
    assert found == true


@pytest.mark.parametrize("method", ["one-pass", "masked"])
def test_other_methods_take_the_list_and_need_no_development_corpus(tmp_path, backbone, method):
    picolight(
        *teach(tmp_path, [DRUG], tiny.corpus(6)), "--method", method, "--backbone", backbone, "--epochs", 1
    )
    card = json.loads((tmp_path / "model/picolight.json").read_text())
    assert (card["method"], card["elements"], card["scores"]) == (method, ["intervention"], {})


def test_a_model_that_answers_no_questions_is_refused(tmp_path, backbone, monkeypatch):
    monkeypatch.setenv("PICOLIGHT_QA_MODEL", backbone)
    assert "qa_outputs" in refusal(*teach(tmp_path, [DRUG], tiny.corpus(6)))


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ([{"name": "Dose"}], "dose needs 5 more “yes” sentences or examples"),
        ('[{"name": "Dose",}]', "line 1: this is not JSON"),
        ([], "lists 0 elements"),
        ([DRUG, DRUG], "listed twice"),
        (["dose"], "element 1 must be an object"),
        ([{"ask": "How much?"}], "has no “name”"),
        ([DRUG | {"ask": "x" * 201}], "at most 200"),
        ([DRUG | {"examples": [{"text": "Zinc.", "spans": [[2, 9]]}]}], "example 1: the span 2 to 9"),
        ([DRUG | {"examples": [{"text": "Zinc.", "spans": [2, 4]}]}], "two whole numbers"),
        ("[" * 100, "nested"),
    ],
)
def test_a_bad_elements_file_is_refused_with_its_cause(tmp_path, elements, cause):
    assert cause in refusal(*teach(tmp_path, elements, tiny.corpus(6)))
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(PLAIN).encode("utf-16"),
        json.dumps(PLAIN, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(PLAIN[0]).encode(),
        json.dumps(PLAIN).replace("[7, 11]", '[7.0, "11"]').encode(),
        json.dumps([{name.title(): value for name, value in PLAIN[0].items()}]).encode(),
        json.dumps(PLAIN).replace("[7, 11]", '{"start": 7, "end": 11, "text": "zinc"}').encode(),
    ],
)
def test_an_elements_file_reads_the_same_however_it_was_saved(saved):
    assert read_elements(saved) == read_elements(json.dumps(PLAIN).encode())
