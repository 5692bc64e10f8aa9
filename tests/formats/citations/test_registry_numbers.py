import pytest

from annotation.formats.citations.registry_numbers import registry_numbers

USUAL = [
    *("NCT01234567", "ISRCTN12345678", "ACTRN12612000123456", "ChiCTR2000012345", "ChiCTR-TRC-12001234"),
    *("CTRI/2019/05/012345", "DRKS00012345", "IRCT201101011234N6", "ITMCTR2200001234", "JapicCTI-123456"),
    *("JMA-IIA00123", "jRCTs031180123", "jRCT2031200123", "KCT0001234", "LBCTR2019010123", "NL-OMON12345"),
    *("NTR1234", "NL1234", "PACTR201901123456789", "PER-012-19", "RBR-2ab3cd", "RPCEC00000123"),
    *("SLCTR/2019/012", "TCTR20190101001", "UMIN000012345", "EudraCT 2013-001234-21"),
]


@pytest.mark.parametrize("number", USUAL)
def test_each_registry_is_known_in_any_case(number):
    for written in (number, number.lower(), number.upper()):
        assert registry_numbers(f"Registered ({written}).") == {number}


@pytest.mark.parametrize(
    ("written", "number"),
    [
        ("NCT 01234567", "NCT01234567"),
        ("NCT number: 01234567", "NCT01234567"),
        ("https://clinicaltrials.gov/study/NCT01234567?tab=results", "NCT01234567"),
        ("ISRCTN = 12345678", "ISRCTN12345678"),
        ("ISRCTN, number ISRCTN12345678", "ISRCTN12345678"),
        ("ACTRN012605000012345", "ACTRN12605000012345"),
        ("ChiCTR–TRC–12001234", "ChiCTR-TRC-12001234"),
        ("JPRN-UMIN000012345", "UMIN000012345"),
        ("EUCTR2013-001234-21-DE", "EudraCT 2013-001234-21"),
        ("EudraCT/2013-001234-21", "EudraCT 2013-001234-21"),
        ("EU CT 2022-501234-26-00", "EudraCT 2022-501234-26"),
    ],
)
def test_spellings_of_one_number_agree(written, number):
    assert registry_numbers(written) == {number}


def test_lookalikes_are_not_numbers():
    text = "NCT012345678 NCT00000000 distinct 12345678, NTR1, NL 1081 HV, per 100-20, 10.1000/2013-001234-21"
    assert registry_numbers(text, {"a": ["NCT", "01234567"], "b": None}) == set()


def test_original_fields_count_but_reference_lists_do_not():
    fields = {
        "SI": ["ClinicalTrials.gov/NCT01234567"],
        "module": {"ids": [{"id": "ISRCTN12345678"}]},
        "Cited References": "NCT07654321",
        "N1": ["References: Doe, NCT07654322"],
    }
    assert registry_numbers("", fields) == {"NCT01234567", "ISRCTN12345678"}
