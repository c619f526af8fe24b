"""The prefilter for distances between dense rows, in a centred space of each segment's own.

A Euclidean norm comes from one matrix product. The others are added up gap by gap in float32, and
handed on as a closeness from 0 to 1 that the rest of the search takes for a dot product.
"""

from typing import Any, NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Floats, Ints
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures import gower
from nearwise_server.measures.bound_rules import Norm
from nearwise_server.measures.centred_space import CentredSpace, norm_ratio
from nearwise_server.measures.differences import add_gaps
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import LARGEST_ORDINARY, SMALLEST_ORDINARY
from nearwise_server.prefilter.dense_products import TOP_LEVEL, multiplied
from nearwise_server.prefilter.index import (
    BLOCK,
    NO_TERMS,
    SegmentIndex,
    layout_of,
    narrowed,
    tiled,
)

# A stale space loosens the bounds, and distances in many dimensions differ by little.
_MOST_DRIFT = 1.03
# Coordinates are clipped to this, which only shortens gaps, and keeps their sums in float32.
_FARTHEST = 1e28
# A query that lies further out than this, or has weights further apart, gets no bound.
_WIDEST_RATIO = 1e15

_SUM, _PEAK = int(Norm.SUM), int(Norm.PEAK)


class CentredIndex(NamedTuple):
    """A segment's index, as one formula may use it."""

    indexed: SegmentIndex
    space: CentredSpace
    factor: float  # The formula's distance is at least this times the norm in the space.


class DenseProducts(NamedTuple):
    """Queries against a segment: the fields of their probes, and a product with each row."""

    numbers: Floats
    norms: Floats
    products: Array


class CentredEntry:
    """One index, which serves until the statistics have drifted far from its space."""

    def __init__(self, formula: Formula, rows: Rows, chosen: Ints | None) -> None:
        self._space = CentredSpace(formula, rows)
        self._index = _build(formula, self._space, rows, chosen)

    @property
    def nbytes(self) -> int:
        return self._index.nbytes

    def is_fresh(self, formula: Formula) -> bool:
        least, most = self._space.drift(formula)
        return not most > least * _MOST_DRIFT

    def usable(self, formula: Formula) -> CentredIndex:
        space = self._space
        factor = space.drift(formula)[0] * space.unit * norm_ratio(formula, space.width)
        return CentredIndex(self._index, space, factor)


def _build(formula: Formula, space: CentredSpace, rows: Rows, chosen: Ints | None) -> SegmentIndex:
    points = space.coordinates(rows if chosen is None else rows.take(chosen))
    order = np.arange(len(points))
    if space.norm == Norm.SQUARES:
        vectors, scales, sizes = _directions(points)
        order = sizes.argsort()
        vectors, scales, sizes = vectors[order], scales[order], sizes[order]
        scales[np.isnan(sizes)] = np.inf
    else:
        vectors, scales, sizes = _clipped(points), np.ones(len(order)), np.ones(len(order))
    positions = (order if chosen is None else chosen[order]).astype(np.int32)
    tiles = tiled(vectors.view(np.int32))
    return SegmentIndex(layout_of(formula, positions, scales, sizes), NO_TERMS, tiles)


def _directions(points: Floats) -> tuple[Array, Floats, Floats]:
    """Returns unit vectors, their norms, and sizes that are NaN where a norm is too extreme."""
    peaks = np.maximum(points.max(axis=1), -points.min(axis=1))
    ordinary: Bools = (peaks == 0) | ((peaks >= SMALLEST_ORDINARY) & (peaks <= LARGEST_ORDINARY))
    points[~ordinary] = 0
    vectors, norms = narrowed(points)
    return vectors, norms, np.where(ordinary, norms, np.nan)


def _clipped(points: Floats) -> Array:
    return np.clip(points, -_FARTHEST, _FARTHEST, out=points).astype(np.float32)


