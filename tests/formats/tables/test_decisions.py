import csv
import io
import time

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from annotation.formats.records import FormatError, Rejection
from annotation.formats.tables.decision_notes import (
    own_note_parts,
    screeners_of,
    screeners_value,
    without_decisions,
)
from annotation.formats.tables.earlier_decisions import GivenVerdict, read_decisions

EXPORTED = {
    "picolight_id": 7,
    "screening_standing": "Included",
    "screening_decision": "include",
    "screening_reason": "",
    "screeners": "Ann: include",
    "full_text_decision": "excluded",
    "full_text_reason": "too small",
}
UNSCREENED = dict.fromkeys(EXPORTED, "") | {"picolight_id": 7, "screening_standing": "Not screened"}
ANN, TOO_SMALL = GivenVerdict("include", (), "Ann"), GivenVerdict("exclude", ("too small",))
BO_EXCLUDED = 'RAYYAN-INCLUSION: {"Bo"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: rats'
BO, ASREVIEW = GivenVerdict("exclude", ("rats",), "Bo"), GivenVerdict("exclude", (), "ASReview")


def table(*rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def one_row(values):
    return table(["title", *values], ["Zinc", *values.values()])


def ris(*notes):
    return ("TY  - JOUR\nTI  - Zinc\n" + "".join(f"N1  - {note}\n" for note in notes) + "ER  - \n").encode()


def own_note(values):
    return " | ".join(own_note_parts(({"review": "Colds"} | values).items()))


OWN = own_note(EXPORTED)


def first(data, of_full_texts=False):
    return read_decisions(data, of_full_texts).rows[0]


def screenings(data):
    return [row.screening for row in read_decisions(data).rows]


@pytest.mark.parametrize(
    ("notes", "said"),
    [
        ('{"Ann"=>"Included"} | RAYYAN-LABELS: Excluded', [ANN]),
        ('{"Ann"=>"Included", "Bo"=>"Maybe"}', [ANN, GivenVerdict("maybe", (), "Bo")]),
        ("{“Ann” => true, “Bo”=>false}", [ANN, GivenVerdict("exclude", (), "Bo")]),
        ('{"Ann"=>"Included", "Bo"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: rats | USER-NOTES: x', [ANN, BO]),
        (
            '{"Bo"=>"Excluded", "Cy"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: rats, mice,old\nPaid for',
            [GivenVerdict("exclude", ("rats, mice", "old"), name) for name in ("Bo", "Cy")],
        ),
        ('{"Ann"=>"Included"} | USER-NOTES: {"Bo"=>"Excluded"}', [ANN]),
        ('{"Bo"=>"Excluded"} | RAYYAN-INCLUSION: {"Ann"=>"Included"}', [ANN]),
        ('{""=>"Maybe", nil=>"Maybe"}', [GivenVerdict("maybe", (), "Rayyan")] * 2),
        (r'{"Bo \"B\" Li"=>"Maybe"}', [GivenVerdict("maybe", (), 'Bo "B" Li')]),
        ("{}", []),
    ],
)
def test_rayyans_notes_give_each_screeners_verdict(notes, said):
    found = read_decisions(one_row({"label": "", "notes": f"Cited 3 times | RAYYAN-INCLUSION: {notes}"}))
    assert (found.rows[0].screening, found.rows[0].remark) == (tuple(said), "")
    assert found.found_in == "Rayyan's notes"


@pytest.mark.parametrize(("word", "of_full_texts"), [("Excludd", False), ("0", False), ("Maybe", True)])
def test_a_vote_that_is_not_understood_loses_no_other_and_is_not_given_away(word, of_full_texts):
    row = first(ris(f'RAYYAN-INCLUSION: {{"Bo"=>"{word}", "Ann"=>"Included"}}'), of_full_texts)
    assert (row.full_text if of_full_texts else row.screening) == (ANN,)
    assert "not understood" in row.remark
    assert "Bo" not in row.remark
    assert word.lower() not in row.remark.lower()


def test_asreviews_label_is_one_persons_in_each_version():
    old = table(
        ["record_id", "title", "included", "asreview_ranking"], *([n, "T", n, 1] for n in (1, "0.0", "", -1))
    )
    assert screenings(old) == [(GivenVerdict("include", (), "ASReview"),), (ASREVIEW,), (), ()]
    assert {row.id for row in read_decisions(old).rows} == {""}
    # The data's own labels are not the screener's.
    later = table(
        ["title", "included", "asreview_label", "asreview_user_name"],
        *(["A", 1, 0, ""], ["B", 1, "", ""], ["C", 0, 1, "Ann"]),
    )
    assert screenings(later) == [(ASREVIEW,), (), (ANN,)]
    named = ris("ASReview_relevant", r'asreview_user_name: "Zo\u00eb"')
    notes = ris("ASReview_irrelevant") + ris("ASReview_not_seen") + named
    assert screenings(notes) == [(ASREVIEW,), (), (GivenVerdict("include", (), "Zoë"),)]


@pytest.mark.parametrize("decision", ["Included", "Decision", "Screening decision"])
@pytest.mark.parametrize("person", ["screener", "Reviewer", "Screened by"])
def test_a_plain_table_is_final_unless_it_names_the_person(decision, person):
    assert screenings(one_row({decision: "yes"})) == [(GivenVerdict("include"),)]
    rows = [["Zinc", "Ann", 1, "rats"], ["Zinc", "Bo", 0, "rats"], ["Zinc", "", 1, ""]]
    data = table(["title", person, decision, "reason"], *rows)
    assert screenings(data) == [(ANN,), (BO,), (GivenVerdict("include"),)]


def test_a_plain_tables_overall_outcome_does_not_replace_its_screening_decision():
    row = first(one_row({"Screening decision": "yes", "Full text decision": "no", "Included": "no"}))
    assert (row.screening, row.full_text) == ((GivenVerdict("include"),), (GivenVerdict("exclude"),))


def test_a_full_text_table_as_people_type_it():
    data = b"My review\nDOI;Decision;Reason for exclusion\n10.1/A;Not retrieved;\n10.1/b;EXCLUDE;'=rats\n"
    data += b"10.1/c;maybe;\n10.1/d;ask Bo;\n10.1/e;no;rats;mice\n"
    lost, excluded, unsure, odd, broken = read_decisions(data, of_full_texts=True).rows
    assert (lost.line, lost.doi, lost.full_text) == (3, "10.1/a", (GivenVerdict("not-retrieved"),))
    assert excluded.full_text == (GivenVerdict("exclude", ("=rats",)),)
    assert unsure.full_text == odd.full_text == ()
    assert odd.remark.endswith("write included, excluded or not retrieved")
    assert isinstance(broken, Rejection)


@pytest.mark.parametrize(
    ("screeners", "decision", "reason", "said"),
    [
        ("Ann: include", "include", "", [ANN]),
        ("Ann: include; Bo: exclude (rats)", "", "", [ANN, BO]),
        ("Ann: include; Bo: maybe", "maybe", "", [ANN, GivenVerdict("maybe", (), "Bo")]),
        ("Ann imported from ASReview_irrelevant; a (2).ris: include", "include", "", [ANN]),
        ("Ann: include; Bo: exclude (rats); Ann ruled: maybe", "maybe", "", [ANN, BO, GivenVerdict("maybe")]),
        ("Ann: include; Cy ruled: include", "include", "", [ANN, GivenVerdict("include")]),
        ("Cy ruled: exclude (a) (b)", "exclude", "a", [GivenVerdict("exclude", ("a", "b"))]),
        # Filled in or edited.
        ("", "include", "", [GivenVerdict("include")]),
        ("Ann: include; Bo: exclude (rats)", "Yes", "", [ANN, BO, GivenVerdict("include")]),
        ("Ann: include", "exclude", "old", [ANN, GivenVerdict("exclude", ("old",))]),
        ("Cy ruled: include", "maybe", "", [GivenVerdict("maybe")]),
        ("Bo: exclude", "exclude", "rats", [BO]),
        # Punctuation, as it has been exported with no quotes.
        (
            "Bo: exclude (a (b); c: d); Ann: include",
            "",
            "",
            [GivenVerdict("exclude", ("a (b); c: d",), "Bo"), ANN],
        ),
        ("Bo: exclude (1) rats); Ann: include", "", "", [GivenVerdict("exclude", ("1) rats",), "Bo"), ANN]),
        ("Li; Bo (lab: 2): maybe", "maybe", "", [GivenVerdict("maybe", (), "Li; Bo (lab: 2)")]),
        # Not to be read surely.
        ("Bo: exclude (as Cy: maybe (sic))", "exclude", "", [GivenVerdict("exclude")]),
        ("Bo: exclude (a); b); Ann: exclude", "exclude", "", [GivenVerdict("exclude")]),
        ("Bo: later; Ann: include", "include", "", [GivenVerdict("include")]),
        ("Ann and Bo", "include", "", [GivenVerdict("include")]),
    ],
)
def test_an_export_restores_who_said_what(screeners, decision, reason, said):
    values = EXPORTED | {"screeners": screeners, "screening_decision": decision, "screening_reason": reason}
    for data in (one_row(values), ris(own_note(values))):
        row = first(data)
        assert (row.picolight_id, row.screening, row.full_text) == (7, tuple(said), (TOO_SMALL,))


def test_a_row_with_no_verdict_gives_its_standing_unless_that_is_a_verdict():
    assert first(one_row(UNSCREENED)).remark == 'the file has it as "Not screened"'
    assert first(one_row(UNSCREENED | {"screening_standing": "Excluded"})).remark == ""


def test_screeners_are_written_plainly_where_that_is_safe():
    entries = [
        ("Ann", "imported from a.csv", "exclude", ["rats; mice", "old (1950)"]),
        ("Bo", "ruled", "maybe", []),
    ]
    value = "Ann imported from a.csv: exclude (rats; mice) (old (1950)); Bo ruled: maybe"
    assert screeners_value(entries) == value


AWKWARD = [*'a;:()" ', "; ", ": ", " (", "); ", ") (", ": include", " ruled", " imported from "]
TEXTS = st.text(max_size=5) | st.lists(st.sampled_from(AWKWARD), max_size=5).map("".join)
HOWS = st.sampled_from(["", "ruled"]) | TEXTS.map("imported from {}".format)
VERDICTS = st.sampled_from(["include", "maybe", "exclude"])


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.tuples(TEXTS, HOWS, VERDICTS, st.lists(TEXTS, max_size=3).map(tuple)), max_size=4))
@example([("Ann", "", "exclude", ("a); Bo: exclude (b",))])
@example([('"Ann"', "", "include", ())])
def test_any_screeners_are_read_as_they_were_written(entries):
    assert screeners_of(screeners_value(entries)) == entries


