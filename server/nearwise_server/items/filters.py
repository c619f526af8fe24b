"""Tests on items' metadata. Equal filters are equal values, so their results can be cached.

Logic has two values: a missing value fails a test, and so passes its negation.
"""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Bools
from nearwise_server.items import columns
from nearwise_server.items.columns import NUMBER, TEXT

_ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_FAMILIES: dict[pl.DataType, pl.DataType] = {
    columns.INTEGER: NUMBER,
    columns.WIDE_INTEGER: NUMBER,
    columns.INTEGER_LIST: NUMBER,
    columns.TEXT_LIST: TEXT,
}


def family(dtype: pl.DataType) -> pl.DataType:
    """Returns one type for all that compare with each other. A list compares as its members."""
    return _FAMILIES.get(dtype, dtype)


class Where(ABC):
    @abstractmethod
    def passes(self, frame: pl.DataFrame) -> Bools:
        """Says which rows pass, in a new array. The frame may lack any field."""


@dataclass(frozen=True)
class AllOf(Where):
    parts: frozenset[Where]

    def passes(self, frame: pl.DataFrame) -> Bools:
        passed = np.ones(frame.height, np.bool_)
        for part in self.parts:
            passed &= part.passes(frame)
        return passed


@dataclass(frozen=True)
class Not(Where):
    part: Where

    def passes(self, frame: pl.DataFrame) -> Bools:
        return ~self.part.passes(frame)


def any_of(parts: frozenset[Where]) -> Where:
    return Not(AllOf(frozenset(map(Not, parts))))


@dataclass(frozen=True)
class Exists(Where):
    field: str

    def passes(self, frame: pl.DataFrame) -> Bools:
        column = frame.get_column(self.field, default=None)
        return np.zeros(frame.height, np.bool_) if column is None else columns.present(column)


@dataclass(frozen=True)
class _ValueTest(Where):
    field: str
    family: pl.DataType

    def passes(self, frame: pl.DataFrame) -> Bools:
        column = frame.get_column(self.field, default=None)
        # Rows that were deleted may hold a type that the field no longer has.
        if column is None or family(column.dtype) != self.family:
            return np.zeros(frame.height, np.bool_)
        if not columns.is_list(column.dtype):
            return self._test(column) & columns.present(column)
        members, offsets = columns.flattened(column)
        return columns.sums_by_row(self._test(members), offsets) > 0

    @abstractmethod
    def _test(self, column: pl.Series) -> Bools:
        """Tests single values. The result for a missing one is ignored."""


@dataclass(frozen=True)
class OneOf(_ValueTest):
    """Passes a value among these, or a list with such a member."""

    values: frozenset[Any]

    def _test(self, column: pl.Series) -> Bools:
        if column.dtype == TEXT:
            wanted = list(self.values)
            found = column == wanted[0] if len(wanted) == 1 else column.is_in(wanted)
            return columns.raw_values(found)
        held = columns.raw_values(column)
        if column.dtype == NUMBER:
            return np.isin(held, np.array([v for v in self.values if float(v) == v], np.float64))
        whole = [int(v) for v in self.values if -(2**63) <= v < 2**63 and int(v) == v]
        return np.isin(held, np.array(whole, np.int64))


@dataclass(frozen=True)
class Beyond(_ValueTest):
    """Passes a value on one side of a bound. Strings go by their UTF-8 bytes."""

    order: str  # "gt", "gte", "lt" or "lte".
    bound: Any

    def _test(self, column: pl.Series) -> Bools:
        compare = _ORDERS[self.order]
        if column.dtype == TEXT:
            return columns.raw_values(compare(column, self.bound))
        below, above = _neighbours(self.bound, column.dtype)
        bound = below if self.order in ("gt", "lte") else above
        passed: Bools = compare(columns.raw_values(column), bound)
        return passed


def _neighbours(bound: float, dtype: pl.DataType) -> tuple[float, float]:
    """Returns the nearest values of a column's type on each side, so that nothing is rounded."""
    if math.isinf(bound):
        return bound, bound
    if dtype != NUMBER:
        return math.floor(bound), math.ceil(bound)
    near = float(bound)
    below = near if near <= bound else math.nextafter(near, -math.inf)
    return below, near if near >= bound else math.nextafter(near, math.inf)
