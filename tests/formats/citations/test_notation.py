"""No number changes its meaning, whichever format marks it up."""

import io
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from annotation.formats.citations.readers import read_citations
from reviewapp.cli import main

FACES = {"sup": "superscript", "sub": "subscript"}
SHEETS = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def runs(marked):
    """Each stretch of text, with "sup", "sub" or nothing."""
    return [
        (tag, inside or plain) for tag, inside, plain in re.findall(r"<(su.)>(.*?)</su.>|([^<]+)", marked)
    ]


def pubmed(marked):
    return (
        '<PubmedArticleSet xmlns:mml="http://www.w3.org/1998/Math/MathML"><PubmedArticle><MedlineCitation>'
        f"<Article><ArticleTitle>{marked}</ArticleTitle></Article></MedlineCitation></PubmedArticle>"
        "</PubmedArticleSet>"
    ).encode()


def endnote(marked):
    title = "".join(f'<style face="italic {FACES.get(tag, "")}">{text}</style>' for tag, text in runs(marked))
    return f"<xml><records><record><titles><title>{title}</title></titles></record></records></xml>".encode()


def bibtex(latex):
    return f"@article{{a, title = {{{latex}}}}}".encode()


def bibtex_formulas(marked):
    signs = {"sup": "^", "sub": "_"}
    return bibtex("".join(f"${signs[tag]}{{{text}}}$" if tag else text for tag, text in runs(marked)))


def bibtex_commands(marked):
    return bibtex("".join(rf"\text{FACES[tag]}{{{text}}}" if tag else text for tag, text in runs(marked)))


def excel(marked):
    """With a table of shared strings, which Excel writes and openpyxl does not."""
    book, plain, styled = Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["title"])
    book.active.append([0])
    book.save(plain)
    string = "".join(
        f'<r><rPr><vertAlign val="{FACES.get(tag, "baseline")}"/></rPr><t xml:space="preserve">{text}</t></r>'
        for tag, text in runs(marked)
    )
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'.encode()
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(styled, "w") as target:
        for name in set(source.namelist()) - {"xl/sharedStrings.xml"}:
            target.writestr(name, source.read(name).replace(b't="n"', b't="s"').replace(b"</Types>", listed))
        target.writestr("xl/sharedStrings.xml", f'<sst xmlns="{SHEETS}"><si>{string}</si></sst>')
    return styled.getvalue()


def title(data):
    (record,) = read_citations(data).entries
    return record.title


SCRIPTS = {
    "10<sup>9</sup>/L": "10⁹/L",
    "5 × 10<sup>−8</sup> or 10<sup>-</sup><sup>12 </sup>M": "5 × 10⁻⁸ or 10⁻¹² M",
    "10 <sup>6</sup> cells": "10 ⁶ cells",
    "10<sup>4.5</sup>, 2<sup>n</sup> and 2<sup>n-1</sup>": "10^4.5, 2^n and 2^(n-1)",
    "(1+r)<sup>2</sup> and 3e<sup>-5</sup>": "(1+r)² and 3e⁻⁵",
    "in 2019.<sup>12</sup>": "in 2019.¹²",
    "log<sub>10</sub>5, 101<sub>2</sub> and SO<sub>4</sub><sup>2-</sup>": "log₁₀5, 101₂ and SO4²⁻",
    "CO<sub>2</sub>, 25(OH)<sub>2</sub>D, kg/m<sup>2</sup>, <sup>18</sup>F": "CO2, 25(OH)2D, kg/m2, 18F",
    "CD4<sup>+</sup>, CD56<sup>dim</sup>, 2<sup>nd</sup>, 37<sup>o</sup>C": "CD4+, CD56dim, 2nd, 37oC",
}


@pytest.mark.parametrize("write", [pubmed, endnote, bibtex_formulas, bibtex_commands, excel])
def test_a_script_stays_off_the_line_only_where_it_would_change_a_number(write):
    assert [title(write(marked)) for marked in SCRIPTS] == list(SCRIPTS.values())


@pytest.mark.parametrize("write", [pubmed, endnote, bibtex_formulas])
@given(st.lists(st.tuples(st.sampled_from(["sup", "sub"]), *[st.integers(0, 99)] * 2), max_size=4))
def test_a_script_never_joins_the_number_beside_it(write, parts):
    marked = "7" + "".join(f"<{tag}>{script}</{tag}>{number}" for tag, script, number in parts)
    assert re.findall("[0-9]+", title(write(marked))) == ["7", *(str(number) for *_, number in parts)]