def products_with(
    formula: Formula, centred: CentredIndex, queries: Rows, on_all_cores: bool
) -> DenseProducts:
    space, vectors = centred.space, centred.indexed.vectors
    points = space.coordinates(queries)
    if space.norm == Norm.SQUARES:
        narrow, norms, sizes = _directions(points)
        products = multiplied(narrow, vectors, on_all_cores=on_all_cores)
    else:
        narrow, norms = _clipped(points), np.ones(len(points))
        sizes, columns = _reaches(formula, space, points)
        products = np.empty((len(points), len(vectors)), np.uint16)
        tiles, scratch = (
            vectors.view(np.float32).reshape(-1, space.width, BLOCK),
            np.empty((2, BLOCK), np.float32),
        )
        reaches = sizes.astype(np.float32)
        _fill_closeness(int(space.norm), narrow, reaches, columns, tiles, scratch, products)
    return DenseProducts(
        np.column_stack((sizes, np.full(len(sizes), centred.factor))), norms, products
    )


def _reaches(formula: Formula, space: CentredSpace, points: Floats) -> tuple[Floats, Array]:
    """Returns each query's reach, and for Gower each column's weight and whether it is asymmetric.

    The reach is at least the query's norm, so the rounding of its coordinates is small beside it.
    """
    columns, lengths = np.ones((2, space.width)), np.abs(points)
    if space.norm == Norm.MEAN:
        weights, kinds = formula.table[f.WEIGHT], formula.table[gower.KIND]
        columns = np.array([weights / (weights.max() or 1), kinds == gower.ASYMMETRIC])
        lengths[:, kinds < gower.NUMERIC] = 0
    gather = np.add if space.norm == Norm.SUM else np.fmax
    reaches = 1 + gather.reduce(lengths, axis=1, initial=0)
    lopsided = columns[0].min(initial=1, where=columns[0] > 0) < 1 / _WIDEST_RATIO
    reaches[(reaches > _WIDEST_RATIO) | lopsided] = np.nan
    return reaches, columns.astype(np.float32)


@inline
def _level_of(closeness: float) -> np.int32:
    """Rounds down, and gives 0 for NaN."""
    level, highest = closeness * np.float32(TOP_LEVEL), np.float32(65535)
    return np.int32((level if level < highest else highest) if level > 0 else np.float32(0))


@inline
def _add_weighted_gaps(
    value: float, weight: float, blind: Any, stored: Array, sums: Array, counted: Array
) -> None:
    """Leaves out the rows that are missing, or that equal `blind`."""
    zero, one = np.float32(0), np.float32(1)
    for i in range(BLOCK):
        apart = abs(stored[i] - value)
        share = weight if (stored[i] == stored[i]) & (stored[i] != blind) else zero
        sums[i] += share * (apart if apart < one else one)
        counted[i] += share


@kernel
def _fill_closeness(
    norm: int,
    queries: Array,
    reaches: Array,
    columns: Array,
    tiles: Array,
    scratch: Array,
    products: Array,
) -> None:
    """Writes reach / (reach + norm), rounded up. A tile stays in cache for all the queries."""
    sums, counted, width = scratch[0], scratch[1], queries.shape[1]
    rounding = np.float32((2 * width + 12) * 2.0**-23)
    for tile in range(len(tiles)):
        for q in range(len(queries)):
            for i in range(BLOCK):
                sums[i], counted[i] = 0, norm <= _PEAK
            for column in range(width):
                value, stored = queries[q, column], tiles[tile, column]
                if norm <= _PEAK:
                    add_gaps(1.0 if norm == _SUM else np.inf, value, stored, sums)
                elif value == value:
                    blind = value if columns[1, column] and value == 0 else np.float32(np.nan)
                    _add_weighted_gaps(value, columns[0, column], blind, stored, sums, counted)
            closeness, reach = products[q, tile * BLOCK : (tile + 1) * BLOCK], reaches[q]
            for i in range(BLOCK):
                closeness[i] = _level_of(reach / (reach + sums[i] / counted[i]) + rounding)
