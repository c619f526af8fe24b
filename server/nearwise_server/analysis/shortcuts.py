"""Scores whole blocks of pairs at once, under the measures that allow it.

On sets and whole numbers the scores equal the definition's; on others they agree to rounding.
"""

from collections.abc import Callable

import numpy as np

from nearwise_server.analysis.points import as_array, laid_out, points_of, takes_means
from nearwise_server.arrays import Floats
from nearwise_server.compiled import kernel
from nearwise_server.items.rows import NO_ROWS
from nearwise_server.measures import formula as f
from nearwise_server.measures.coordinates import coordinates
from nearwise_server.measures.definition import transformed
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.measure import resolve
from nearwise_server.measures.pair import LARGEST_ORDINARY, SMALLEST_ORDINARY
from nearwise_server.measures.registry import Family
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.measures.vectors import score_counts
from nearwise_server.search.snapshot import Snapshot

# Scores some consecutive items against others, on the calling thread.
Shortcut = Callable[[slice, slice], Floats]

# A ratio of products this near to 1 is 1, but for rounding: duplicates must be at distance 0.
_NEARLY_ONE = 1 - 2.0**-48


def shortcut_for(scorer: Scorer, side: Side) -> Shortcut | None:
    formula = scorer.formula
    if formula.dense and takes_means(scorer.measure, "ward"):
        return _by_differences(scorer, side)
    if scorer.measure.spec.family is Family.SET:
        return _by_products(scorer, side, (side.rows.weights != 0).astype(np.float64))
    if formula.code in (f.COSINE, f.TANIMOTO) and not formula.shrink:
        values = coordinates(scorer, side.rows)
        sizes = np.abs(values[values != 0])
        if ((sizes >= SMALLEST_ORDINARY) & (sizes <= LARGEST_ORDINARY)).all():
            return _by_products(scorer, side, values)
    return None


def _by_differences(scorer: Scorer, side: Side) -> Shortcut:
    from scipy.spatial.distance import cdist

    points = points_of(scorer, side)
    return lambda rows, columns: cdist(points.matrix[rows], points.matrix[columns]) / points.scale


def _by_products(scorer: Scorer, side: Side, values: Floats) -> Shortcut:
    _, (matrix,) = laid_out(scorer, side, values)
    squares = (matrix * matrix).sum(axis=1)

    def block(rows: slice, columns: slice) -> Floats:
        scores = as_array(matrix[rows] @ matrix[columns].T)
        _finish(scorer.formula, scores, squares[rows], squares[columns])
        return scores

    return block


def warm_up() -> None:
    empty = Snapshot(dense=False)
    scorer = empty.scorer(resolve({"name": "cosine"}), empty.space)
    values = coordinates(scorer, NO_ROWS)
    _finish(scorer.formula, np.empty((0, 0)), values, values)


@kernel
def _finish(formula: Formula, products: Floats, lefts: Floats, rights: Floats) -> None:
    """Turns dot products into scores, given each item's product with itself."""
    for i in range(len(lefts)):
        for j in range(len(rights)):
            score = score_counts(formula, products[i, j], lefts[i], rights[j])
            products[i, j] = transformed(formula, 1.0 if score > _NEARLY_ONE else score)
