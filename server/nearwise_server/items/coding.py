"""Turns batches into rows: checks the weights, codes the features and puts them in order."""

from dataclasses import dataclass

import numpy as np

from nearwise_server.core.arrays import Array, Bytes, Codes, Ints, row_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import KeyIndex, Keys, concatenate_keys
from nearwise_server.items.batch import Batch, Form
from nearwise_server.items.rows import NO_FEATURES, Describe, Rows
from nearwise_server.jit.decorators import helper, kernel

_TOKENS, _WEIGHTS = int(Form.TOKENS), int(Form.WEIGHTS)
_NO_REPEAT = -1


@dataclass(frozen=True, slots=True)
class FeatureSpace:
    """The features of one call: a vocabulary, and after it those that it does not know."""

    vocabulary: KeyIndex
    unknown: Keys

    def __len__(self) -> int:
        return len(self.vocabulary) + len(self.unknown)

    def keys_at(self, codes: Array) -> Keys:
        known = codes < len(self.vocabulary)
        keys = np.empty(
            len(codes), (self.unknown if len(self.unknown) else self.vocabulary.keys).dtype
        )
        keys[known] = self.vocabulary.keys[codes[known]]
        keys[~known] = self.unknown[codes[~known] - len(self.vocabulary)]
        return keys

    def find(self, keys: Keys) -> Codes:
        """Returns each key's code, or a negative number."""
        codes = self.vocabulary.find(keys)
        later = KeyIndex("feature").extended(self.unknown).find(keys)
        return np.where(later < 0, codes, later + len(self.vocabulary)).astype(np.int32)


def check_finite(batch: Batch, describe: Describe) -> None:
    finite = np.isfinite(batch.weights)
    if not finite.all():
        entry = int(finite.argmin())
        raise InvalidInput(
            f"{describe(row_of(batch.offsets, entry))}: the weight of feature "
            f"{quote(batch.feature_at(entry))} is {batch.weights[entry]}; weights must be finite"
        )


def dense_rows(batch: Batch, width: int, describe: Describe) -> Rows:
    """Returns the rows of a batch that must hold vectors, of length `width` unless that is 0."""
    if not len(batch):
        return Rows(batch.offsets, NO_FEATURES, batch.weights)
    if not batch.is_matrix:
        odd = int((batch.forms != Form.VECTOR).argmax())
        raise InvalidInput(f"{describe(odd)} is not a dense vector, and the collection is dense")
    if batch.width != (width or batch.width):
        raise InvalidInput(f"{describe(0)} has length {batch.width}, but must have length {width}")
    check_finite(batch, describe)
    return Rows(batch.offsets, NO_FEATURES, batch.weights)


def sparse_rows(
    batches: list[tuple[Batch, Describe]], vocabulary: KeyIndex, *, keep_zeros: bool
) -> tuple[list[Rows], FeatureSpace]:
    """Codes batches together. The vocabulary is not changed."""
    coded = [batch.coded_features() for batch, _ in batches]
    codes, unknown = vocabulary.assign(concatenate_keys([keys for keys, _ in coded], "feature"))
    all_rows, start = [], 0
    for (batch, describe), (keys, positions) in zip(batches, coded, strict=True):
        if batch.records and len(batch):
            raise InvalidInput(
                f"{describe(0)} is a record, which only gower compares; a dict of weights needs "
                "numbers, and a dict of texts needs a collection with `fields`"
            )
        check_finite(batch, describe)
        own = codes[start : start + len(keys)]
        start += len(keys)
        features = own if positions is None else own.take(positions)
        rows, repeat = _ordered(
            Rows(batch.offsets, features, batch.weights), batch.forms, keep_zeros
        )
        if repeat != _NO_REPEAT:
            raise InvalidInput(
                f"{describe(row_of(batch.offsets, repeat))}: "
                f"feature {quote(batch.feature_at(repeat))} is listed twice"
            )
        all_rows.append(rows)
    return all_rows, FeatureSpace(vocabulary, unknown)


def recoded(rows: Rows, new_codes: Codes) -> Rows:
    """Returns sparse rows in another numbering of their features."""
    unordered = Rows(rows.offsets, new_codes.take(rows.features), rows.weights)
    return _ordered(unordered, np.full(rows.height, Form.WEIGHTS, np.uint8), True)[0]


def _ordered(given: Rows, forms: Bytes, keep_zeros: bool) -> tuple[Rows, int]:
    count = len(given.weights)
    rows = Rows(np.zeros(len(given.offsets), np.int64), np.empty(count, np.int32), np.empty(count))
    repeat = _order_rows(given, forms, keep_zeros, np.empty(2 * given.longest, np.int64), rows)
    kept = rows.offsets[-1]
    if kept < count:
        rows = Rows(rows.offsets, rows.features[:kept].copy(), rows.weights[:kept].copy())
    return rows, repeat


@helper
def _merge_sort(buffer: Ints, count: int) -> int:
    """Sorts the first `count` values, using as many again, and returns where the result starts."""
    source, target, run = 0, count, 1
    while run < count:
        for start in range(0, count, 2 * run):
            i, j = source + start, source + min(start + run, count)
            middle, stop, out = j, source + min(start + 2 * run, count), target + start
            while i < middle and j < stop:
                left, right = buffer[np.uint64(i)], buffer[np.uint64(j)]
                buffer[np.uint64(out)] = min(left, right)
                i, j, out = i + (left < right), j + (left >= right), out + 1
            rest = i if i < middle else j
            for step in range(middle - i + stop - j):
                buffer[out + step] = buffer[rest + step]
        source, target, run = target, source, 2 * run
    return source


@helper
def _sort_entries(features: Codes, buffer: Ints) -> int:
    """Sorts feature << 32 | position for one row's entries, and returns where they start."""
    count, ordered = len(features), True
    for i in range(count):
        buffer[i] = np.int64(features[i]) << 32 | i
        ordered &= i == 0 or buffer[i - 1] < buffer[i]
    return 0 if ordered else _merge_sort(buffer, count)


@kernel
def _order_rows(given: Rows, forms: Bytes, keep_zeros: bool, buffer: Ints, rows: Rows) -> int:
    """Sorts each row and merges its repeats. Returns the entry of a repeat that is an error."""
    out = 0
    weights = rows.weights
    for row in range(len(forms)):
        first, previous = given.offsets[row], -1
        features = given.features[first : given.offsets[row + 1]]
        start = _sort_entries(features, buffer)
        for packed in buffer[start : start + len(features)]:
            feature, entry = packed >> 32, first + (packed & 0xFFFFFFFF)
            if feature != previous:
                rows.features[out], weights[out] = feature, given.weights[entry]
                out += keep_zeros or weights[out] != 0
            elif forms[row] == _WEIGHTS:
                return int(entry)
            elif forms[row] == _TOKENS:
                weights[out - 1] += given.weights[entry]
            previous = feature
        rows.offsets[row + 1] = out
    return _NO_REPEAT
