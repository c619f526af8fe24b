"""A table's profile: what a check for drift needs to know of each column."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import DRIFT_COLUMNS, DRIFT_ROWS, check_limit
from nearwise_server.core.parallel import in_parallel
from nearwise_server.drift.counts import LabelCounts, NumberCounts
from nearwise_server.items import columns

NUMERIC_KINDS = ("number", "timestamp", "date")
LABEL_KINDS = ("text", "flag", "list")
# The kind of a column whose values are all missing.
EMPTY = "empty"

_KINDS: dict[pl.DataType, str] = {
    columns.TEXT: "text",
    columns.FLAG: "flag",
    columns.TIMESTAMP: "timestamp",
    columns.DATE: "date",
}
_MICROSECONDS_A_DAY = 86_400e6
# Text in which this share of the values is distinct is free text, whose lengths are compared too.
_FREE_TEXT_SHARE = 0.8


@dataclass(frozen=True)
class ColumnProfile:
    kind: str
    rows: int
    missing: int
    values: NumberCounts | LabelCounts | None  # Times are in microseconds.
    lengths: NumberCounts | None = None  # Of texts or lists.
    compares_lengths: bool = False

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.values, self.lengths) if part)

    def compacted(self) -> ColumnProfile:
        lengths = self.lengths.compacted() if self.lengths and self.compares_lengths else None
        return replace(self, values=self.values and self.values.compacted(), lengths=lengths)


Profile = dict[str, ColumnProfile]


@dataclass
class _Observed:
    """The parts of one column, without their missing values."""

    kind: str = EMPTY
    rows: int = 0
    rows_in_tables: int = 0
    parts: list[tuple[pl.Series, Ints | None]] = field(default_factory=list)


class Profiler:
    """Gathers a table that comes in parts. `noun` names it in refusals."""

    def __init__(self, noun: str) -> None:
        self.noun = noun
        self._columns: dict[str, _Observed] = defaultdict(_Observed)
        self._table_rows = 0

    def add_rows(self, frame: pl.DataFrame) -> None:
        """A column that only other frames have is missing in these rows."""
        self._table_rows += frame.height
        for column in frame:
            self.add_values(column, None)
            self._columns[column.name].rows_in_tables += frame.height

    def add_values(self, values: pl.Series, counts: Ints | None) -> None:
        """Adds to one column. Each value occurs once, or as often as `counts` says."""
        observed, name = self._columns[values.name], f"column {quote(values.name)} of {self.noun}"
        check_limit(f"the number of columns of {self.noun}", len(self._columns), DRIFT_COLUMNS)
        if counts is not None:
            _check_counts(values, counts, name)
        observed.rows += len(values) if counts is None else int(counts.sum())
        check_limit(f"the number of rows of {name}", observed.rows, DRIFT_ROWS)
        if values.null_count() == len(values):
            return
        kind = "list" if columns.is_list(values.dtype) else _KINDS.get(values.dtype, "number")
        if observed.kind not in (EMPTY, kind):
            raise InvalidInput(f"{name} is of kind {observed.kind} in one part, {kind} in another")
        observed.kind = kind
        present = None if counts is None else counts[columns.present(values)]
        observed.parts.append((values.drop_nulls(), present))

    def finish(self) -> Profile:
        """Lets go of each column's parts once they are counted."""
        if not any(observed.rows for observed in self._columns.values()):
            raise InvalidInput(f"{self.noun} has no rows, or no columns")
        names = list(self._columns)
        return dict(zip(names, in_parallel(self._profile, names), strict=True))

    def _profile(self, name: str) -> ColumnProfile:
        observed = self._columns.pop(name)
        kind, parts, rows = observed.kind, observed.parts, observed.rows
        rows += self._table_rows - observed.rows_in_tables if observed.rows_in_tables else 0
        if kind == EMPTY:
            return ColumnProfile(kind, rows, rows, None)
        if kind == "list":
            return _of_lists([lists for lists, _ in parts], rows)
        counts = _joined_counts(parts)
        if kind in NUMERIC_KINDS:
            raw = np.concatenate([columns.raw_values(each) for each, _ in parts], dtype=np.float64)
            numbers = NumberCounts.of(raw * _MICROSECONDS_A_DAY if kind == "date" else raw, counts)
            return ColumnProfile(kind, rows, rows - numbers.total, numbers)
        labels = LabelCounts.of(pl.concat([each.cast(pl.String) for each, _ in parts]), counts)
        sizes = labels.labels.str.len_chars().to_numpy().astype(np.float64)
        is_free = kind == "text" and len(sizes) >= _FREE_TEXT_SHARE * labels.total
        lengths = NumberCounts.of(sizes, labels.counts)
        return ColumnProfile(kind, rows, rows - labels.total, labels, lengths, is_free)


def _check_counts(values: pl.Series, counts: Ints, name: str) -> None:
    if columns.is_list(values.dtype):
        raise InvalidInput(f"{name} holds lists, which take no counts")
    if len(counts) != len(values):
        raise InvalidInput(f"{name} has {len(values)} values, but {len(counts)} counts")
    if counts.min() < 1:
        raise InvalidInput(f"{name} has a count of {counts.min()}; each must be at least 1")
    check_limit(f"a count of {name}", int(counts.max()), DRIFT_ROWS)


def _joined_counts(parts: list[tuple[pl.Series, Ints | None]]) -> Ints | None:
    if all(counts is None for _, counts in parts):
        return None
    ones = np.ones(max(len(values) for values, _ in parts), np.int64)
    return np.concatenate([ones[: len(each)] if n is None else n for each, n in parts])


def _of_lists(parts: list[pl.Series], rows: int) -> ColumnProfile:
    """Counts one member of each list, as a list's members are not independent observations."""
    random, picked, sizes = np.random.default_rng(0), [], []
    for lists in parts:
        members, offsets = columns.flattened(lists)
        sizes.append(np.diff(offsets))
        filled = sizes[-1] > 0
        places = offsets[:-1][filled] + random.integers(sizes[-1][filled])
        picked.append(members.gather(places).cast(pl.String))
    lengths = NumberCounts.of(np.concatenate(sizes, dtype=np.float64))
    labels = LabelCounts.of(pl.concat(picked))
    return ColumnProfile("list", rows, rows - lengths.total, labels, lengths, True)
