"""The filter for distances between dense rows, which works in a frame of each segment's own.

A Euclidean norm comes from one matrix product. The others are added up gap by gap in float32, and
handed on as a closeness from 0 to 1 that the rest of the search takes for a dot product.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Floats, Ints
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures import gower
from nearwise_server.measures.centred_space import Frame, Norm, norm_ratio
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import LARGEST_ORDINARY, SMALLEST_ORDINARY
from nearwise_server.prefilter.dense_products import level_of, multiplied
from nearwise_server.prefilter.index import BLOCK, NO_TERMS, Index, layout_of, narrowed, tiled

# A stale frame loosens the bounds, and distances in many dimensions differ by little.
_MOST_DRIFT = 1.03
# Coordinates are clipped to this, which only shortens gaps, and keeps their sums in float32.
_FARTHEST = 1e28
# A query that lies further out than this, or has weights further apart, gets no bound.
_WIDEST_RATIO = 1e15

_SUM, _PEAK = int(Norm.SUM), int(Norm.PEAK)


class Framed(NamedTuple):
    """A segment's index, as one formula may use it."""

    indexed: Index
    frame: Frame
    factor: float  # The formula's distance is at least this times the norm in the frame.


class Met(NamedTuple):
    """Queries against a segment: the fields of their probes, and a product with each row."""

    numbers: Floats
    norms: Floats
    products: Array


class FramedEntry:
    """One index, built again only once the statistics have drifted far from its frame."""

    def __init__(self, rows: Rows, chosen: Ints | None) -> None:
        self._rows, self._chosen = rows, chosen
        self._lock = threading.Lock()
        self._frame: Frame | None = None
        self.index: Index | None = None

    def framed(self, formula: Formula) -> Framed:
        with self._lock:
            least, most = self._frame.drift(formula) if self._frame else (0.0, np.inf)
            if self._frame is None or self.index is None or most > least * _MOST_DRIFT:
                frame = Frame(formula, self._rows)
                self._frame, self.index = frame, _build(formula, frame, self._rows, self._chosen)
                least, _ = frame.drift(formula)
            factor = least * self._frame.unit * norm_ratio(formula, self._frame.width)
            return Framed(self.index, self._frame, factor)


def _build(formula: Formula, frame: Frame, rows: Rows, chosen: Ints | None) -> Index:
    points = frame.coordinates(rows if chosen is None else rows.take(chosen))
    order = np.arange(len(points))
    if frame.norm == Norm.SQUARES:
        vectors, scales, sizes = _directions(points)
        order = sizes.argsort()
        vectors, scales, sizes = vectors[order], scales[order], sizes[order]
        scales[np.isnan(sizes)] = np.inf
    else:
        vectors, scales, sizes = _clipped(points), np.ones(len(order)), np.ones(len(order))
    positions = (order if chosen is None else chosen[order]).astype(np.int32)
    return Index(layout_of(formula, positions, scales, sizes), NO_TERMS, tiled(vectors))


def _directions(points: Floats) -> tuple[Array, Floats, Floats]:
    """Returns unit vectors, their norms, and sizes that are NaN where a norm is too extreme."""
    peaks = np.maximum(points.max(axis=1), -points.min(axis=1))
    ordinary: Bools = (peaks == 0) | ((peaks >= SMALLEST_ORDINARY) & (peaks <= LARGEST_ORDINARY))
    points[~ordinary] = 0
    vectors, norms = narrowed(points)
    return vectors, norms, np.where(ordinary, norms, np.nan)


def _clipped(points: Floats) -> Array:
    return np.clip(points, -_FARTHEST, _FARTHEST, out=points).astype(np.float32)


def meet(formula: Formula, framed: Framed, queries: Rows) -> Met:
    frame, vectors = framed.frame, framed.indexed.vectors
    points = frame.coordinates(queries)
    if frame.norm == Norm.SQUARES:
        narrow, norms, sizes = _directions(points)
        products = multiplied(narrow, vectors)
    else:
        narrow, norms = _clipped(points), np.ones(len(points))
        sizes, columns = _reaches(formula, frame, points)
        products = np.empty((len(points), len(vectors)), np.uint16)
        tiles, scratch = vectors.reshape(-1, frame.width, BLOCK), np.empty((2, BLOCK), np.float32)
        reaches = sizes.astype(np.float32)
        _fill_closeness(int(frame.norm), narrow, reaches, columns, tiles, scratch, products)
    return Met(np.column_stack((sizes, np.full(len(sizes), framed.factor))), norms, products)


def _reaches(formula: Formula, frame: Frame, points: Floats) -> tuple[Floats, Array]:
    """Returns each query's reach, and for Gower each column's weight and whether it is asymmetric.

    The reach is at least the query's norm, so the rounding of its coordinates is small beside it.
    """
    columns, lengths = np.ones((2, frame.width)), np.abs(points)
    if frame.norm == Norm.MEAN:
        weights, kinds = formula.table[f.WEIGHT], formula.table[gower.KIND]
        columns = np.array([weights / (weights.max() or 1), kinds == gower.ASYMMETRIC])
        lengths[:, kinds < gower.NUMERIC] = 0
    gather = np.add if frame.norm == Norm.SUM else np.fmax
    reaches = 1 + gather.reduce(lengths, axis=1, initial=0)
    lopsided = columns[0].min(initial=1, where=columns[0] > 0) < 1 / _WIDEST_RATIO
    reaches[(reaches > _WIDEST_RATIO) | lopsided] = np.nan
    return reaches, columns.astype(np.float32)


@inline
def _add_gaps(norm: int, value: float, stored: Array, sums: Array) -> None:
    if norm == _SUM:
        for i in range(BLOCK):
            sums[i] += abs(stored[i] - value)
    else:
        for i in range(BLOCK):
            apart = abs(stored[i] - value)
            sums[i] = apart if apart > sums[i] else sums[i]  # Unlike `max`, this vectorises.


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
    rounding = np.float32((width + 8) * 2.0**-23)
    for tile in range(len(tiles)):
        for q in range(len(queries)):
            for i in range(BLOCK):
                sums[i], counted[i] = 0, norm <= _PEAK
            for column in range(width):
                value, stored = queries[q, column], tiles[tile, column]
                if norm <= _PEAK:
                    _add_gaps(norm, value, stored, sums)
                elif value == value:
                    blind = value if columns[1, column] and value == 0 else np.float32(np.nan)
                    _add_weighted_gaps(value, columns[0, column], blind, stored, sums, counted)
            closeness, reach = products[q, tile * BLOCK : (tile + 1) * BLOCK], reaches[q]
            for i in range(BLOCK):
                closeness[i] = level_of(reach / (reach + sums[i] / counted[i]) + rounding)
