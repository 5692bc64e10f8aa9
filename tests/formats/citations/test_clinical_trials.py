import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.formats.citations.readers import read_citations
from annotation.formats.records import FormatError


def study(title, **modules):
    identification = {"nctId": "NCT00000000", "briefTitle": title}
    return {"protocolSection": {"identificationModule": identification, **modules}, "hasResults": False}


def entries(text):
    return read_citations(text.encode()).entries


TEA = study(
    "Tea",
    descriptionModule={"briefSummary": "Adults aged \\>18 drink tea.\n\nOthers rest."},
    statusModule={"startDateStruct": {"date": "2021-05"}},
)
LAYOUTS = [
    json.dumps,
    lambda studies: f"// saved today\n```json\n{json.dumps(studies)}\n```",
    lambda studies: json.dumps(studies, indent=2, sort_keys=True),
    lambda studies: json.dumps({"totalCount": 9, "studies": studies, "nextPageToken": "x"}, indent=1),
    lambda studies: json.dumps([{"studies": [one]} for one in studies]),
    lambda studies: "\n".join(map(json.dumps, studies)),
    lambda studies: "".join(json.dumps([one]) for one in studies),
]


def test_a_study_reads_as_in_the_registrys_csv_and_is_kept_whole():
    (tea,) = entries(json.dumps(TEA, indent=2))
    assert (tea.id, tea.year, tea.fields) == ("NCT00000000", 2021, TEA)
    assert tea.text == "Tea\n\nAdults aged >18 drink tea.\nOthers rest."


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text('aé🙂"\\[]{},', min_size=1), min_size=1, max_size=4), st.sampled_from(LAYOUTS))
def test_every_layout_gives_every_study(titles, layout):
    assert [record.title for record in entries(layout(list(map(study, titles))))] == titles


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("null", "not a JSON object"),
        ('{"protocolSection": {"identificationModule": []}}', "neither a title"),
        ('{"a":' * 40 + "1" + "}" * 40, "nested more than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_study_is_rejected_alone(broken, cause):
    before, rejected, after = entries(f"[\n{json.dumps(TEA)},\n{broken},\n{json.dumps(TEA)}]")
    assert (before.line, rejected.line, after.line) == (2, 3, 4)
    assert cause in rejected.cause


@pytest.mark.parametrize(
    ("rest", "cause"),
    [("{}", "cut short"), ('{"protocolSec', "cut short"), ("[" * 100_000, "nested more than")],
    ids=lambda value: value[:20],
)
def test_damage_that_could_hide_studies_refuses_the_file(rest, cause):
    with pytest.raises(FormatError, match=f"line 2: .*{cause}"):
        entries(f"[{json.dumps(TEA)},\n{rest}")