def screened_elsewhere(values):
    """An export after each tool has excluded its record."""
    own = own_note(values)
    return [
        (one_row(values | {"notes": BO_EXCLUDED}), BO),
        (one_row(values | {"asreview_label": 0}), ASREVIEW),
        (one_row(values | {"included": 0, "asreview_ranking": 1}), ASREVIEW),
        (one_row(values | {"decision": "no", "reason": "old"}), GivenVerdict("exclude", ("old",))),
        (one_row(values | {"decision": "no", "reason": "rats", "reviewer": "Bo"}), BO),
        (one_row({"key": "rayyan-1", "notes": f"{own} | {BO_EXCLUDED}"}), BO),
        (one_row({"notes": str(["Ann's copy", own]), "asreview_label": 0}), ASREVIEW),
        (ris(f"{own} | {BO_EXCLUDED}"), BO),
        (ris(f"{own} {BO_EXCLUDED}"), BO),
        (ris(own.replace(" ", "\xa0"), BO_EXCLUDED), BO),
        (ris("ASReview_relevant", own, BO_EXCLUDED), BO),
        (ris(own, "ASReview_irrelevant"), ASREVIEW),
        (b"1.\n" + ris("ASReview_irrelevant", BO_EXCLUDED, own), ASREVIEW),
        (ris("ASReview_irrelevant", own, 'asreview_time: "2024-05-06 07:08:09"'), ASREVIEW),
    ]


