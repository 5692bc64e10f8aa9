import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.formats.citations.bibtex import plain_text
from annotation.formats.citations.readers import read_citations
from annotation.formats.records import FormatError, Record, Rejection

TEA = r"""@article{tea21,
  title = {Tea for {H}iccups},
  author = {Ex{\"a}mple, Ann and {Food and Drink Group} and others},
  abstract = {It worked in
    50% of adults.},
  journal = {Made-up Trials},
  doi = {10.5555/tea\_1},
  pmid = 101,
  year = {2021}
}
"""
NAPS = "@misc{naps, title = {Naps}, date = {2019-04-03}}\n"


def entries(text):
    return read_citations(text.encode()).entries


def summary(text):
    return [(e.text, e.authors, e.year, e.journal, e.doi, e.pmid) for e in entries(text)]


def test_an_entry_is_read_and_keeps_its_latex_in_the_fields():
    tea, naps = entries(TEA + NAPS)
    assert (tea.id, tea.text) == ("tea21", "Tea for Hiccups\n\nIt worked in 50% of adults.")
    assert tea.authors == ("Exämple, Ann", "Food and Drink Group")
    assert (tea.year, tea.journal, tea.doi, tea.pmid) == (2021, "Made-up Trials", "10.5555/tea_1", "101")
    assert tea.fields["title"] == ["Tea for {H}iccups"]
    assert (naps.line, naps.abstract, naps.year) == (11, "", 2019)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("@article{tea21,", "Scopus\nEXPORT DATE: today\n\n@ARTICLE { Example, Jr. 2021 ,"),
        ("@article{tea21,", "@article{"),
        ("@article{", '@Comment{a {b}}\n@preamble{"x"}\n% @misc{old, title={Old}}\n@article{'),
        ("title = {Tea for {H}iccups}", 'TITLE="Tea " # {for} # " {H}iccups"'),
        ("{Made-up Trials},", "{{Made-up Trials}}\n% a note\n"),
        ("{2021}", "2021, month = jan,"),
        ("pmid =", r"funding text 1 = {a}, note = {}, note = {\{b}, note = {mail @home (c)}, pmid ="),
        ("pmid =", r"file = {C:\papers\}, pmid ="),
        ("}\n@misc", "}@misc"),
        ("}\n@misc", "},\nwrite to ann@example.org\n@misc"),
        (NAPS, "@misc(naps, title = {Naps}, year = 2019)"),
        ("\n", " "),
    ],
)
def test_files_read_alike_however_they_were_written(old, new):
    assert summary((TEA + NAPS).replace(old, new)) == summary(TEA + NAPS)


def test_a_first_entry_without_its_start_is_counted():
    assert "outside any entry" in entries("misc{tea,\n  title = {Tea}}\n" + NAPS)[0].cause


def test_abbreviations_are_expanded():
    defined = '@string{mu = "Made-up"}\n@STRING(MT = mu # " Trials")\n'
    assert summary(defined + TEA.replace("{Made-up Trials}", "mt")) == summary(TEA)


def test_abbreviations_that_multiply_are_refused():
    with pytest.raises(FormatError, match="expand to too much"):
        entries('@string{a = "zzzz"}\n' + "@string{a = a # a}\n" * 60 + NAPS)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("adults.}", "adults.", "check the braces"),
        ("{H}iccups}", "{H}iccups}}", "before its last field"),
        ("{2021}\n}", "{2021}", "the end of the entry"),
        ("{2021}", '"2021', "is not closed"),
        ("{H}", "{" * 500 + "}" * 500, "nested more than"),
        ("@article", "article", "outside any entry"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_entry_takes_no_neighbour_with_it(old, new, cause):
    before, rejected, after = entries(NAPS + TEA.replace(old, new) + NAPS)
    assert isinstance(rejected, Rejection)
    assert rejected.line in (2, 3)
    assert cause in rejected.cause
    assert before.title == after.title == "Naps"


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"M\'eni{\`e}re, \v Sim\c{c}a, Garc\'{\i}a, Stra\ss e", "Ménière, Šimça, García, Straße"),
        (r"5\% \& 6% of $5 to $10, US\$2", "5% & 6% of $5 to $10, US$2"),
        (r"$\alpha$-CO$_2$ 5$\pm$2, $p<0.05$, $\frac{1}{2}$, 4$^{\circ}$C", "α-CO2 5±2, p<0.05, 1/2, 4°C"),
        (r"\textit{in vivo} {\em and} {\textless}1 \textbeta{} \geq 5", "in vivo and <1 β ≥ 5"),
        (r"Dr.~X gave ~5 mg on days 1--3 {[}sic{]}", "Dr. X gave ~5 mg on days 1–3 [sic]"),
        (r"an \unknown command", r"an \unknown command"),
    ],
)
def test_latex_becomes_text_and_no_words_are_lost(latex, text):
    assert plain_text(latex) == text


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.integers(len("@article{"), len(TEA) - 1), st.integers(0, 9), st.text("{}\"\\#,=%$'@ \na", max_size=5)
)
def test_any_damage_to_an_entry_is_accounted_for_and_spares_the_rest(at, removed, inserted):
    before, *damaged, after = entries(f"{NAPS}{TEA[:at]}{inserted}{TEA[at + removed :]}\n{NAPS}")
    assert damaged
    assert all(isinstance(entry, Record) and entry.title == "Naps" for entry in (before, after))
