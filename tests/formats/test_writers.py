import io
import json
import re

from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from annotation.formats.citations.readers import read_citations
from annotation.formats.cleaning import clean
from annotation.formats.writers.ris_writer import RIS_START, keyword, note, ris_record
from annotation.formats.writers.workbook_writer import CUT_SHORT, MAX_CELL_UNITS, workbook_file

PIECES = [
    "a",
    "é",
    "e\u0301",
    "🙂",
    " ",
    "\n",
    "\r\n",
    "\u2028",
    "ER  - ",
    "TY  - JOUR",
    "<b>",
    "&",
    ";",
    "_x0041_",
]
awkward = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def as_ris(content):
    citations = read_citations(content.encode())
    records = (ris_record(one, citations.format, volume="", issue="", pages="") for one in citations.entries)
    return RIS_START + "".join(records)


def cells_of(*values):
    content = b"".join(workbook_file("Sheet", {"A": 10}, [[value] for value in values]))
    return [cell for (cell,) in load_workbook(io.BytesIO(content)).active.rows][1:]


@given(st.lists(st.tuples(awkward, awkward, awkward), min_size=1, max_size=3))
def test_no_value_breaks_out_of_its_ris_line(values):
    lines = "".join(
        json.dumps({"title": f"T{title}", "abstract": abstract, f"x{other}": other}) + "\n"
        for title, abstract, other in values
    )
    written = as_ris(lines)
    assert all(re.fullmatch(r"|[A-Z][A-Z0-9]  - .*", line) for line in written[1:].splitlines())
    assert [(back.title, back.abstract) for back in read_citations(written.encode()).entries] == [
        (clean(f"T{title}"), clean(abstract)) for title, abstract, _ in values
    ]


def test_ris_keeps_its_own_tags_and_notes_the_others():
    written = as_ris(
        "TY  - CONF\nTI  - Tea\nAU  - Li, W\nAU  - Li, W\nKW  - a, b\nPB  - Acme\nU2  - L77\nER  - \n"
    )
    assert written.split("\r\n")[1:-3] == [
        "TY  - CONF",
        "TI  - Tea",
        "AU  - Li, W",
        "AU  - Li, W",
        "ID  - 1",
        "KW  - a, b",
        "PB  - Acme",
        "N1  - Original fields: U2: L77",
    ]


def test_a_tables_columns_go_under_their_ris_tags():
    written = as_ris("Title,Item Type,Author Keywords,ISSN,Ward\nTea,thesis,tea; sleep,1234-5678,7\n")
    fields = read_citations(written.encode()).entries[0].fields
    assert (fields["TY"], fields["KW"], fields["SN"]) == (["THES"], ["tea", "sleep"], ["1234-5678"])
    assert "Ward: 7" in fields["N1"][0]


def test_keywords_and_notes_are_ones_that_zotero_keeps_whole():
    assert keyword("pain; dose<median, P<.05") == ("KW", "pain, dose< median, P<.05")
    assert len(keyword("a" * 300)[1]) == 255
    assert note("RN", ["a", "<b>"]) == ("RN", "a | < b>")


@given(st.sampled_from(["=", "+", "-", "@", "\t=", "#N/A", "007"]), awkward)
def test_any_text_in_a_workbook_is_that_text(start, rest):
    text = start + rest.replace("\r", "")
    (cell,) = cells_of(text)
    assert (cell.data_type, unescape(cell.value), cell.quotePrefix) == ("s", text, True)


def test_what_excel_cannot_hold_does_not_spoil_the_workbook():
    controls, long, number = (cell.value for cell in cells_of("a\x00b\x1bc\uffff", "🙂" * 20_000, 2019))
    assert (controls, number) == ("a b c ", 2019)
    assert long.endswith(f"🙂{CUT_SHORT}")
    assert len(long.encode("utf-16-le")) <= 2 * MAX_CELL_UNITS
