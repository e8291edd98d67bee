"""Guess a code page from a few words, which is often all that a log has: the names of its agents.

On so little, libraries often misread even French and Spanish. This asks which language and code page make
the words likeliest.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from math import log
from typing import NamedTuple

_STRANGE = log(1e-6)
_SIGN = log(1e-3)
_SIGNS = "\xa0\u2013\u2014\u2018\u2019“”„«»…€£°µ§©®™·№、。・"

# Each language's letters beyond ASCII, the commonest first.
_WESTERN = ("éèàêçôîùâûëïœ", "üäöß", "óíáéñúü", "ãçáéíóêõúâàô", "àèùòéì", "äåöé", "åøæé", "ëéïè")
_CENTRAL = ("łęążóśćńź", "íáěéřýčšžůúňťď", "áíýčéžšúťľôňóäďĺŕ", "éáóöőíüúű", "ăţşîâ", "čšžćđ")
_LATIN = {"cp1252": _WESTERN, "cp1250": _CENTRAL, "cp1254": ("ıüşçğöİ",), "mac-roman": _WESTERN, "cp850": _WESTERN}
_OTHER_ALPHABETS = {
    "cp1251": ("оеаинтсрвлкмдпуяыьгзбчйхжшюцщэфъё", "оаниівтерскдлумпязьбгчхйцжюшєїщфґ"),
    "cp1253": ("αοετνιρσκπμηςυλίόάέδγήωύχθφώβξζψϊ",),
    "cp1255": ("יוהלמאתרבשנםדעקחכפסןגטצזךףץ",),
    "cp1256": ("اليمونرتبةعدسفهكقأحجشطصخىإزثضذغئءظؤآ",),
    "cp874": ("านรอกเง่มย้ลวดัทีสติะปบคหแืพขจใไชุู็โ์ำถผึซศธณษญภฐฟฉฝๆ๊ฮฏฤฎฒ๋ฑฆฬฌ",),
}
# These code pages keep their everyday characters together, so runs of first bytes name them.
_IDEOGRAPHIC = {
    "cp932": (range(0x81, 0x84), range(0x88, 0x99)),
    "gb18030": (range(0xB0, 0xD8),),
    "cp949": (range(0xB0, 0xC9),),
    "cp950": (range(0xA4, 0xC7),),
}
# What a file is before its words are seen. Western Windows is the commonest by far.
_PRIORS = {"cp1252": log(10), "mac-roman": log(0.3), "cp850": log(0.1)}


class _Language(NamedTuple):
    code_page: str
    letters: Mapping[str, float]  # the log of each one's chance


def likeliest(words: Sequence[bytes]) -> str | None:
    """None if no language reads most of the words as words."""
    fit, code_page = max((_fit(words, language), language.code_page) for language in _languages())
    foreign_bytes = sum(byte > 0x7F for word in words for byte in word)
    return code_page if fit > _STRANGE * (1 + foreign_bytes * 2 / 3) else None


def _fit(words: Sequence[bytes], language: _Language) -> float:
    try:
        decoded = [word.decode(language.code_page) for word in words]
    except UnicodeDecodeError:
        return float("-inf")
    return _PRIORS.get(language.code_page, 0) + sum(sum(_chances(word, language)) for word in decoded)


def _chances(word: str, language: _Language) -> Iterator[float]:
    is_latin = language.code_page in _LATIN
    for before, char in zip(" " + word, word, strict=False):
        if char.isascii():
            yield log(0.25 if is_latin else 0.02) if before.isalpha() and char.isalpha() and not before.isascii() else 0
            continue
        yield language.letters.get(char) or language.letters.get(char.lower(), _SIGN if char in _SIGNS else _STRANGE)
        if char.isupper():
            yield log(0.001 if before.islower() else 0.3)
        if before.isalpha() and char.isalpha() and before.isascii() != is_latin:
            yield log(0.05 if is_latin else 0.002)  # accents seldom touch, and alphabets seldom mix


@cache
def _languages() -> list[_Language]:
    alphabets = _LATIN | _OTHER_ALPHABETS
    return [
        *(_Language(page, _by_rank(letters)) for page, languages in alphabets.items() for letters in languages),
        *(_Language(page, _evenly(page, runs)) for page, runs in _IDEOGRAPHIC.items()),
    ]


def _by_rank(letters: str) -> dict[str, float]:
    """Zipf's law, a little flattened."""
    weights = {letter: 1 / (rank + len(letters) / 8) for rank, letter in enumerate(letters, 1)}
    total = sum(weights.values())
    return {letter: log(weight / total) for letter, weight in weights.items()}


def _evenly(code_page: str, runs: Sequence[range]) -> dict[str, float]:
    seconds = range(0x40 if code_page in ("cp932", "cp950") else 0xA1, 0xFF)
    chances: dict[str, float] = {}
    for firsts in runs:
        pairs = (bytes((first, second)).decode(code_page, "replace") for first in firsts for second in seconds)
        chars = [char for char in pairs if len(char) == 1 and char.isalpha()]
        chances |= dict.fromkeys(chars, -log(len(runs) * len(chars)))
    return chances
