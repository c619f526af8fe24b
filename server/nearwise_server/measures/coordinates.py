"""Rows as points of the space in which a measure takes its lengths and angles."""

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures.covariance import whitening
from nearwise_server.measures.differences import standardize
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import Pair, load, new_pair
from nearwise_server.measures.scorer import Scorer
from nearwise_server.measures.vectors import weigh


@np.errstate(over="ignore", invalid="ignore")
def coordinates(scorer: Scorer, rows: Rows) -> Floats:
    """Returns a value for each of the rows' weights, under cosine or a Euclidean measure."""
    formula, table = scorer.formula, scorer.formula.table
    if formula.code == f.MAHALANOBIS:
        matrix = rows.weights.reshape(-1, table.shape[1]) * table[0]
        return np.ravel((matrix - matrix[:1]) @ whitening(table))
    values = weighed(formula, rows)
    if len(table):
        roots = np.sqrt(table[f.WEIGHT])
        values *= np.tile(roots, rows.height) if formula.dense else roots[rows.features]
    return values


def weighed(formula: Formula, rows: Rows) -> Floats:
    """Returns the rows' weights after the weighting or the scaling."""
    values = np.empty(len(rows.weights))
    _weigh_rows(formula, rows, new_pair(rows.longest), values)
    return values


@kernel
def _weigh_rows(formula: Formula, rows: Rows, pair: Pair, values: Floats) -> None:
    for row in range(len(rows.offsets) - 1):
        count = load(formula, rows, row, pair)
        if len(formula.table) > f.SCALE:
            standardize(formula.table, pair.x[:count])
        weigh(
            formula, pair.x[:count], pair.feature_weights[:count], 1.0, values[rows.offsets[row] :]
        )
