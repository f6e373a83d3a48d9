r"""Praat's backslash spellings of phonetic symbols, such as `\ct` for ɔ and `\:f` for the length mark."""

import re
import unicodedata

# Each entry is the two characters after the backslash, then the symbol.
_LETTERS = """
    i-ɨ u-ʉ mtɯ icɪ ycʏ hsʊ o/ø e-ɘ o-ɵ rhɤ swə efɛ oeœ erɜ kbɞ vtʌ ctɔ aeæ atɐ Oeɶ asɑ abɒ ayɒ srɚ idɿ irʅ
    epε alα aoå uoů a;ą e;ę e<ě o:ő u:ű
    t.ʈ d.ɖ j-ɟ gsɡ gcɢ ?-ʡ ?gʔ mjɱ n.ɳ njɲ ngŋ ncɴ bcʙ rcʀ fhɾ f.ɽ rlɺ ffɸ bfβ tfθ dhð shʃ zhʒ s.ʂ z.ʐ
    c,ç jcʝ gfɣ cfχ riʁ h-ħ 9eʕ hcʜ 9-ʢ h^ɦ hjɧ l-ɬ lzɮ vsʋ rtɹ r.ɻ mlɰ htɥ wtʍ l.ɭ ytʎ lcʟ l~ɫ l/ł tsʦ tSʧ
    b^ɓ d^ɗ j^ʄ g^ɠ G^ʛ O.ʘ |1ǀ |2ǁ |-ǂ beβ teθ gaγ ciχ fiφ thþ ssß d-đ c<č d<ď g<ǧ n<ň r<ř s<š t<ť z<ž z!ż
    ccɕ zcʑ '1ˈ '2ˌ :fː .fˑ hr˞ apʼ _u‿ |f|
    ^hʰ ^Hʱ ^jʲ ^wʷ ^gˠ ^9ˁ ^?ˀ ^lˡ ^nⁿ ^mᵐ ^Nᵑ ^sˢ ^xˣ ^fᶠ ^yʸ ^Yᶣ ^Mᵚ ^Gᶭ
"""
# Diacritics, which combine with the letter before them.
_MARKS = {
    "`^": "\u0300", "'^": "\u0301", "^^": "\u0302", "~^": "\u0303", "-^": "\u0304", "N^": "\u0306",
    ":^": "\u0308", "0^": "\u030a", "v^": "\u030c", "T(": "\u0318", "T)": "\u0319", "cn": "\u031a",
    "cv": "\u031c", "T^": "\u031d", "Tv": "\u031e", "+v": "\u031f", "-v": "\u0320", ":v": "\u0324",
    "0v": "\u0325", "|v": "\u0329", "Nv": "\u032a", "nv": "\u032f", "~v": "\u0330", "~<": "\u0334",
    "3v": "\u0339", "Uv": "\u033a", "Dv": "\u033b", "li": "\u0361",
}  # fmt: skip
# A letter followed by one of these is that letter with an accent: \a" is ä.
_ACCENTS = {"`": "\u0300", "'": "\u0301", "^": "\u0302", "~": "\u0303", '"': "\u0308"}

_SYMBOLS = {
    **{letter + sign: letter + mark for letter in "aeiouycnsz" for sign, mark in _ACCENTS.items()},
    **{entry[:2]: entry[2:] for entry in _LETTERS.split()},
    **_MARKS,
}
_TRIGRAPH = re.compile(r"\\(..)")


def to_unicode(label: str) -> str:
    """The label with Praat's spellings replaced by their symbols, and every accent a character of its own."""
    return unicodedata.normalize("NFD", _TRIGRAPH.sub(lambda match: _SYMBOLS.get(match[1], match[0]), label))
