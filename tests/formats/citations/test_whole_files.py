"""Encodings, compression, limits and formats that are not read."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.formats import limits
from annotation.formats.citations.readers import read_citations
from annotation.formats.records import FormatError

FILES = {
    "ris": "TY  - JOUR\nTI  - {}\nER  -\n",
    "medline": "PMID- 1\nTI  - {}\n",
    "pubmed-xml": "<PubmedArticle><MedlineCitation><Article><ArticleTitle>{}</ArticleTitle>"
    "</Article></MedlineCitation></PubmedArticle>\n",
    "bibtex": "% saved today\n@article{{tea,\ntitle = {{{}}}}}\n",
    "endnote-xml": "<xml><records><record><titles><title>{}</title></titles></record></records></xml>",
    "web-of-science": "FN Made-up\nVR 1.0\nPT J\nTI {}\nER\n\nEF",
    "clinicaltrials.gov": '[{{"protocolSection": {{"identificationModule": {{"briefTitle": "{}"}}}}}}]',
    "csv": "title\n{}\n",
    "jsonl": '{{"title": "{}"}}\n',
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\r"), ("utf-16", "\r\n"), ("cp1252", "\r\n")])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_format_is_known_in_every_encoding_packed_or_not(name, encoding, newline, pack):
    citations = read_citations(pack(FILES[name].format("Ménière’s").replace("\n", newline).encode(encoding)))
    assert (citations.format, [entry.title for entry in citations.entries]) == (name, ["Ménière’s"])


@pytest.mark.parametrize("title", ["±", "p ≤ 0.05", "p≤0.05 µg", "茶", "charset=windows-1252 é"])
@pytest.mark.parametrize("above", ["", "Étude\n", "🙂\n"])
def test_short_utf8_is_never_taken_for_windows_1252(above, title):
    assert read_citations(f"{above}title\n{title}".encode()).entries[0].title == title


@pytest.mark.parametrize("title", ["Café", "Tea"])
@pytest.mark.parametrize("end", ["", "\0\0\0", "\r\n\x1a"])
def test_short_windows_1252_is_read_whatever_it_ends_in(title, end):
    assert read_citations(f"title\n{title}{end}".encode("cp1252")).entries[0].title == title


def test_utf8_that_is_cut_inside_a_character_is_refused_and_not_garbled():
    with pytest.raises(FormatError, match="cut short"):
        read_citations("title\nMénière’s disease\np ≤".encode()[:-1])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"title,abstract\n", "no records"),
        (b"name,age\nTea,3\n", 'column named "title"'),
        (b"\x81\x8d\xff", "save it as UTF-8"),
        (b"PK\x03\x04", "Excel workbook"),
        (b"%PDF-1.7", "PDF"),
        (b'<?xml version="1.0"?><xml><records></records></xml>', "no records"),
        (b'<?xml version="1.0"?><mods/>', "not PubMed's"),
        (b"<!DOCTYPE html>\n<title>Sign in</title>", "web page"),
        (b'"TITLE","Tea"\n"AUTHOR NAMES","Example A."\n', "by column"),
        (b'[{"title": "Tea"}]', "JSON document"),
        (b'{\n  "title": "Tea"\n}', "JSON document"),
        (b'{"records": [{"title": "Tea"}]}', "JSON document"),
        (gzip.compress(b"title\nTea\nNaps\n")[:-4], "line 4: the gzip file is cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_says_what_the_file_is(data, cause):
    with pytest.raises(FormatError, match=cause):
        read_citations(data)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("MAX_FILE_BYTES", "larger than 3"),
        ("MAX_UNPACKED_BYTES", "unpacks to"),
        ("MAX_RECORDS", "line 5: .* 3"),
    ],
)
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(FormatError, match=cause):
        read_citations(gzip.compress(b"title\n" + b"Tea\n" * 4))


def test_a_hundred_thousand_records_are_read():
    assert read_citations(b"title\n" + b"Tea\n" * 100_000).entries[-1].id == "100000"


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(list(FILES.values())), st.integers(0, 80), st.integers(0, 5), st.binary(max_size=4))
def test_damage_never_raises_anything_but_a_format_error(template, at, removed, inserted):
    data = template.format("Tea").encode()
    try:
        citations = read_citations(data[:at] + inserted + data[at + removed :])
    except FormatError:
        return
    assert citations.entries


def test_an_endless_run_of_accents_is_kept():
    title = "Cafe\u0301 x" + "\u0301\u0316" * 20_000
    (record,) = read_citations(f"title\n{title}\n".encode()).entries
    assert (record.title[:6], len(record.title)) == ("Café x", len(title) - 1)
