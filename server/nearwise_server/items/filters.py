"""Tests on items' metadata. Equal filters are equal values, so their results can be cached.

Logic has two values: a missing value fails a test, and so passes its negation. So does a
value that cannot be compared with the test's, so that no stored item can make a filter invalid.
"""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Bools, Ints
from nearwise_server.core.lazy import lazy
from nearwise_server.items import columns, spelling
from nearwise_server.items.columns import DATE, FLAG, INTEGER, NUMBER, TEXT, TIMESTAMP
from nearwise_server.items.long_list import LongList
from nearwise_server.items.metadata import Schema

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

    @abstractmethod
    def conditions(self) -> Iterator[Condition]:
        """Yields the tests on single fields."""

    @lazy
    def may_recur(self) -> bool:
        """Whether a later call could send a filter that is equal to this one."""
        values = (test.values for test in self.conditions() if isinstance(test, _ValueTest))
        return not any(isinstance(each, LongList) for each in values)


@dataclass(frozen=True)
class AllOf(Where):
    parts: frozenset[Where]

    def passes(self, frame: pl.DataFrame) -> Bools:
        passed = np.ones(frame.height, np.bool_)
        for part in self.parts:
            passed &= part.passes(frame)
        return passed

    def conditions(self) -> Iterator[Condition]:
        for part in self.parts:
            yield from part.conditions()


@dataclass(frozen=True)
class Not(Where):
    part: Where

    def passes(self, frame: pl.DataFrame) -> Bools:
        return ~self.part.passes(frame)

    def conditions(self) -> Iterator[Condition]:
        return self.part.conditions()


def any_of(parts: frozenset[Where]) -> Where:
    return Not(AllOf(frozenset(map(Not, parts))))


@dataclass(frozen=True)
class Condition(Where):
    field: str

    def conditions(self) -> Iterator[Condition]:
        yield self

    def is_absent(self, schema: Schema) -> bool:
        """Says whether no item has the field."""
        return self.field not in schema

    def is_mismatched(self, schema: Schema) -> bool:
        """Says whether the field's type may keep its values from being compared."""
        return False


@dataclass(frozen=True)
class Exists(Condition):
    """Passes an item that has the field, or any that is nested in it."""

    def passes(self, frame: pl.DataFrame) -> Bools:
        passed = np.zeros(frame.height, np.bool_)
        for name in filter(self._covers, frame.columns):
            passed |= columns.present(frame.get_column(name))
        return passed

    def is_absent(self, schema: Schema) -> bool:
        return not any(map(self._covers, schema))

    def _covers(self, name: str) -> bool:
        return name == self.field or name.startswith(f"{self.field}.")


