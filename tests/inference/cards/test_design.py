import pytest

from annotation.commands.cards import design_of
from annotation.formats.records import Record

TRIAL = "Adults were randomly assigned to zinc or honey."


def record(title="Zinc for colds", abstract="", **fields):
    return Record(1, "1", title, abstract, f"{title}\n\n{abstract}".strip(), fields=fields)


@pytest.mark.parametrize(
    ("fields", "design"),
    [
        ({"PT": ["Journal Article", "Randomized Controlled Trial"]}, "randomised trial"),
        ({"PT": ["Clinical Trial Protocol", "Randomized Controlled Trial"]}, "protocol"),
        ({"PublicationType": ["Meta-Analysis"]}, "review"),
        ({"Publication Type": "SYSTEMATIC REVIEW"}, "review"),
        ({"M3": "Case Reports"}, "other study"),
        ({"PT": ["Controlled Clinical Trial"]}, "other study"),
        ({"Study Design": "Allocation: NON_RANDOMIZED|Masking: NONE"}, "other study"),
        ({"Study Design": "Allocation: RANDOMIZED|Masking: NONE"}, "randomised trial"),
    ],
)
def test_a_files_types_beat_the_text(fields, design):
    assert design_of([record(abstract="We searched MEDLINE. " + TRIAL, **fields)]) == (design, True)


@pytest.mark.parametrize(
    "kind", ["Journal Article", "Clinical Trial", "Peer-Reviewed Journal", "Article", ""]
)
def test_a_type_that_says_nothing_of_the_design_leaves_it_to_the_text(kind):
    assert design_of([record(abstract=TRIAL, PT=kind)]) == ("randomised trial", False)


@pytest.mark.parametrize(
    ("title", "abstract", "design"),
    [
        ("Zinc: a randomised trial", "", "randomised trial"),
        ("Zinc", "This double-blind study compared zinc with honey.", "randomised trial"),
        ("Zinc: study protocol for a randomised trial", TRIAL, "protocol"),
        ("Zinc", "Adults will be recruited in clinics. They will be randomised to zinc.", "protocol"),
        ("Zinc: a meta-analysis of randomised trials", "", "review"),
        ("Zinc", "We searched MEDLINE and Embase for randomised trials.", "review"),
        ("Zinc", "Zinc is often taken for colds, and its place in care is unsettled. " * 5, "review"),
        ("Zinc: a chart review", "We read 40 charts.", "other study"),
        ("Zinc", "No randomised controlled trials exist. We followed 40 adults.", "other study"),
        ("Zinc", "We followed 40 adults. A randomised trial is needed.", "other study"),
        ("Zinc", "In a non-randomised study, we gave zinc or placebo.", "other study"),
        ("Zinc", "We wrote to 400 randomly selected doctors.", "other study"),
        ("Zinc", "", None),
    ],
)
def test_the_text_gives_a_guess(title, abstract, design):
    assert design_of([record(title, abstract)]) == (design, False)


def test_a_merged_copy_gives_the_types_or_the_abstract_that_the_record_lacks():
    assert design_of([record(abstract=TRIAL), record(PT=["Review"])]) == ("review", True)
    assert design_of([record(), record(abstract=TRIAL)]) == ("randomised trial", False)
