"""A segment's sparse rows by feature, unrounded, and their norms: what a sum of cosines reads."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, Ints, offsets_of
from nearwise_server.core.evicting_cache import Cache
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import LARGEST_ORDINARY, SMALLEST_ORDINARY, feature_weight
from nearwise_server.measures.scorer import Side
from nearwise_server.measures.vectors import term_frequency


class Postings(NamedTuple):
    """Compressed columns. The values hold no IDF, so that they outlive writes."""

    starts: Ints
    rows: Codes
    values: Floats


class _Norms(NamedTuple):
    formula: Formula  # Whose statistics they were taken under.
    inverses: Floats | None


# Few segments ever need these, so they are kept here, for as long as their rows are.
_caches: WeakKeyDictionary[Side, Cache[Any]] = WeakKeyDictionary()


def postings_of(formula: Formula, stored: Side) -> tuple[Postings, Floats | None]:
    """Also returns 1 over each row's norm: 0 for an empty row, or None if any is extreme."""
    cache, rows = _caches.setdefault(stored, Cache()), stored.rows
    has_idf = len(formula.feature_weights) > 0

    def norms() -> _Norms:
        squares = squared_norms(formula, rows)
        return _Norms(
            formula, None if squares is None else np.where(squares, squares, np.inf) ** -0.5
        )

    def is_fresh(cached: _Norms) -> bool:
        then = cached.formula
        is_same = (
            then.frequencies is formula.frequencies and then.unseen_weight == formula.unseen_weight
        )
        return not has_idf or (is_same and then.feature_weights is formula.feature_weights)

    weighting = formula.binary, formula.sublinear
    postings = cache.get(weighting, lambda: _transposed(formula, rows))
    return postings, cache.get((weighting, has_idf), norms, is_fresh).inverses


def squared_norms(formula: Formula, rows: Rows) -> Floats | None:
    """Returns None if some row's weights are so extreme that the definition would rescale them."""
    squares = np.empty(rows.height)
    _sum_squares(formula, rows, squares)
    is_ordinary = (squares >= SMALLEST_ORDINARY**2) & (squares <= LARGEST_ORDINARY**2)
    return squares if (is_ordinary | (rows.lengths == 0)).all() else None


def _transposed(formula: Formula, rows: Rows) -> Postings:
    starts, count = offsets_of(np.bincount(rows.features)), len(rows.features)
    postings = Postings(starts, np.empty(count, np.int32), np.empty(count))
    _fill(formula, rows, starts.copy(), postings)
    return postings


@inline
def weighted(formula: Formula, rows: Rows, entry: int) -> float:
    at = np.uint64(entry)
    return term_frequency(formula, rows.weights[at]) * feature_weight(formula, rows.features[at])


@kernel
def _sum_squares(formula: Formula, rows: Rows, squares: Floats) -> None:
    for row in range(len(squares)):
        total = 0.0
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            value = weighted(formula, rows, entry)
            total += value * value
        squares[row] = total


@kernel
def _fill(formula: Formula, rows: Rows, cursors: Ints, postings: Postings) -> None:
    for row in range(len(rows.offsets) - 1):
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            at = cursors[rows.features[entry]]
            postings.rows[at], postings.values[at] = (
                row,
                term_frequency(formula, rows.weights[entry]),
            )
            cursors[rows.features[entry]] = at + 1
