"""Tokens as spans of one UTF-8 buffer, so that only distinct tokens become Python strings."""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Bytes, Codes, Ints, offsets_of
from nearwise_server.core.hashing import empty_table
from nearwise_server.core.limits import DISTINCT_TOKENS, TEXT_BYTES, TOKENS, check_limit
from nearwise_server.core.memory import STRING_BYTES, budget
from nearwise_server.items.characters import LETTER, MARK, SEPARATOR, UNSPACED
from nearwise_server.jit.decorators import inline, kernel

# How a run of a script without spaces is split.
WHOLE_RUNS, CHARACTERS, CHARACTERS_AND_PAIRS = range(3)

_END_OF_TEXT = 0xFF  # No UTF-8 has this byte.
_SPACE, _NEWLINE, _PLUS, _SHARP, _A, _Z = b" \n+#az"
_FIRST_CAPACITY = 1 << 14
_BLOCK = 8  # Spans are read in blocks of so many bytes, so every buffer has that many to spare.


class Spans(NamedTuple):
    """Token i is utf8[starts[i]:ends[i]]; text t has tokens offsets[t] up to offsets[t + 1]."""

    utf8: Bytes
    starts: Codes
    ends: Codes
    offsets: Ints


@inline
def _character_at(utf8: Bytes, classes: Bytes, at: int) -> tuple[int, int]:
    """Returns the class and the byte length of a character."""
    lead = int(utf8[np.uint64(at)])
    if lead < 0x80:
        return classes[lead], 1
    if lead == _END_OF_TEXT:
        return SEPARATOR, 1
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x7F >> length)
    for i in range(1, length):
        point = point << 6 | utf8[at + i] & 0x3F
    return classes[point], length


@kernel
def _find_words(classes: Bytes, mode: int, longest: int, keep_signs: bool, words: Spans) -> int:
    utf8, starts, ends, offsets = words
    count = text = at = 0
    pair_start = pair_middle = -1
    also_joins = UNSPACED if mode == WHOLE_RUNS else LETTER
    while at < len(utf8):
        start = at
        first, length = _character_at(utf8, classes, at)
        at += length
        if first == SEPARATOR or first == MARK:  # noqa: SIM109
            if utf8[start] == _END_OF_TEXT:
                text += 1
                offsets[text] = count
            continue
        alone = first == UNSPACED and mode != WHOLE_RUNS
        for _ in range(1, longest):
            kind, length = _character_at(utf8, classes, at)
            if not ((kind == LETTER or kind == also_joins) and not alone) and kind != MARK:  # noqa: SIM109
                break
            at += length
        if keep_signs and at - start == 1 and _A <= utf8[start] <= _Z:
            at += 2 if utf8[at] == _PLUS and utf8[at + 1] == _PLUS else int(utf8[at] == _SHARP)
        if alone and mode == CHARACTERS_AND_PAIRS:
            if pair_middle == start:
                starts[count], ends[count] = pair_start, at
                count += 1
            pair_start, pair_middle = start, at
        starts[count], ends[count] = start, at
        count += 1
    return count


def find_words(
    texts: list[str], classes: Bytes, mode: int, longest: int, *, keep_signs: bool
) -> Spans:
    """Splits normalised texts into words, cutting those of over `longest` characters.

    With `keep_signs`, a word of one letter takes in a ++ or # that follows, as in C++ and C#.
    """
    buffer = bytearray([_END_OF_TEXT]).join([*map(str.encode, texts), bytes(_BLOCK)])
    check_limit("the size in bytes of the normalised text", len(buffer), TEXT_BYTES)
    utf8, offsets = np.frombuffer(buffer, np.uint8), np.zeros(len(texts) + 1, np.int64)
    starts, ends = np.empty(len(utf8), np.int32), np.empty(len(utf8), np.int32)
    count = _find_words(classes, mode, longest, keep_signs, Spans(utf8, starts, ends, offsets))
    return Spans(utf8, starts[:count], ends[:count], offsets)


def spelt_out(tokens: list[str], codes: Codes, offsets: Ints) -> Spans:
    """Undoes `intern`."""
    parts = list(map(str.encode, tokens))
    bounds = offsets_of(np.fromiter(map(len, parts), np.int64, len(parts))).astype(np.int32)
    utf8 = np.frombuffer(bytearray().join([*parts, bytes(_BLOCK)]), np.uint8)
    return Spans(utf8, bounds[codes], bounds[codes + 1], offsets)


@kernel
def _join(utf8: Bytes, starts: Codes, ends: Codes, separator: int, joined: Bytes) -> None:
    """Copies the spans, with a separator before, between and after them."""
    joined[0] = separator
    size = 1
    for i in range(len(starts)):
        for at in range(starts[i], ends[i]):
            joined[size] = utf8[at]
            size += 1
        joined[size] = separator
        size += 1


def single_spaced(words: Spans) -> Spans:
    """Returns the same words in a buffer with one space round each, and nothing else."""
    bounds = offsets_of(words.ends - words.starts + 1).astype(np.int32)
    utf8 = np.zeros(bounds[-1] + 1 + _BLOCK, np.uint8)
    _join(words.utf8, words.starts, words.ends, _SPACE, utf8)
    return Spans(utf8, bounds[:-1] + 1, bounds[1:], words.offsets)


