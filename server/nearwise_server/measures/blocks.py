"""Whole rows of a matrix at once, for the measures that are a function of three dot products.

Each sum takes the definition's terms in the definition's order, so the scores have the same bits.
"""

import numpy as np

from nearwise_server.arrays import Floats, Ints, offsets_of
from nearwise_server.compiled import helper, inline, kernel
from nearwise_server.items.rows import NO_FEATURES, Rows
from nearwise_server.keys import factorize
from nearwise_server.measures import formula as f
from nearwise_server.measures.coordinates import weighed
from nearwise_server.measures.definition import transformed
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import IN_ORDER, LARGEST_ORDINARY, SMALLEST_ORDINARY
from nearwise_server.measures.scorer import Side
from nearwise_server.measures.vectors import score_counts, score_products

# Dense columns are added this many at a time, so that the sums stay in the fastest cache.
_TILE = 512


class Blocks:
    """Made by `blocks_for`."""

    def __init__(self, formula: Formula, left: Rows, right: Rows) -> None:
        self._formula, self._width = formula, right.height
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

    def rows(self, start: int, stop: int) -> Floats:
        """Returns the scores of some left rows against every right row."""
        scores, squares = np.empty((stop - start, self._width)), self._left_squares[start:stop]
        left = self._left.between(start, stop)
        _fill(self._formula, left, squares, self._columns, self._right_squares, scores)
        return scores


def blocks_for(formula: Formula, left: Side, right: Side) -> Blocks | None:
    """Returns None if the measure or the items need the definition pair by pair."""
    if formula.code < f.SMC:
        formula = formula._replace(binary=True)
    elif formula.code not in (f.COSINE, f.TANIMOTO) or left.longest + right.longest > IN_ORDER:
        return None
    both = [side.rows._replace(weights=weighed(formula, side.rows)) for side in (left, right)]
    ordinary = all(_are_ordinary(rows.weights) for rows in (*both, left.rows, right.rows))
    return Blocks(formula, *both) if ordinary and len(left) and len(right) else None


def _are_ordinary(weights: Floats) -> bool:
    sizes = np.abs(weights)
    return bool(((sizes == 0) | ((sizes >= SMALLEST_ORDINARY) & (sizes <= LARGEST_ORDINARY))).all())


def _squares(rows: Rows) -> Floats:
    """`bincount` adds in order."""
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
def _add_sparse(left: Rows, row: int, columns: Rows, sums: Floats) -> None:
    for entry in range(left.offsets[row], left.offsets[row + 1]):
        feature, value = left.features[entry], left.weights[entry]
        start, stop = columns.offsets[feature], columns.offsets[feature + 1]
        owners, weights = columns.features[start:stop], columns.weights[start:stop]
        for i in range(len(owners)):
            sums[np.uint32(owners[i])] += value * weights[i]


@kernel
def _fill(
    formula: Formula, left: Rows, lefts: Floats, columns: Rows, rights: Floats, scores: Floats
) -> None:
    scores[:] = 0.0
    for start in range(0, len(rights) if formula.dense else 0, _TILE):
        for row in range(len(lefts)):
            values = left.weights[left.offsets[row] : left.offsets[row + 1]]
            _add_dense(values, columns.weights, start, scores[row][start : start + _TILE])
    for row in range(len(lefts)):
        sums, own = scores[row], lefts[row]
        if not formula.dense:
            _add_sparse(left, row, columns, sums)
        if formula.code < f.SMC:
            for j in range(len(sums)):
                sums[j] = score_counts(formula, sums[j], own, rights[j])
        else:
            for j in range(len(sums)):
                sums[j] = score_products(formula, sums[j], own, rights[j], formula.shrink)[0] + 0.0
        for j in range(len(sums) if formula.transform else 0):
            sums[j] = transformed(formula, sums[j])
