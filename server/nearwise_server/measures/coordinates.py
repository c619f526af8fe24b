"""Rows as points of the space in which a measure takes its lengths and angles."""

import numpy as np

from nearwise_server.arrays import Floats
from nearwise_server.compiled import kernel
from nearwise_server.items.rows import Rows
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import Pair, load, new_pair
from nearwise_server.measures.scorer import Scorer
from nearwise_server.measures.vectors import weigh


def coordinates(scorer: Scorer, rows: Rows) -> Floats:
    """Returns a value for each of the rows' weights."""
    values = np.empty(len(rows.weights))
    _weigh_rows(scorer.formula, rows, new_pair(rows.longest), values)
    return values


@kernel
def _weigh_rows(formula: Formula, rows: Rows, pair: Pair, values: Floats) -> None:
    for row in range(len(rows.offsets) - 1):
        count = load(formula, rows, row, pair)
        weigh(formula, pair.x[:count], pair.gains[:count], 1.0, values[rows.offsets[row] :])