@kernel
def _write_ngrams(
    units: Spans, firsts: Ints, stops: Ints, min_n: int, max_n: int, grams: Spans
) -> int:
    count = 0
    for text in range(len(firsts)):
        first, stop = firsts[text], stops[text]
        if 0 < stop - first < min_n:
            grams.starts[count], grams.ends[count] = units.starts[first], units.ends[stop - 1]
            count += 1
        for n in range(min_n, max_n + 1):
            for i in range(first, stop - n + 1):
                grams.starts[count], grams.ends[count] = units.starts[i], units.ends[i + n - 1]
                count += 1
        grams.offsets[text + 1] = count
    return count


def _ngrams(units: Spans, firsts: Ints, stops: Ints, min_n: int, max_n: int) -> Spans:
    """Returns the n-grams of each text's units. A text too short for any is one token."""
    most = (len(units.starts) + len(firsts)) * (max_n - min_n + 1)
    check_limit("the number of n-grams in one message", most, TOKENS)
    starts, ends = np.empty(most, np.int32), np.empty(most, np.int32)
    grams = Spans(units.utf8, starts, ends, np.zeros(len(firsts) + 1, np.int64))
    count = _write_ngrams(units, firsts, stops, min_n, max_n, grams)
    return grams._replace(starts=starts[:count], ends=ends[:count])


def word_ngrams(words: Spans, min_n: int, max_n: int) -> Spans:
    return _ngrams(single_spaced(words), words.offsets[:-1], words.offsets[1:], min_n, max_n)


def character_ngrams(words: Spans, min_n: int, max_n: int) -> Spans:
    """Returns the n-grams of each text's words, with a space before, between and after them."""
    utf8, starts, _, offsets = single_spaced(words)
    size = len(utf8) - _BLOCK
    bounds = np.flatnonzero(utf8[: size + 1] & 0xC0 != 0x80).astype(np.int32)
    # Neighbouring texts share the space between them.
    spaces = bounds.searchsorted(np.append(starts, np.int32(size))[offsets] - 1)
    stops = spaces[1:] + (spaces[1:] > spaces[:-1])
    return _ngrams(Spans(utf8, bounds[:-1], bounds[1:], offsets), spaces[:-1], stops, min_n, max_n)


@inline
def _block(utf8: Bytes, at: int, end: int) -> np.uint64:
    """Returns up to eight bytes as one number. The loop compiles to a single load."""
    block = np.uint64(0)
    for i in range(_BLOCK):
        block |= np.uint64(utf8[np.uint64(at) + np.uint64(i)]) << np.uint64(8 * i)
    return block << np.uint64(8 * max(at + _BLOCK - end, 0))


@inline
def _hash(utf8: Bytes, start: int, end: int, salt: int) -> int:
    mixed = np.uint64(salt)
    while start < end:
        mixed = (mixed ^ _block(utf8, start, end)) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        mixed ^= mixed >> np.uint64(32)
        start += _BLOCK
    return int(np.int32(mixed))


@inline
def _same(utf8: Bytes, start: int, end: int, other: int, other_end: int) -> bool:
    if end - start != other_end - other:
        return False
    while start < end and _block(utf8, start, end) == _block(utf8, other, other_end):
        start += _BLOCK
        other += _BLOCK
    return start >= end


@kernel
def _intern(
    utf8: Bytes, starts: Codes, ends: Codes, table: Codes, known: Codes, codes: Codes
) -> tuple[int, int]:
    """Numbers the distinct spans, and writes their starts and ends in the two rows of `known`.

    Returns their count and their bytes in all. The count is -1 if `known` is too short.
    """
    count = size = 0
    mask = len(table) - 2
    for i in range(len(starts)):
        start, end = starts[i], ends[i]
        slot = (_hash(utf8, start, end, table[0]) & mask) + 1
        while table[slot]:
            code = table[slot] - 1
            if _same(utf8, start, end, known[0, code], known[1, code]):
                break
            slot = (slot & mask) + 1
        if not table[slot]:
            if count == known.shape[1]:
                return -1, 0
            known[0, count], known[1, count] = start, end
            count += 1
            size += end - start
            table[slot] = count
        codes[i] = table[slot] - 1
    return count, size


def intern(spans: Spans) -> tuple[list[str], Codes]:
    """Returns the distinct tokens, and each token's position among them."""
    utf8, starts, ends, _ = spans
    codes = np.empty(len(starts), np.int32)
    # Most text has few distinct tokens, and a table that fits the cache is much faster.
    capacity = min(len(starts), max(_FIRST_CAPACITY, len(starts) // 16))
    while True:
        known = np.empty((2, capacity), np.int32)
        count, size = _intern(utf8, starts, ends, empty_table(capacity), known, codes)
        if count >= 0:
            break
        check_limit("the number of distinct tokens in one message", capacity + 1, DISTINCT_TOKENS)
        capacity = min(4 * capacity, DISTINCT_TOKENS)
    check_limit("the size in bytes of the distinct tokens", size, TEXT_BYTES)
    budget.require(count * STRING_BYTES + 3 * size)
    lines = np.empty(size + count + 1, np.uint8)
    _join(utf8, known[0, :count], known[1, :count], _NEWLINE, lines)
    return str(lines.data, "utf-8").split("\n")[1:-1], codes
