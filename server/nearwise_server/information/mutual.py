"""Mutual information of a joint table, of two variables, and of every pair of several."""

import math

import numpy as np

from nearwise_server.core.arrays import Bools, Floats, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import check_cancelled, in_parallel, spans
from nearwise_server.information.chance import expected_variation
from nearwise_server.information.joint import Joint, Variable, tabulate
from nearwise_server.information.method import Estimation

# A chunk of about this many observations takes a few milliseconds.
_OBSERVATIONS_A_CHUNK = 1 << 22
# The fixed cost of a pair, and that of a cell which is smoothed or averaged over, in observations.
_OBSERVATIONS_A_PAIR, _OBSERVATIONS_A_CELL = 1 << 15, 32


def of_table(table: Floats, method: Estimation) -> float:
    """Returns the mutual information of joint counts or probabilities."""
    _check_cells(table, np.isfinite(table) & (table >= 0), "must be finite and not negative")
    if method.needs_counts:
        is_ami = method.normalize == "ami"
        check_counts(table, "ami" if is_ami else f"the {method.estimator} estimator")
    scale = 1.0
    if table.max(initial=0) > 1e290:
        scale = 2.0**-64
        table = table * scale
    if method.fills_cells:
        table = method.filled(table, scale)
    return _of_joint(Joint.of_table(table), method)


def check_counts(table: Floats, purpose: str) -> None:
    whole = (table == np.floor(table)) & (table <= 2**53)
    _check_cells(table, whole, f"must be a whole count of at most 2^53 for {purpose}")


def _check_cells(table: Floats, good: Bools, rule: str) -> None:
    if not good.all():
        row, column = divmod(int(good.argmin()), table.shape[1])
        raise InvalidInput(
            f"table: row {row}, column {column} is {table[row, column]:g}, but {rule}"
        )


def of_variables(x: Variable, y: Variable, method: Estimation) -> float:
    """Returns the mutual information of paired observations."""
    if len(x.codes) != len(y.codes):
        raise InvalidInput(f"x has {len(x.codes)} observations, but y has {len(y.codes)}")
    if method.smoothing.background:
        raise InvalidInput("a background needs a joint table, which fixes the order of the cells")
    if method.fills_cells:
        return _of_joint(Joint.of_table(method.filled(tabulate(x, y))), method)
    return _of_joint(Joint.of_variables(x, y), method)


def of_all_pairs(variables: list[Variable], method: Estimation) -> Floats:
    """Returns the symmetric matrix of the variables' mutual information."""
    matrix = np.empty((len(variables), len(variables)))
    if not variables:
        return matrix
    rows, columns = np.triu_indices(len(variables))

    def fill(span: tuple[int, int]) -> None:
        for i, j in zip(rows[slice(*span)].tolist(), columns[slice(*span)].tolist(), strict=True):
            matrix[i, j] = matrix[j, i] = of_variables(variables[i], variables[j], method)

    cells = max(len(variable.totals) for variable in variables) ** 2
    cost = len(variables[0].codes) + _OBSERVATIONS_A_PAIR
    cost += cells * _OBSERVATIONS_A_CELL * (method.fills_cells or method.normalize == "ami")
    for _ in in_parallel(fill, spans(len(rows), _OBSERVATIONS_A_CHUNK // cost + 1)):
        check_cancelled()
    return matrix


def _of_joint(joint: Joint, method: Estimation) -> float:
    """Works from the information I and the variation V = H(x|y) + H(y|x).

    As H(x) + H(y) = 2 I + V, the normalised forms need no difference of entropies. That keeps
    them accurate for a nearly constant variable, and exactly 1 for equal labellings.
    """
    total = float(joint.row_totals.sum())
    if not total:
        return math.nan
    shares = joint.weights / total
    given_x = _surprise(joint.weights, joint.rows, joint.row_totals)
    everywhere = np.zeros(len(joint.column_totals), np.int64)
    of_y = _surprise(joint.column_totals, everywhere, np.array([total]))
    information = float((shares * (of_y.take(joint.columns) - given_x)).sum())
    extra_information, extra_variation = _corrections(joint, total, method)
    information = max(information + extra_information, 0.0)
    if method.normalize == "none":
        return information
    given_y = _surprise(joint.weights, joint.columns, joint.column_totals)
    variation = float((shares * (given_x + given_y)).sum()) + extra_variation
    if method.normalize == "ami":
        return _adjusted(joint, total, variation)
    return information / (information + variation / 2) if information or variation else math.nan


def _surprise(weights: Floats, groups: Ints, group_totals: Floats) -> Floats:
    """Returns ln(total of its group / weight) for each weight."""
    rest = group_totals.take(groups)
    rest -= weights
    # If one weight is nearly its whole group, subtracting it loses digits, so its peers are added.
    top = weights.argmax()
    beside_top = groups == groups[top]
    beside_top[top] = False
    rest[top] = weights[beside_top].sum()
    # Only an empty or negligible column divides badly, and no cell refers to one.
    with np.errstate(all="ignore"):
        rest /= weights
    return np.log1p(rest, out=rest)


def _corrections(joint: Joint, total: float, method: Estimation) -> tuple[float, float]:
    """Returns what Miller and Madow's (occupied - 1) / 2n in each entropy adds to I and to V."""
    if method.estimator != "miller_madow":
        return 0.0, 0.0
    margins, cells = sum(joint.occupied), len(joint.weights)
    return (margins - cells - 1) / (2 * total), (2 * cells - margins) / (2 * total)


def _adjusted(joint: Joint, total: float, variation: float) -> float:
    if any(labels in (1, total) for labels in joint.occupied):
        # One label, or a label each: all pairings are alike, so none beats chance.
        return 0.0 if variation else math.nan
    return 1 - variation / expected_variation(joint.row_totals, joint.column_totals)
