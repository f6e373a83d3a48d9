import pytest

from vowels.schema import formant_column


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("F1", "F1"),
        (" f1 (Hz) ", "F1"),
        ("f2.50", "F2_50"),
        ("F2_12.5", "F2_12.5"),
        ("F2_12p5", "F2_12.5"),
        ("F3_t7", "F3_t07"),
        ("F1_dct0", "F1_dct0"),
        ("F0_50", "f0_50"),
    ],
)
def test_spellings_of_a_formant_column(header, name):
    assert formant_column(header).name == name


@pytest.mark.parametrize("header", ["F1_50_lobanov", "F1_input", "B1_50", "F12", "file", 3])
def test_other_columns_are_no_formants(header):
    assert formant_column(header) is None