@dataclass(frozen=True)
class _ValueTest(Condition):
    """Compares a field with `values`, which are of the family `given`, with times as integers."""

    given: pl.DataType
    values: frozenset[Any] | LongList

    def passes(self, frame: pl.DataFrame) -> Bools:
        column = frame.get_column(self.field, default=None)
        if column is None or column.dtype in (columns.NOTHING, columns.EMPTY_LIST):
            return np.zeros(frame.height, np.bool_)
        if not columns.is_list(column.dtype):
            return self._test(column) & columns.present(column)
        members, offsets = columns.flattened(column)
        return columns.sums_by_row(self._test(members), offsets) > 0

    def is_mismatched(self, schema: Schema) -> bool:
        held = family(schema.get(self.field, self.given))
        if held in (DATE, TIMESTAMP):
            return len(self._periods) < len(self.values)
        if held == NUMBER:
            return len(self._numbers) < len(self.values)
        return held not in (self.given, columns.EMPTY_LIST)

    @lazy
    def _numbers(self) -> Collection[float]:
        if self.given == TEXT:
            return [each for each in map(spelling.number_of, self.values) if each is not None]
        return self.values if self.given == NUMBER else ()

    @lazy
    def _periods(self) -> list[spelling.Period]:
        if self.given in (NUMBER, FLAG):
            return []
        values = self.values
        if isinstance(values, LongList) and self.given == TEXT:
            values = LongList(spelling.times_among(values.series))
        return sorted(filter(None, (spelling.period_of(each, self.given) for each in values)))

    def _test(self, column: pl.Series) -> Bools:
        """Tests single values. The result for a missing one is ignored."""
        held, passed = family(column.dtype), np.zeros(len(column), np.bool_)
        if held == self.given == TEXT:
            passed = self._test_texts(column)
        elif held == self.given == FLAG:
            passed = self._test_numbers(column, self.values)
        elif held == NUMBER and self._numbers:
            passed = self._test_numbers(column, self._numbers)
        elif held == TEXT and self.given == NUMBER:
            for dtype in NUMBER, INTEGER:  # Integers come last, as they are read exactly.
                numbers = column.cast(dtype, strict=False).fill_nan(None)
                tested = self._test_numbers(numbers, self.values)
                passed = np.where(columns.present(numbers), tested, passed)
        if held in (TEXT, DATE, TIMESTAMP) and self._periods:
            instants = spelling.instants(column)
            tested = self._test_instants(columns.raw_values(instants))
            passed = np.where(columns.present(instants), tested, passed)
        return passed

    @abstractmethod
    def _test_texts(self, column: pl.Series) -> Bools: ...

    @abstractmethod
    def _test_numbers(self, column: pl.Series, numbers: Collection[float]) -> Bools: ...

    @abstractmethod
    def _test_instants(self, microseconds: Ints) -> Bools: ...


@dataclass(frozen=True)
class OneOf(_ValueTest):
    """Passes a value among these, or a list with such a member."""

    def _test_texts(self, column: pl.Series) -> Bools:
        if isinstance(self.values, LongList):
            return columns.raw_values(column.is_in(self.values.series.implode()))
        wanted = list(self.values)
        return columns.raw_values(column == wanted[0] if len(wanted) == 1 else column.is_in(wanted))

    def _test_numbers(self, column: pl.Series, numbers: Collection[float]) -> Bools:
        held = columns.raw_values(column)
        if isinstance(numbers, LongList) and numbers.series.dtype == column.dtype:
            return np.isin(held, columns.raw_values(numbers.series))
        if column.dtype == NUMBER:
            return np.isin(held, np.array([v for v in numbers if float(v) == v], np.float64))
        whole = [int(v) for v in numbers if -(2**63) <= v < 2**63 and int(v) == v]
        return held == whole[0] if len(whole) == 1 else np.isin(held, np.array(whole, np.int64))

    def _test_instants(self, microseconds: Ints) -> Bools:
        starts, stops = np.array(self._periods, np.int64).T
        begun = starts.searchsorted(microseconds, "right")
        passed: Bools = begun > np.sort(stops).searchsorted(microseconds, "right")
        return passed


@dataclass(frozen=True)
class Beyond(_ValueTest):
    """Passes a value on one side of its single bound. Strings go by their UTF-8 bytes."""

    order: str  # "gt", "gte", "lt" or "lte".

    def _test_texts(self, column: pl.Series) -> Bools:
        [bound] = self.values
        passed = _ORDERS[self.order](column, bound)
        if self._periods:  # Only text that starts with its year, as 2024-03 does, sorts by time.
            passed &= column.str.contains(r"^[0-9]{4}(-|$)")
        return columns.raw_values(passed)

    def _test_numbers(self, column: pl.Series, numbers: Collection[float]) -> Bools:
        [bound] = numbers
        below, above = _neighbours(bound, column.dtype)
        return self._compare(columns.raw_values(column), above, below)

    def _test_instants(self, microseconds: Ints) -> Bools:
        [(start, stop)] = self._periods
        return self._compare(microseconds, start, stop - 1)

    def _compare(self, held: Any, first: float, last: float) -> Bools:
        """Compares with the first value that is not below the bound, or the last not above it."""
        passed: Bools = _ORDERS[self.order](held, last if self.order in ("gt", "lte") else first)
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