@pytest.mark.parametrize(
    ("mathml", "text"),
    [
        ("<mfrac><mn>1</mn><mn>2</mn></mfrac>", "1/2"),
        ("<mn>1</mn><mo>&#x2064;</mo><mfrac><mn>1</mn><mn>2</mn></mfrac>", "1 1/2"),
        (
            "<mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mrow><mn>2</mn><mi>n</mi></mrow></mfrac>",
            "(a+1)/(2n)",
        ),
        ("<msup><mfrac><mn>1</mn><mn>2</mn></mfrac><mn>3</mn></msup>", "(1/2)³"),
        ("<msup>\n <mn> 10 </mn>\n <mrow>\n <mo>-</mo>\n <mn>3</mn>\n </mrow>\n</msup>", "10⁻³"),
        ("<mn>10</mn><msup><mrow/><mn>9</mn></msup>", "10⁹"),
        ("<msup><mn>10</mn><msup><mn>2</mn><mn>3</mn></msup></msup>", "10^(2³)"),
        ("<msubsup><mi>χ</mi><mn>1</mn><mn>2</mn></msubsup>", "χ1²"),
        ("<mn>2</mn><msqrt><mn>3</mn></msqrt><mn>4</mn>", "2 √3 4"),
        ("<mroot><mn>8</mn><mn>3</mn></mroot>", "³√8"),
        ("<mn>2</mn><mo>&#x2062;</mo><mn>3</mn><mo>&#x2062;</mo><mi>n</mi>", "2×3n"),
        ("<mn>2</mn><mfenced><mn>3</mn><mn>4</mn></mfenced>", "2(3,4)"),
        ('<mfenced><mfrac linethickness="0pt"><mn>5</mn><mn>2</mn></mfrac></mfenced>', "(5 2)"),
        ("<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable>", "1 2"),
        ("<mmultiscripts><mi>F</mi><none/><none/><mprescripts/><none/><mn>18</mn></mmultiscripts>", "18F"),
        ("<semantics><mn>5</mn><annotation>5</annotation></semantics><mphantom><mn>0</mn></mphantom>", "5"),
    ],
)
def test_mathml(mathml, text):
    prefixed = re.sub(r"<(/?)", r"<\1mml:", f"<math>{mathml}</math>")
    assert title(pubmed(f"Took {prefixed} daily")) == f"Took {text} daily"


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"$10^9$, $10^12$, $10^-3$, \(10^6\), 10$^9$~cells", "10⁹, 10¹², 10⁻³, 10⁶, 10⁹ cells"),
        (r"$5\times10^{\mathrm{-8}}$, 10$^{\textrm{9}}$, $2^n$, $37^\circ$C", "5×10⁻⁸, 10⁹, 2^n, 37°C"),
        (r"$1\frac12$, $\dfrac{a+b}{2}$, ${3 \over 4}$, \nicefrac{1}{3}", "1 1/2, (a+b)/2, 3/4, 1/3"),
        (r"$\frac{10^{3}}{\sqrt{n}}$, $2\sqrt3$, $\sqrt[3]{n+1}$", "(10³)/(√n), 2 √3, ³√(n+1)"),
        (r"$\binom{5}{2}$, 10^9, 10\^{}9", "5 2, 10^9, 10^9"),
    ],
)
def test_latex(latex, text):
    assert title(bibtex(latex)) == text


def test_a_title_is_the_same_with_and_without_its_markup(tmp_path):
    marked = "Yoghurt drops with 10<sup>9</sup> organisms and vitamin B<sub>12</sub> for colic"
    titles = [marked, re.sub("<.*?>", "", marked), marked.replace("<sup>9</sup>", "(9)")]
    (tmp_path / "a.csv").write_text(
        "title,doi,authors\n" + "".join(f"{one},10.1/a,Sato K\n" for one in titles)
    )
    (tmp_path / "b.xml").write_bytes(
        pubmed(marked).replace(b"</Article>", b'<ELocationID EIdType="doi">10.1/a</ELocationID></Article>')
    )
    main(["dedupe", str(tmp_path / "a.csv"), str(tmp_path / "b.xml"), "--output", str(tmp_path / "groups")])
    assert [len(line.split(";")) for line in (tmp_path / "groups").read_text().splitlines()] == [4]
