"""The p-value of mutual information: whether two variables share more than chance would give."""

import math

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.limits import SHUFFLED_CELLS, SHUFFLED_OBSERVATIONS, check_limit
from nearwise_server.information.joint import Joint
from nearwise_server.information.permutation import (
    LARGE_EXPECTATION,
    USUAL_DRAWS,
    random_for,
    sequential_p_value,
)

# Larger tables get fewer draws, down to 200 at the limit.
_CELLS_DRAWN = 200 * SHUFFLED_CELLS


def independence_p_value(joint: Joint) -> float:
    """The G-test on whole counts: by chi-square if every cell is large, else by permutation."""
    from scipy.special import xlogy
    from scipy.stats import chi2, random_table

    rows, columns = (side[side > 0] for side in (joint.row_totals, joint.column_totals))
    total, cells = float(rows.sum()), len(rows) * len(columns)
    if min(len(rows), len(columns)) < 2:
        return 1.0 if total else math.nan
    expected = joint.row_totals[joint.rows] * (joint.column_totals[joint.columns] / total)
    observed = 2 * float(xlogy(joint.weights, joint.weights / expected).sum())
    if rows.min() * columns.min() >= LARGE_EXPECTATION * total:
        return float(chi2.sf(observed, (len(rows) - 1) * (len(columns) - 1)))
    check_limit("the number of cells for a p-value", cells, SHUFFLED_CELLS)
    check_limit("the number of observations for a p-value", int(total), SHUFFLED_OBSERVATIONS)
    tables = random_table(rows.astype(np.int64), columns.astype(np.int64))
    random, by_chance = random_for(rows, columns, joint.weights), np.outer(rows, columns / total)

    def draw(count: int) -> Floats:
        drawn: Ints = tables.rvs(count, random_state=random)
        return 2 * xlogy(drawn, drawn / by_chance).sum(axis=(1, 2))  # type: ignore[no-any-return]

    return sequential_p_value(observed, draw, cells, min(USUAL_DRAWS, _CELLS_DRAWN // cells))
