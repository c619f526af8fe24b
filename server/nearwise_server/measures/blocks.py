"""Whole blocks of a matrix at once, for the measures made of dot products or of plain gaps.

Each sum takes the definition's terms in the definition's order, so the scores have the same bits.
"""

import math

import numpy as np

from nearwise_server.core.arrays import Floats, Ints, offsets_of
from nearwise_server.core.keys import factorize
from nearwise_server.items.rows import NO_FEATURES, Rows
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures.coordinates import weighed
from nearwise_server.measures.definition import transformed
from nearwise_server.measures.differences import add_gaps
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import IN_ORDER, LARGEST_ORDINARY, RUN, SMALLEST_ORDINARY
from nearwise_server.measures.scorer import Side
from nearwise_server.measures.vectors import score_counts, score_products

_SET_RATIOS = (f.JACCARD, f.DICE, f.OVERLAP, f.CONTAINMENT, f.TVERSKY)
# Dense columns are added this many at a time, so that the sums stay in the fastest cache.
_TILE = 512


class MatrixBlocks:
    """Two sets of rows, the right one transposed. Made by `blocks_for`."""

    def __init__(self, formula: Formula, left: Rows, right: Rows) -> None:
        self._formula = formula
        self._left_squares, self._right_squares = _squares(left), _squares(right)
        if formula.dense:
            by_feature = right.weights.reshape(right.height, -1).T.ravel()
            self._left, self._columns = left, Rows(right.offsets, NO_FEATURES, by_feature)
            return
        features, codes = factorize(np.concatenate((left.features, right.features)))
        left_codes, right_codes = np.split(codes, [len(left.features)])
        order = right_codes.argsort(kind="stable")
        owners = np.arange(right.height, dtype=np.int32).repeat(right.lengths)
        starts = offsets_of(np.bincount(right_codes, minlength=len(features)))
        self._left = left._replace(features=left_codes)
        self._columns = Rows(starts, owners[order], right.weights[order])

    def scores(self, rows: slice, columns: slice) -> Floats:
        """Returns the scores of some left rows against some right rows."""
        left = self._left.between(rows.start, rows.stop)
        lefts, rights = self._left_squares[rows], self._right_squares[columns]
        scores = np.zeros((len(lefts), len(rights)))
        if _adds_plain_gaps(self._formula):
            partial = np.empty((4, _TILE))
            _fill_gaps(self._formula, left, self._columns.weights, columns.start, partial, scores)
        else:
            _fill_products(self._formula, left, lefts, self._columns, columns.start, rights, scores)
        return scores


def blocks_for(formula: Formula, left: Side, right: Side) -> MatrixBlocks | None:
    """Returns None if the measure or the items need the definition pair by pair."""
    if formula.code in _SET_RATIOS:
        formula = formula._replace(binary=True)
    elif formula.code in (f.COSINE, f.TANIMOTO):
        if left.longest + right.longest > IN_ORDER:
            return None
    elif not _adds_plain_gaps(formula) or left.longest > RUN:
        return None
    both = [side.rows._replace(weights=weighed(formula, side.rows)) for side in (left, right)]
    ordinary = all(_are_ordinary(rows.weights) for rows in (*both, left.rows, right.rows))
    return MatrixBlocks(formula, *both) if ordinary and len(left) and len(right) else None


def _adds_plain_gaps(formula: Formula) -> bool:
    is_plain = formula.dense and not (
        len(formula.table) or len(formula.feature_weights) or formula.sublinear
    )
    return is_plain and formula.code in (f.MINKOWSKI, f.SQUARED) and formula.alpha in (1, 2)


def _are_ordinary(weights: Floats) -> bool:
    sizes = np.abs(weights)
    return bool(((sizes == 0) | ((sizes >= SMALLEST_ORDINARY) & (sizes <= LARGEST_ORDINARY))).all())


def _squares(rows: Rows) -> Floats:
    """Returns each row's sum of squares. `bincount` adds in order, as the definition does."""
    owners: Ints = np.arange(rows.height).repeat(rows.lengths)
    return np.bincount(owners, rows.weights * rows.weights, rows.height).astype(np.float64)


@helper
def _add_dense(values: Floats, columns: Floats, start: int, sums: Floats) -> None:
    height, whole = len(columns) // len(values), len(values) & ~3
    for k in range(0, whole, 4):
        at, w, x, y, z = k * height + start, values[k], values[k + 1], values[k + 2], values[k + 3]
        a, b = columns[at:], columns[at + height :]
        c, d = columns[at + 2 * height :], columns[at + 3 * height :]
        for j in range(len(sums)):
            sums[j] = sums[j] + w * a[j] + x * b[j] + y * c[j] + z * d[j]
    for k in range(whole, len(values)):
        value, column = values[k], columns[k * height + start :]
        for j in range(len(sums)):
            sums[j] += value * column[j]


@inline
def _add_sparse(left: Rows, row: int, columns: Rows, first: int, sums: Floats) -> None:
    for entry in range(left.offsets[row], left.offsets[row + 1]):
        feature, value = left.features[entry], left.weights[entry]
        start, stop = columns.offsets[feature], columns.offsets[feature + 1]
        owners, weights = columns.features[start:stop], columns.weights[start:stop]
        for i in range(len(owners)):
            at = np.uint32(owners[i] - first)
            if at < len(sums):
                sums[at] += value * weights[i]


@kernel
def _fill_products(
    formula: Formula,
    left: Rows,
    lefts: Floats,
    columns: Rows,
    first: int,
    rights: Floats,
    scores: Floats,
) -> None:
    for start in range(0, len(rights) if formula.dense else 0, _TILE):
        for row in range(len(lefts)):
            values = left.weights[left.offsets[row] : left.offsets[row + 1]]
            _add_dense(values, columns.weights, first + start, scores[row][start : start + _TILE])
    for row in range(len(lefts)):
        sums, own = scores[row], lefts[row]
        if not formula.dense:
            _add_sparse(left, row, columns, first, sums)
        if formula.code in _SET_RATIOS:
            for j in range(len(sums)):
                sums[j] = score_counts(formula, sums[j], own, rights[j])
        else:
            for j in range(len(sums)):
                sums[j] = score_products(formula, sums[j], own, rights[j], formula.shrink)[0] + 0.0
        for j in range(len(sums) if formula.transform else 0):
            sums[j] = transformed(formula, sums[j])


@kernel
def _fill_gaps(
    formula: Formula, left: Rows, columns: Floats, first: int, partial: Floats, scores: Floats
) -> None:
    """Keeps the four partial sums of `pair.total`, so that the scores have the same bits."""
    width, order = left.offsets[1], formula.alpha
    height, whole = len(columns) // width, width & ~3
    for start in range(0, scores.shape[1], _TILE):
        for row in range(len(scores)):
            values, sums = left.weights[row * width :], scores[row][start : start + _TILE]
            partial[:] = 0.0
            for k in range(whole):
                column = columns[k * height + first + start :]
                add_gaps(order, values[k], column, partial[k & 3][: len(sums)])
            for j in range(len(sums)):
                sums[j] = (partial[0, j] + partial[2, j]) + (partial[1, j] + partial[3, j])
            for k in range(whole, width):
                add_gaps(order, values[k], columns[k * height + first + start :], sums)
            for j in range(len(sums) if order == 2 and formula.code == f.MINKOWSKI else 0):
                sums[j] = math.sqrt(sums[j])
            for j in range(len(sums) if formula.transform else 0):
                sums[j] = transformed(formula, sums[j])
