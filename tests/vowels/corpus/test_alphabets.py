import string

import pytest

from tests.vowels.corpora import textgrid
from vowels.corpus import read_source
from vowels.corpus.alphabets import IPA, Kind, is_consonant
from vowels.corpus.alphabets.praat_symbols import to_unicode


@pytest.fixture
def read(tmp_path):
    def run(*grids, **options):
        for number, labels in enumerate(grids):
            (tmp_path / f"s{number}.TextGrid").write_text(textgrid({"phones": labels.split()}), "utf-8")
        return read_source(tmp_path, **options)

    return run


@pytest.mark.parametrize(
    ("vowels", "others"),
    [
        ("i: I e E { A: Q O: U u: V 3: @ eI aI OI @U aU I@ e@ U@ 3`", "<p:> p tS dZ T D S N h r\\ j w n= ?"),
        ("a a: E: 2: 9 y: Y 6 E6 a:6 OY a~", "<usb> <nib> pf ts C x R Z"),
        ("1 } M 7 8 & I\\ @\\ a_T a_H_L u_0 u0", "M\\ t_h J 4 5 H s\\ ts`_h"),
        ("a e i o u E O", "p tts ddZ LL J"),
        ("ao1 ao2 ao3 er2 ang4 iong1 v3 ve4 e5 uai4 ix1 iy4", "sil zh ch y w h n r sp"),
        ("ao1 er2 a1 i2", "y h"),
        ("āng áo ǚ iē", "zh x q"),
        ("aa aen ih ihn ow", "{B_TRANS} SIL VOCNOISE IVER LAUGH tq dx nx el y"),
        ("FLEECE KIT happY LOT", "sp"),
        ("a˥˩ ja ɿ⁵⁵ aⁿ ʰa", "t͡ɕʰ ŋ̩ ǃ ny N"),
        (r"\ct \ae\:f \a\" a\~^ \o/ \sw\hr \e'".replace('\\"', '"'), r"\sh \ng t\^h \?g n\|v"),
    ],
)
def test_every_vowel_of_an_alphabet_and_nothing_else(read, vowels, others):
    tokens = read(f"{others} {vowels}").tokens
    assert tokens["label"].tolist() == vowels.split()
    assert tokens["stress"].isna().all()


@pytest.mark.parametrize("labels", ['"a: t %E @', r"\'1a: t \'2\ef \sw", "ˈa t ˌɛ ə"])
def test_stress_marks(read, labels):
    assert read(labels).tokens["stress"].fillna(0).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    "labels",
    [
        "AA1_B IY0_E AE1_I UW",
        "ma1 ni3 hao3 a1",
        "a о е и у a a",
        "ae ah aw eh er ei ih iy oa oo uh uw",
        "the a of cat",
        "hh_B ah_I l_I ow_E",
        "ae ei oa oo iy ih ah",
    ],
)
def test_an_unknown_alphabet_is_never_half_taken(read, labels):
    with pytest.raises(ValueError, match="labels= can choose from"):
        read(labels)
    assert len(read(labels, labels=".+").tokens) == len(labels.split())


def test_a_slip_does_not_cost_the_source(read):
    source = read("Y AA1 V IY0 " * 5 + "EI")
    assert set(source.tokens["label"]) == {"AA", "IY"}
    assert "not taken unless labels= asks: EI" in source.summary


def test_each_file_is_read_in_its_own_alphabet_or_gets_a_row(read):
    source = read("ɑ i y ʃ " * 9, "{ @ i S", "ba ma ta a")
    assert source.tokens["label"][-3:].tolist() == ["{", "@", "i"]
    assert [(fault.file, fault.row) for fault in source.unread] == [("s2.wav", 30)]


def test_one_vowel_has_one_label(read, tmp_path):
    assert read(r"\ct ɔ a: aː \ef").tokens["label"].tolist() == ["ɔ", "ɔ", "aː", "aː", r"\ef"]
    (tmp_path / "t.phn").write_text("0 3200 aa\n3200 6400 iy\n")
    assert read("T AA1 UW0").tokens["label"].tolist() == ["aa", "uw", "aa", "iy"]
    for pattern in ("AA", "aa"):
        assert read("T AA1 UW0", labels=pattern).tokens["label"].tolist() == ["aa", "aa"]


def test_backslash_symbols_are_praats():
    call = pytest.importorskip("parselmouth").praat.call
    signs = (string.ascii_letters + string.digits + string.punctuation).replace("\\", "")
    trigraphs = [f"\\{first}{second}" for first in signs for second in signs]
    grid = call("Create TextGrid", 0, 1, "a", "")
    call(grid, "Set interval text", 1, 1, "\t".join(trigraphs))
    call(grid, "Convert to Unicode")
    known = 0
    for trigraph, symbol in zip(
        trigraphs, call(grid, "Get label of interval", 1, 1).split("\t"), strict=True
    ):
        if symbol != trigraph:
            known += 1
            assert to_unicode(trigraph) in (to_unicode(symbol), trigraph)
            if IPA.kind(f"a{symbol}") == Kind.VOWEL and not symbol.isascii():
                assert IPA.kind(f"a{trigraph}") == Kind.VOWEL, symbol
    assert known > 300


def test_plain_consonants():
    assert all(map(is_consonant, ["s", "SH", "ʃ", "tS", "sil", "pau", "<p:>", "h#"]))
    assert not any(map(is_consonant, ["y", "V", "@", "AA1", "ɑ", "6", "4", "KIT", "heed", "had", "GOAL"]))
