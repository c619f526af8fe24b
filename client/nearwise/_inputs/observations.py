"""A table whose columns are judged one by one, so that labels can be sent as counts."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput
from nearwise._inputs import foreign
from nearwise._inputs.scalars import check_text, simplified
from nearwise._inputs.split import PART_BYTES, cut
from nearwise._inputs.tables import Column, as_column, raw_columns
from nearwise._types import Ints, TableLike
from nearwise.v1 import drift_service_pb2 as pb
from nearwise.wire import put_array


@dataclass(frozen=True)
class Piece:
    """A span of one column, which fits one message."""

    name: str
    column: Column
    counts: Ints | None
    span: slice
    nbytes: int

    def write(self, message: pb.Observations) -> None:
        counted = message.columns.add()
        counted.values.name = self.name
        self.column.write(counted.values, self.span)
        if self.counts is not None:
            put_array(counted, "counts", self.counts[self.span])


def as_pieces(table: TableLike, field: str, ignore: Collection[str] = ()) -> Iterator[Piece]:
    """An ignored column is sent as its name alone."""
    for name, given in raw_columns(table, field)[0].items():
        check_text(name, f"a column's name in {field}")
        values, counts = _counted([] if name in ignore else given)
        column = _typed(values, f"{field}[{name!r}]")
        for span, nbytes in _spans(column):
            yield Piece(name, column, counts, span, nbytes)


def _spans(column: Column) -> list[tuple[slice, int]]:
    if column.nbytes <= PART_BYTES:
        return [(slice(None), column.nbytes)]
    if isinstance(column.values, np.ndarray):
        step = PART_BYTES // 8
        return [(slice(start, start + step), PART_BYTES) for start in range(0, len(column), step)]
    return [(span, PART_BYTES) for span in cut(column.sizes(), len(column))]


def _counted(values: Any) -> tuple[Any, Ints | None]:
    """Returns the distinct values of a column of text and their counts, and any other as it is."""
    if foreign.is_polars_type(values, "String", "Categorical", "Enum"):
        labels, counts = values.alias("label").value_counts()
        return labels.to_list(), counts.to_numpy()
    if foreign.is_pandas_column(values) and values.dtype.name in ("str", "string", "category"):
        counts = values.value_counts(sort=False, dropna=False)
        counts = counts[counts > 0]
        return counts.index.tolist(), counts.to_numpy()
    if foreign.is_polars_column(values):
        return values, None
    values = foreign.values_of(values, "a column")
    if isinstance(values, list) and set(map(type, values)) <= {str, type(None)}:
        counter = Counter(values)
        return list(counter), np.fromiter(counter.values(), np.int64, len(counter))
    return values, None


def _typed(values: Any, field: str) -> Column:
    """Reads values that have no type on the wire as numbers if it can, and else as text."""

    def read(cells: Any) -> Column:
        return as_column(cells, field, lambda _: f"a value of {field}")

    try:
        return read(values)
    except InvalidInput:
        cells = list(map(simplified, foreign.values_of(values, field)))
    numbers = [None if cell is None else _as_number(cell) for cell in cells]
    if all((number is None) == (cell is None) for number, cell in zip(numbers, cells, strict=True)):
        return read(numbers)
    return read([None if cell is None else str(cell) for cell in cells])


def _as_number(cell: Any) -> float | None:
    """Returns a wide integer's value, or the norm of a vector."""
    try:
        if isinstance(cell, list | tuple | np.ndarray):
            return float(np.linalg.norm(np.asarray(cell, np.float64)))
        return float(cell) if isinstance(cell, int | float | np.number) else None
    except (TypeError, ValueError, OverflowError):
        return None
