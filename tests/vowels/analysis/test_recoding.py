import pandas as pd
import pytest

from vowels.analysis import recode
from vowels.corpus.alphabets import ARPABET_VOWELS

# A word, its vowel and the next phone in the CMU dictionary, and Wells's set for it.
WORDS = """
kit IH1 T KIT, dress EH1 S DRESS, trap AE1 P TRAP, lot AA1 T LOT, strut AH1 T STRUT, foot UH1 T FOOT,
nurse ER1 S NURSE, fleece IY1 S FLEECE, face EY1 S FACE, palm AA1 M PALM, thought AO1 T THOUGHT,
goat OW1 T GOAT, goose UW1 S GOOSE, price AY1 S PRICE, choice OY1 S CHOICE, mouth AW1 TH MOUTH,
near IH1 R NEAR, square EH1 R SQUARE, start AA1 R START, north AO1 R NORTH, cure UH1 R CURE,
happy IY0 sp happY, letter ER0 sp lettER, comma AH0 sp commA, very EH1 R DRESS, there EH1 R SQUARE,
SORRY AA1 R LOT, carry EH1 R TRAP, mirror IH1 R KIT"""


def test_wells_keywords_fall_into_their_own_sets():
    table = pd.DataFrame(map(str.split, WORDS.split(",")), columns=["word", "label", "next", "set"])
    result = recode(table, "wells")
    assert result.label.tolist() == table.set.tolist()
    assert result.original_label.tolist() == table.label.tolist()


def test_an_r_in_the_next_word_does_not_count():
    table = pd.DataFrame({"word": ["see", "seer"], "label": "iy", "stress": 1, "next": "r", "end": 1.0})
    assert recode(table.assign(word_end=[1.0, 1.1]), "wells").label.tolist() == ["FLEECE", "NEAR"]


@pytest.mark.filterwarnings("ignore:the table has no")
@pytest.mark.parametrize("rules", ["ipa", "wells", "arpabet-ipa"])
def test_the_shipped_rules_know_every_arpabet_vowel(rules):
    table = pd.DataFrame({"label": sorted(ARPABET_VOWELS), "stress": 1})
    assert not recode(table, rules).label.isin(ARPABET_VOWELS).any()


def test_unstressed_ah_is_schwa_however_the_stress_is_held():
    table = pd.DataFrame({"label": ["AH", "ah", "AH0", "AH", None], "stress": [0.0, 1.0, None, None, 0]})
    assert recode(table, "ipa").label.fillna("").tolist() == ["ə", "ʌ", "ə", "ʌ", ""]
    with pytest.warns(UserWarning, match="has no 'stress'"):
        recode(table[:2].drop(columns="stress"), "ipa")


def test_the_first_rule_wins_and_case_counts_in_sampa(tmp_path):
    (tmp_path / "rules.csv").write_text("label,next,sex,class\n{,m|n,f,HER HAND\n{,m|n,,HAND\nI,,,KIT\n")
    table = pd.DataFrame({"label": [*"{{{Ii"], "next": [*"nmNtt"], "sex": [*"Fmfff"]})
    assert recode(table, tmp_path / "rules.csv").label.tolist() == ["HER HAND", "HAND", "{", "KIT", "i"]
    with pytest.warns(UserWarning, match="no rule fits"):
        recode(table, "ipa")


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("wels", "'ipa', 'wells' or a table"),
        (pd.DataFrame({"label": ["a"], "to": ["b"]}), "needs a column 'class'"),
        (pd.DataFrame({"label": ["a"], "class": [None]}), "has no class"),
        (pd.DataFrame({"label": ["(a"], "class": ["b"]}), "not a regular expression"),
        (pd.DataFrame({"lable": ["a"], "class": ["b"]}), "named 'lable'"),
    ],
)
def test_bad_rules_name_the_cause(rules, cause):
    with pytest.raises(ValueError, match=cause):
        recode(pd.DataFrame({"label": ["a"]}), rules)


def test_the_spelling_parts_cloth_from_north():
    table = pd.DataFrame({"label": "AO1", "next": "R", "word": ["orange", "story", "horrid"]})
    assert recode(table, "wells").label.tolist() == ["THOUGHT", "NORTH", "THOUGHT"]
