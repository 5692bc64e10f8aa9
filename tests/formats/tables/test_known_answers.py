import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.formats import limits
from annotation.formats.records import FormatError
from annotation.formats.tables.answer_tables import KnownRow, fingerprint, read_known_answers

ELEMENTS = {"population": ["population"], "harm": ["harm", "Adverse event"]}
EXPECTED = [KnownRow("harm", "Two had a rash.", True, "gold"), KnownRow("harm", "We met.", False, "gold")]


def read(text, encoding="utf-8"):
    return read_known_answers(text.encode(encoding), ELEMENTS, "gold", "harm")


@pytest.mark.parametrize(
    "text",
    [
        "sentence,answer\nTwo had a rash.,yes\nWe met.,no\n",
        "My gold\n\nText;Element;Gold answer;Use\r\n"
        "Two had a rash.;ADVERSE EVENT;TRUE;Gold\r\n;;;\r\nWe met.;harm;0;\r\n",
        "sentence\ttext\tPopulation\tAdverse Event\n7:0\tTwo had a rash.\t\t1\n7:1\tWe met.\t\t0\n",
        "sentence,answer\nTwo had a rash.,y\nWe met.,n\ntwo had a rash,1\n",
    ],
)
def test_tables_as_people_save_them(text):
    assert read(text) == read(text, "utf-16") == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sentence,notes\nWe met.,x\n", "line 1: the header needs"),
        ("sentence,answer\n", "no answers"),
        ("sentence,answer\nWe met.,\n", "line 2: a known answer must be yes or no"),
        ("sentence,answer\n123:4,yes\n", "line 2: .* not an id"),
        ("sentence,answer\nWe met, twice,no\n", "line 2: the row has 3 cells"),
        ("sentence,answer,element\nWe met.,no,cost\n", 'line 2: the project has no element "cost"'),
        ("sentence,answer,use\nWe met.,no,quiz\n", 'line 2: the use "quiz"'),
        ("sentence,answer\nWe met.,no\nWe met,yes\n", "line 3: line 2 gives this sentence another answer"),
        (f"sentence,answer\n{'a' * 5001},no\n", "line 2: .* over 5,000 characters"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_table_names_its_line_and_cause(text, cause):
    with pytest.raises(FormatError, match=cause):
        read(text)


def test_too_many_answers_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_KNOWN_ANSWERS", 1)
    with pytest.raises(FormatError, match="more than 1 answers"):
        read("sentence,answer\nOne,yes\nTwo,no\n")


sentences = st.text('ab é≤,;"|', max_size=20).map(lambda text: " ".join(f"We {text} met".split()))


@given(
    st.lists(st.tuples(sentences, st.booleans()), min_size=1, unique_by=lambda row: fingerprint(row[0])),
    st.sampled_from(",;\t"),
)
def test_what_a_spreadsheet_writes_is_read_back(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("sentence", "answer"), *rows])
    assert [(row.text, row.is_yes) for row in read(file.getvalue())] == rows
