import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.formats.citations.readers import read_citations

TAGGED = """FN Made-up Web of Science
VR 1.0
PT J
AU Example, A
   Sample, B
AF Example, Ann
   Sample, Bo
TI Tea for
   hiccups
SO MADE-UP TRIALS
ID TEA; HICCUPS
AB Visits to the
   ER fell with
   VR training.
DI 10.5555/TEA
PY 2021
UT WOS:0001
ER

PT J
TI Naps
EA MAR 2019
UT MEDLINE:102
ER

EF"""
HEADER = "PT\tAU\tTI\tID\tAB\tUT\n"


def entries(text):
    return read_citations(text.encode()).entries


def test_wrapped_text_is_joined_and_lists_are_not():
    tea, naps = entries(TAGGED)
    assert tea.text == "Tea for hiccups\n\nVisits to the ER fell with VR training."
    assert (tea.line, tea.id, tea.doi, tea.year) == (3, "WOS:0001", "10.5555/tea", 2021)
    assert (tea.authors, tea.fields["ID"]) == (("Example, Ann", "Sample, Bo"), ["TEA; HICCUPS"])
    assert (naps.line, naps.pmid, naps.year, naps.abstract) == (20, "102", 2019, "")


@pytest.mark.parametrize("seam", ["", "\n", "\ufeff", "\n\ufeff"])
def test_batches_joined_end_to_end_are_read_whole(seam):
    assert [e.fields for e in entries(TAGGED + seam + TAGGED)] == [e.fields for e in entries(TAGGED)] * 2


@pytest.mark.parametrize("missing", ["ER\n", "FN Made-up Web of Science\nVR 1.0\n", "\nEF"])
def test_the_lines_around_records_may_be_missing(missing):
    assert [e.fields for e in entries(TAGGED.replace(missing, ""))] == [e.fields for e in entries(TAGGED)]


def test_a_record_without_text_is_rejected_alone():
    tea, rejected = entries(TAGGED.replace("TI Naps\n", ""))
    assert (tea.title, rejected.line) == ("Tea for hiccups", 20)


@pytest.mark.parametrize("separator", ["\t", ","])
def test_the_keywords_in_the_id_column_are_not_the_id(separator):
    text = f"{HEADER}J\tExample A\tTea\t{'TEA; ' * 80}\tIt worked.\tWOS:0001\t\n"
    assert entries(text.replace("\t", separator))[0].id == "WOS:0001"


def test_quotes_that_a_spreadsheet_added_are_removed():
    assert entries(f'{HEADER}J\t\t"The ""best""\ntea"\n')[0].title == 'The "best" tea'


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.text('a",;é').map(lambda start: start + "z"), min_size=1, max_size=4))
def test_no_quote_in_a_tabbed_export_swallows_a_row(titles):
    found = entries(HEADER + "".join(f"J\t\t{title}\t\tIt worked.\t\n" for title in titles))
    assert [(record.line, record.title) for record in found] == list(enumerate(titles, start=2))
