"""Gives one spelling to words that a reader takes for the same.

Stored tokens were made by these rules, so a change needs a new value of `Analyzer.rules`. The
tables are Unicode's, and a test pins the tokens of some 50,000 characters.
"""

import unicodedata
from functools import cache

import regex

from nearwise_server.core.arrays import Bytes
from nearwise_server.items.characters import LETTER, SEPARATOR, all_classes, check_marks

# Joiners, soft hyphens, variation selectors and skin tones change only a word's look. A zero-width
# space stays, to separate words.
_IGNORED = regex.compile(
    r"[[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}]--\u200b]", regex.V1
)
# NFKC would turn these into letters and digits of the word that they touch, as in Zento™ or 1½.
_SUPERSCRIPT_SYMBOL = regex.compile(r"[\p{dt=Super}&&\p{So}&&\p{scx=Common}]", regex.V1)
_FRACTION = regex.compile(r"\p{dt=Fraction}")
# The range holds the places that are reserved for future emoji.
_EMOJI = regex.compile(r"\p{RI}{2}|[[\p{Emoji}--[\x00-\xff]]\U0001F300-\U0001FAFF]", regex.V1)
_MAY_NEED_WORK = regex.compile(r"[\xad\xbc-\xbe\u034f\u061c\u115f-\U000e0fff]")
# Modifier letters that are written for apostrophes and primes, and so must part words as those do.
_QUOTE_LIKE = [*range(0x2B9, 0x2C0), 0x2C8, 0x2CA, 0x2CB, 0x2EE, 0x559, 0xA78C]

# Accents, and the vowel points of abjads. In Indic scripts, Thai and kana, marks are letters,
# except for the nukta.
_OPTIONAL_MARK = regex.compile(
    r"[\p{M}&&[\p{sc=Inherited}\p{Cyrillic}\p{Hebrew}\p{Arabic}\p{Syriac}\p{InSC=Nukta}]"
    r"--[\u3099\u309a]]",
    regex.V1,
)
# Letters such as ø, ł and æ have no decomposition, but their names give their plain forms.
_PLAIN_LATIN = regex.compile(
    r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})( WITH .*)?"
)
_ACCENT_LIKE = {"ð": "d", "þ": "th", "ґ": "г", "й": "й", "ٱ": "ا", "ة": "ه", "ى": "ي"}  # noqa: RUF001
# The Persian forms of yeh and kaf, and the stroke that only stretches an Arabic word.
_VARIANTS = {"ی": "ي", "ک": "ك", "ـ": ""}
_KATAKANA, _TO_HIRAGANA = range(0x30A1, 0x30F7), -0x60


def caseless(text: str, position: int) -> str:
    """Returns text under Unicode's compatibility caseless matching, with each emoji a word."""
    if text.isascii():
        return text.lower()
    if has_symbols := _MAY_NEED_WORK.search(text):
        text = _FRACTION.sub(r" \g<0> ", _SUPERSCRIPT_SYMBOL.sub(" ", _IGNORED.sub("", text)))
    check_marks(text, position)
    # Case folding leaves İ as an i with a second dot.
    text = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    text = unicodedata.normalize("NFKC", text)
    return _EMOJI.sub(r" \g<0> ", text.replace("♯", "#")) if has_symbols else text


@cache
def word_classes() -> Bytes:
    """Returns the class of every code point of `caseless` text."""
    classes = all_classes().copy()
    for emoji in _EMOJI.findall(" ".join(map(chr, range(0x2000, 0x1FB00)))):
        classes[ord(emoji)] = LETTER
    classes[_QUOTE_LIKE] = SEPARATOR
    return classes


class _Translation(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __init__(self, accents: bool) -> None:
        self._accents = accents

    def __missing__(self, point: int) -> str:
        character = chr(point)
        folded = _without_accent(character) if self._accents else character
        folded = "".join(map(_usual_form, folded))
        if unicodedata.name(character, ""):  # Keeps the table to the size of Unicode's repertoire.
            self[point] = folded
        return folded


def _without_accent(character: str) -> str:
    if character in _ACCENT_LIKE:
        return _ACCENT_LIKE[character]
    bare = _OPTIONAL_MARK.sub("", unicodedata.normalize("NFD", character))
    if len(bare) == 1 and (latin := _PLAIN_LATIN.fullmatch(unicodedata.name(bare, ""))):
        return latin[1].lower()
    return unicodedata.normalize("NFC", bare)


def _usual_form(character: str) -> str:
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    if ord(character) in _KATAKANA:
        return chr(ord(character) + _TO_HIRAGANA)
    return _VARIANTS.get(character, character)


_TRANSLATIONS = {accents: _Translation(accents) for accents in (False, True)}


def folded(words: list[str], accents: bool, longest: int | None) -> list[str]:
    """Folds the digits of all scripts, kana, variant letters and, if asked, accents.

    Folding can lengthen a word, which is then cut at `longest`.
    """
    table = _TRANSLATIONS[accents]
    return [word if word.isascii() else word.translate(table)[:longest] for word in words]
