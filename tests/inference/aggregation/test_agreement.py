import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.aggregation.agreement import alpha

units = st.lists(st.lists(st.integers(0, 2), max_size=5), max_size=10)


# The worked examples in Krippendorff (2011), Computing Krippendorff's Alpha-Reliability.
# A row is an observer, and a dot is a missing value.
@pytest.mark.parametrize(
    ("observers", "published"),
    [
        (["0100000010", "1110010000"], 0.095),
        (["aabbdcccedda", "babbbccceddd"], 0.692),
        (["123321412...", "1233224125.3", ".3332342251.", "12332441251."], 0.743),
    ],
)
def test_alpha_matches_the_published_examples(observers, published):
    columns = ([value for value in unit if value != "."] for unit in zip(*observers, strict=True))
    assert round(alpha(columns), 3) == published


@pytest.mark.parametrize("given_units", [[], [[]], [[0], [1]], [[1, 1], [1, 1, 1], [0]]])
def test_alpha_is_undefined_where_nobody_could_disagree(given_units):
    assert alpha(given_units) is None


def test_perfect_agreement_is_one_and_steady_disagreement_is_below_zero():
    assert alpha([[True, True], [False, False, False]]) == 1
    assert alpha([[True, False]] * 10) == pytest.approx(-0.9)


@given(units)
def test_names_order_and_lone_values_do_not_matter(given_units):
    changed = [["abc"[value] for value in reversed(unit)] for unit in reversed(given_units)]
    assert alpha([*changed, ["d"]]) == pytest.approx(alpha(given_units))
    assert -1 <= (alpha(given_units) or 0) <= 1