@pytest.mark.parametrize(("data", "said"), screened_elsewhere(EXPORTED))
def test_another_tool_wins_at_the_chosen_stage_only(data, said):
    row = first(data)
    assert (row.picolight_id, row.screening, row.full_text) == (7, (said,), (TOO_SMALL,))
    row = first(data, of_full_texts=True)
    assert (row.picolight_id, row.screening, row.full_text) == (7, (ANN,), (said,))


@pytest.mark.parametrize(("data", "said"), screened_elsewhere(UNSCREENED))
def test_an_unscreened_export_takes_the_other_tools_decisions(data, said):
    row = first(data)
    assert (row.picolight_id, row.screening, row.full_text, row.remark) == (7, (said,), (), "")


def test_rows_that_the_tool_left_undecided_keep_their_own_decisions():
    found = read_decisions(ris(f"{OWN} | {BO_EXCLUDED}") + ris(f"{OWN} | RAYYAN-INCLUSION: {{}}"))
    assert [row.screening for row in found.rows] == [(BO,), (ANN,)]
    assert found.found_in == "Rayyan's notes and Picolight's notes"
    assert screenings(b"1.\n" + ris("ASReview_not_seen", OWN)) == [(ANN,)]
    assert screenings(one_row(EXPORTED | {"asreview_label": ""})) == [(ANN,)]


