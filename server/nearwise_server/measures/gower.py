"""Gower's distance between records, and the table of columns that it reads."""

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.items.attributes import Attribute, Attributes
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.measures import formula as f
from nearwise_server.measures.differences import gap
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.moments import Moments
from nearwise_server.measures.pair import Pair, total

# Its own rows of the table. An ordinal column's positions are feature_weights[FIRST:LAST].
KIND, FIRST, LAST = range(f.SPREAD + 1, f.SPREAD + 4)
# The kinds. LEVELS has a position for each level, and RANKS the distinct values in order.
MATCH, ASYMMETRIC, NUMERIC, LEVELS, RANKS = range(5)


@inline
def _position(formula: Formula, column: int, value: float) -> float:
    """Places a value on its column's line. One that has no rank goes between two that have."""
    kind, first = formula.table[KIND, column], int(formula.table[FIRST, column])
    if kind < LEVELS:
        return value
    if kind == LEVELS:
        return float(formula.feature_weights[first + int(value)])
    low, high, seen = first, int(formula.table[LAST, column]), False
    while low < high:
        middle = (low + high) // 2
        seen |= formula.feature_weights[middle] == value
        low, high = (middle + 1, high) if formula.feature_weights[middle] < value else (low, middle)
    return low - first - (0.0 if seen else 0.5)


@helper
def gower(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    table, counted, terms = formula.table, pair.u[:count], pair.terms[:count]
    for i in range(count):
        a, b, kind = pair.x[i], pair.y[i], table[KIND, i]
        counted[i] = terms[i] = 0.0
        if a != a or b != b or (kind == ASYMMETRIC and a == 0 and b == 0):
            continue
        apart = 1.0 if a != b else 0.0
        if kind >= NUMERIC:
            apart = abs(gap(_position(formula, i, a), _position(formula, i, b), table[f.SCALE, i]))
            apart = min(apart / table[f.SPREAD, i], 1.0) if apart else 0.0
        counted[i], terms[i] = table[f.WEIGHT, i], table[f.WEIGHT, i] * apart
    weight = total(counted)
    return total(terms) / weight, 1 / weight


@kernel
def place(formula: Formula, records: Floats) -> None:
    """Replaces the values of a matrix of records by their positions."""
    for row in range(records.shape[0]):
        for column in range(records.shape[1]):
            value = records[row, column]
            if value == value:
                records[row, column] = _position(formula, column, value)


def fit_columns(attributes: Attributes, moments: Moments | None) -> tuple[Floats, Floats]:
    """Returns the table and the ordinal positions. With no collection, the schema must say all."""
    table, positions = np.zeros((LAST + 1, len(attributes))), [np.empty(0)]
    for column, attribute in enumerate(attributes):
        kind, scale, spread, numbers = _fit_column(attribute, column, moments)
        first = table[LAST, column - 1]
        table[:, column] = attribute.weight, scale, spread, kind, first, first + len(numbers)
        positions.append(numbers)
    return table, np.concatenate(positions)


def _fit_column(
    attribute: Attribute, column: int, moments: Moments | None
) -> tuple[int, float, float, Floats]:
    none = np.empty(0)
    if attribute.kind not in ("numeric", "ordinal"):
        return ASYMMETRIC if attribute.kind == "asymmetric_binary" else MATCH, 1, 1, none
    if attribute.range is not None:
        return NUMERIC, 1, attribute.range * attribute.ticks, none
    if attribute.levels is not None:
        positions = np.array(attribute.positions or range(len(attribute.levels)), np.float64)
        return LEVELS, 1, np.ptp(positions), positions
    if moments is None:
        needed = "range" if attribute.kind == "numeric" else "levels"
        raise InvalidInput(
            f"column {quote(attribute.name)} needs its `{needed}`, as there is no collection "
            "to fit on; give that in the schema, or compare within a collection"
        )
    if attribute.kind == "numeric":
        return NUMERIC, moments.scale[column], moments.span[column], none
    distinct = moments.distinct(column)
    return RANKS, 1, max(len(distinct) - 1, 0), distinct
