"""Which characters make words, and how an analyser's first rules normalise text.

Stored tokens were made by these rules, so a change here would part old items from new queries.
"""

import re
import unicodedata
from functools import cache

import numpy as np

from nearwise_server.core.arrays import Bytes
from nearwise_server.core.errors import LimitExceeded

SEPARATOR, LETTER, MARK, UNSPACED = range(4)

_CODE_POINTS = 0x110000
_MARKS_IN_A_ROW = 256

# Soft hyphens, joiners, direction marks and variation selectors change a word's look alone.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180b-\u180f\u200c-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e0fff]"
)
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x19DF),  # Tai Le, New Tai Lue
    (0x1A20, 0x1AAF),  # Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3005, 0x312F),  # Ideographic marks, hiragana, katakana, bopomofo
    (0x31A0, 0x31FF),  # More bopomofo and katakana
    (0x3400, 0xA4CF),  # Han, Yi
    (0xA980, 0xA9FF),  # Javanese, more Myanmar
    (0xAA60, 0xAADF),  # More Myanmar, Tai Viet
    (0xF900, 0xFAFF),  # Han
    (0x1AFF0, 0x1B16F),  # Historic kana
)
_SYMBOL_BLOCKS = ((0x2190, 0x2BFF), (0x1F000, 0x1FBEF))


def lower_case(text: str, position: int) -> str:
    """Returns text in NFKC and lower case. `position` names the item in a refusal."""
    if text.isascii():
        return text.lower()
    text = _INVISIBLE.sub("", text)
    check_marks(text, position)
    # Some letters compose with a mark in lower case only, hence the second pass.
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).lower())


def check_marks(text: str, position: int) -> None:
    """Refuses a very long run of marks, which Python would sort in quadratic time."""
    for stop in range(_MARKS_IN_A_ROW, len(text) + 1, _MARKS_IN_A_ROW):
        run = text[stop - _MARKS_IN_A_ROW : stop]
        if all(unicodedata.combining(unicodedata.normalize("NFKD", c)[0]) for c in run):
            raise LimitExceeded(
                f"item {position} has {_MARKS_IN_A_ROW} or more combining marks in a row"
            )


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    # Unassigned code points count as letters, which is what most become in a later Unicode.
    if category[0] in "LN" or category == "Cn" or character == "_":
        return LETTER
    return MARK if category[0] == "M" else SEPARATOR


def _classes_below(stop: int) -> Bytes:
    return np.fromiter(map(_class_of, map(chr, range(stop))), np.uint8, stop)


ASCII_CLASSES = _classes_below(0x80)


@cache
def all_classes() -> Bytes:
    """Returns the class of every code point. It takes a moment, which ASCII text is spared."""
    classes = np.full(_CODE_POINTS, SEPARATOR, np.uint8)
    classes[:0x20000] = _classes_below(0x20000)
    classes[0x20000:0x40000] = UNSPACED  # The two planes of Han.
    for first, last in _UNSPACED_SCRIPTS:
        script = classes[first : last + 1]
        script[script == LETTER] = UNSPACED
    for first, last in _SYMBOL_BLOCKS:
        classes[first : last + 1] = SEPARATOR
    return classes