@pytest.mark.parametrize(
    "old", [[BO_EXCLUDED], ["ASReview_irrelevant", 'asreview_user_name: "Bo"'], [f"{OWN} | {BO_EXCLUDED}"]]
)
def test_notes_from_before_the_export_do_not_count(old):
    found = read_decisions(ris(*old, OWN) + ris(*old, own_note(UNSCREENED)))
    assert [row.screening for row in found.rows] == [(ANN,), ()]
    assert found.found_in == "Picolight's notes"


def test_votes_beside_a_column_of_full_text_decisions_do_not_fill_its_gaps():
    data = table(["title", "decision", "notes"], ["Zinc", "", BO_EXCLUDED], ["Iron", "yes", BO_EXCLUDED])
    assert screenings(data) == [(BO,), (GivenVerdict("include"),)]
    row = first(data, of_full_texts=True)
    assert row.full_text == ()
    assert "Rayyan's notes seem to be from an earlier round" in row.remark


def test_only_the_places_that_gave_decisions_are_named():
    assert read_decisions(one_row(UNSCREENED | {"Included": 1})).found_in == 'the column "Included"'
    assert read_decisions(one_row({"decision": ""})).found_in == 'the column "decision"'
    both = read_decisions(one_row(EXPORTED | {"notes": BO_EXCLUDED}))
    assert both.found_in == 'Rayyan\'s notes and the column "full_text_decision"'
    values = EXPORTED | {"decision": "", "notes": ""}
    changes = ({}, {"decision": "no"}, {"notes": BO_EXCLUDED})
    rows = (["Zinc", *(values | change).values()] for change in changes)
    wide = table(["title", *(name + "." * 50 for name in values)], *rows)
    assert len(read_decisions(wide).found_in) == 200


def test_an_export_reads_the_same_as_a_spreadsheet_saves_it():
    values = EXPORTED | {"screeners": "Ann: include; Bo: exclude (rats)", "screening_decision": ""}
    rows = [["Colds"], [], ["TITLE", *map(str.upper, values)], [], ["Zinc", *values.values()]]
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    for data in (table(*rows, separator=";"), table(*rows, separator="\t"), saved.getvalue()):
        assert screenings(data) == [(ANN, BO)]


@pytest.mark.parametrize(
    ("note", "kept"),
    [
        (" Cited | 3 times; ", " Cited | 3 times; "),
        (OWN, ""),
        (f"Cited | {OWN} | {BO_EXCLUDED} | Paid for", "Cited | Paid for"),
        (f"Cited\n{BO_EXCLUDED}\nPaid for", "Cited\nPaid for"),
        (
            'RAYYAN-INCLUSION: {"A | B"=>"Maybe"} | RAYYAN-LABELS: a | USER-NOTES: c',
            "RAYYAN-LABELS: a | USER-NOTES: c",
        ),
        ("<p>ASReview_validate_relevant</p>", ""),
        ("Cited; ASReview_irrelevant", "Cited"),
        ('asreview_user_name: "Bo"', ""),
        ('asreview_note: "ask for the data"', 'asreview_note: "ask for the data"'),
        (
            "Original fields: asreview_label: 1 | shelf: 4 | screeners: Ann: maybe",
            "Original fields: shelf: 4",
        ),
        ("Original fields: included: 1 | asreview_ranking: 3", ""),
    ],
)
def test_a_note_loses_its_decisions_and_nothing_else(note, kept):
    assert without_decisions(note) == kept


@pytest.mark.parametrize(
    "piece",
    [
        *("RAYYAN-", "RAYYAN-INCLUSION: {", '"', '\\"', "\\'", " ", "(", "a: exclude (", '"a": maybe; '),
        *("asreview_", 'asreview_user_name: "', "Picolight decisions | a", " | a: b", "ASReview_relevant "),
    ],
)
def test_long_notes_take_little_time(piece):
    long = piece * (200_000 // len(piece))
    started = time.process_time()
    for notes in (f"{OWN} | RAYYAN-INCLUSION: {long}", f"{OWN}{long}", f"['{long}']"):
        assert first(one_row(EXPORTED | {"notes": notes, "screeners": long})).picolight_id == 7
        assert "too small" not in without_decisions(notes)
    assert time.process_time() - started < 5


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"title,notes\nZinc,read it", "there are no decisions"),
        (b"paper,decision\nZinc,include", "which record a row is"),
        (b"title,decision\n", "no records"),
        (b"TY  - JOUR\nTI  - Zinc\nER  - \n", "no decisions"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(data, cause):
    with pytest.raises(FormatError, match=cause):
        read_decisions(data)
