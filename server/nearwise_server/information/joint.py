"""The joint distribution of two variables, from a table or from paired observations."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Codes, Floats, Ints
from nearwise_server.core.limits import SMOOTHED_CELLS, check_limit
from nearwise_server.items.bins import Bins
from nearwise_server.items.samples import Sample, categories
from nearwise_server.jit.decorators import kernel

# Cells below this share of the largest are dropped, so that no ratio of two overflows.
_NEGLIGIBLE = 1e-300


class Variable(NamedTuple):
    """Observations as codes, and how often each code occurs."""

    codes: Codes
    totals: Floats

    @staticmethod
    def of(sample: Sample, default_bins: Bins | None) -> Variable:
        bins = sample.bins or (default_bins if sample.can_be_binned else None)
        values = sample.values
        if bins and bins.count and sample.can_be_binned and _has_at_most(values, bins.count):
            values, bins = values.rank("dense").cast(pl.Int64), None
        codes, count = categories(replace(sample, values=values, bins=bins))
        return Variable(codes, np.bincount(codes, minlength=count).astype(np.float64))


def _has_at_most(values: pl.Series, count: int) -> bool:
    """Says whether there are so few distinct values. The first rows usually settle it."""
    if values.null_count() == len(values):
        return False
    return all(part.drop_nulls().n_unique() <= count for part in (values.head(4 * count), values))


@dataclass(frozen=True, slots=True)
class Joint:
    """The cells of a table that are not zero, and its margins."""

    rows: Ints
    columns: Ints
    weights: Floats
    row_totals: Floats
    column_totals: Floats

    @property
    def occupied(self) -> tuple[int, int]:
        """The numbers of rows and of columns that have any weight."""
        return int(np.count_nonzero(self.row_totals)), int(np.count_nonzero(self.column_totals))

    @staticmethod
    def of_table(table: Floats) -> Joint:
        """Takes weights that are finite and not negative, and whose total is finite."""
        cells = np.flatnonzero(table > table.max(initial=0) * _NEGLIGIBLE)
        # numpy's sums are pairwise, and so accurate, only along the axis that is contiguous.
        margins = table.sum(axis=1), np.asfortranarray(table).sum(axis=0)
        return Joint(*_coordinates(cells, table.shape[1]), table.take(cells), *margins)

    @staticmethod
    def of_variables(x: Variable, y: Variable) -> Joint:
        width = len(y.totals)
        if len(x.totals) * width <= min(4 * len(x.codes), SMOOTHED_CELLS):
            table = tabulate(x, y).ravel()
            cells = table.nonzero()[0]
            counts = table[cells]
        else:
            cells, repeats = np.unique(x.codes * np.int64(width) + y.codes, return_counts=True)
            counts = repeats.astype(np.float64)
        return Joint(*_coordinates(cells, width), counts, x.totals, y.totals)


def _coordinates(cells: Ints, width: int) -> tuple[Ints, Ints]:
    """Like `np.divmod`, which is several times slower."""
    rows = cells // width
    return rows, cells - rows * width


@kernel
def _count_pairs(x: Codes, y: Codes, table: Floats) -> None:
    for i in range(len(x)):
        table[np.uint32(x[i]), np.uint32(y[i])] += 1


def tabulate(x: Variable, y: Variable) -> Floats:
    """Returns the whole table of counts, zeros included."""
    shape = len(x.totals), len(y.totals)
    check_limit("the number of cells to smooth", shape[0] * shape[1], SMOOTHED_CELLS)
    table = np.zeros(shape)
    _count_pairs(x.codes, y.codes, table)
    return table
