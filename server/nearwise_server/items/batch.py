"""Items as they arrive, whatever their form on the wire."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Bytes, Codes, Floats, Ints, offsets_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import NO_KEYS, Keys, concatenate_keys
from nearwise_server.items import columns, metadata
from nearwise_server.items.attributes import Attributes

Names = tuple[str, ...]
# What an item was made from: a text, one text or None for each field, or None if it was no text.
Text = str | tuple[str | None, ...] | None


class Form(IntEnum):
    """How an item's entries are read."""

    SET = 0  # A repeated feature counts once.
    TOKENS = 1  # Repeated features add up.
    WEIGHTS = 2  # A repeated feature is an error.
    VECTOR = 3  # A dense vector: the features are 0, 1, 2 and so on.
    RECORD = 4  # It has no entries, but a row of the batch's records.


class Records(NamedTuple):
    frame: pl.DataFrame
    suggested: Attributes = ()  # For columns whose kind is still open.


@dataclass(frozen=True, slots=True)
class Batch:
    """Items with their entries back to back, in the caller's order and with the caller's keys."""

    offsets: Ints
    features: Keys  # One an entry, unless `codes` points into it. Empty for a matrix.
    codes: Codes | None
    weights: Floats
    forms: Bytes  # One `Form` an item.
    width: int | None = None  # The length of every item, if they are all vectors.
    first_position: int = 0  # Where the batch starts in the caller's input, for messages.
    records: Records | None = None
    names: Names = ()  # Of a matrix's columns, if the caller gave them.
    texts: Sequence[Text] = ()  # One an item, unless none was given as text.

    def __len__(self) -> int:
        return len(self.forms)

    @staticmethod
    def of_matrix(matrix: Floats, first_position: int = 0) -> Batch:
        count, width = matrix.shape
        offsets = np.arange(count + 1, dtype=np.int64) * width
        forms = np.full(count, Form.VECTOR, np.uint8)
        return Batch(offsets, NO_KEYS, None, matrix.ravel(), forms, width, first_position)

    @staticmethod
    def of_records(records: Records, first_position: int = 0) -> Batch:
        count = records.frame.height
        offsets, forms = np.zeros(count + 1, np.int64), np.full(count, Form.RECORD, np.uint8)
        return Batch(offsets, NO_KEYS, None, np.empty(0), forms, None, first_position, records)

    @property
    def is_matrix(self) -> bool:
        """Whether the items are dense vectors of one length, held without features."""
        return len(self) > 0 and self.width is not None and self.forms[0] == Form.VECTOR

    def coded_features(self) -> tuple[Keys, Codes | None]:
        """Returns `features` and `codes`, spelled out for a matrix."""
        if not self.is_matrix:
            return self.features, self.codes
        positions = np.arange(self.width or 0, dtype=np.int64)
        return positions, np.tile(positions.astype(np.int32), len(self))

    def arranged_as(self, names: Names) -> Batch:
        """Returns a matrix with its columns in the order of some names, if it has those names."""
        if not self.names or not names or self.names == names:
            return self
        if set(self.names) != set(names):
            check_in_place(self.names, names)
            return self
        places = {name: place for place, name in enumerate(self.names)}
        matrix = self.weights.reshape(-1, len(names))[:, [places[name] for name in names]]
        return replace(self, weights=matrix.ravel(), names=names)

    def feature_at(self, entry: int) -> object:
        if self.is_matrix:
            return entry % (self.width or 1)
        return self.features[entry if self.codes is None else self.codes[entry]]


def check_in_place(given: Names, names: Names) -> None:
    """Refuses columns that would be matched by position with others, against their names."""
    places = {name: place for place, name in enumerate(names)}
    for place, name in enumerate(given):
        if places.get(name, place) != place:
            raise InvalidInput(
                f"column {quote(name)} is number {place + 1} here, but number {places[name] + 1} "
                "in the items that it is matched with; give the same columns in the same order"
            )


def first_names(batches: Iterable[Batch]) -> Names:
    return next((batch.names for batch in batches if batch.names), ())


def concatenate_batches(batches: list[Batch]) -> Batch:
    """Joins batches, refusing vectors of unequal length and features of two types."""
    first = batches[0]
    batches = [batch for batch in batches if len(batch)] or [first]
    if len(batches) == 1:
        return batches[0]
    if any(batch.records for batch in batches):
        return Batch.of_records(_stacked(batches), first.first_position)
    names = first_names(batches)
    batches = [batch.arranged_as(names) for batch in batches]
    starts = offsets_of(np.array([len(batch) for batch in batches])) + first.first_position
    vectors = [pair for pair in zip(batches, starts, strict=False) if pair[0].is_matrix]
    for batch, start in vectors:
        if batch.width != vectors[0][0].width:
            raise InvalidInput(
                f"item {start} is a vector of length {batch.width}, "
                f"but item {vectors[0][1]} has length {vectors[0][0].width}"
            )
    weights = np.concatenate([batch.weights for batch in batches])
    if len(vectors) == len(batches):
        shape = (starts[-1] - starts[0], batches[0].width or 0)
        return replace(Batch.of_matrix(weights.reshape(shape), first.first_position), names=names)
    coded = [batch.coded_features() for batch in batches]
    codes = None
    if any(part is not None for _, part in coded):
        shifts = offsets_of(np.array([len(keys) for keys, _ in coded])).tolist()
        codes = np.concatenate(
            [
                (np.arange(len(keys), dtype=np.int32) if part is None else part) + shift
                for (keys, part), shift in zip(coded, shifts, strict=False)
            ]
        )
    widths = {batch.width for batch in batches}
    return Batch(
        offsets_of(np.concatenate([np.diff(batch.offsets) for batch in batches])),
        concatenate_keys([keys for keys, _ in coded], "feature"),
        codes,
        weights,
        np.concatenate([batch.forms for batch in batches]),
        widths.pop() if len(widths) == 1 and not vectors else None,
        first.first_position,
        texts=_joined_texts(batches),
    )


def _joined_texts(batches: list[Batch]) -> list[Text]:
    if not any(batch.texts for batch in batches):
        return []
    return [text for batch in batches for text in batch.texts or [None] * len(batch)]


def _stacked(batches: list[Batch]) -> Records:
    parts = [batch.records for batch in batches if batch.records]
    if len(parts) < len(batches):
        raise InvalidInput("records cannot be listed together with other items")
    # Stacking would quietly convert between types that conflict.
    held: dict[str, pl.DataType] = {}
    for column in (each for part in parts for each in part.frame if each.dtype != columns.NOTHING):
        types = {held.setdefault(column.name, column.dtype), column.dtype}
        if len(types) > 1 and not types <= {columns.FLAG, columns.INTEGER, columns.NUMBER}:
            nouns = " and as ".join(sorted(map(columns.noun, types)))
            raise InvalidInput(f"column {quote(column.name)} is given as {nouns}")
    return Records(metadata.stack([part.frame for part in parts]), parts[0].suggested)
