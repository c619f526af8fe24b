"""Two rows laid side by side, and the sums that every definition is built from.

Definitions read aligned vectors, so each is written once for sparse and dense rows alike.
"""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.logarithm import log

# Products of four weights in this range, and sums of them, neither overflow nor vanish.
SMALLEST_ORDINARY, LARGEST_ORDINARY = 1e-60, 1e60

# Long sums are added in runs, which keeps their rounding error within the stated accuracy.
RUN = 2048
# So many terms keep that accuracy even when they are added one by one.
IN_ORDER = 8192


class Pair(NamedTuple):
    """Scratch space with a position for each feature that either row has."""

    features: Codes
    x: Floats  # The raw weights.
    y: Floats
    u: Floats  # The weights after weighting, scaling or smoothing.
    v: Floats
    feature_weights: Floats  # Each feature's number from the formula.
    terms: Floats  # What each feature adds to the score. One more stands for all absent features.


def new_pair(capacity: int) -> Pair:
    """Returns room for rows whose lengths add up to `capacity`."""
    return Pair(np.empty(capacity + 1, np.int32), *np.empty((6, capacity + 1)))


@inline
def _append(rows: Rows, start: int, stop: int, features: Codes, own: Floats, other: Floats) -> int:
    """Copies entries that only one side has, and returns their number."""
    for i in range(stop - start):
        entry = np.uint64(start + i)
        features[i], own[i], other[i] = rows.features[entry], rows.weights[entry], 0.0
    return stop - start


@inline
def _merge(left: Rows, left_row: int, right: Rows, right_row: int, pair: Pair) -> int:
    i, left_stop = left.offsets[left_row], left.offsets[left_row + 1]
    j, right_stop = right.offsets[right_row], right.offsets[right_row + 1]
    count = 0
    while i < left_stop and j < right_stop:
        a, b, at = left.features[np.uint64(i)], right.features[np.uint64(j)], np.uint64(count)
        # A weight whose turn has not come goes one place on, where the next step overwrites it.
        # That spares a branch which cannot be predicted.
        pair.features[at], pair.x[at], pair.y[at] = min(a, b), 0.0, 0.0
        pair.x[at + np.uint64(a > b)] = left.weights[np.uint64(i)]
        pair.y[at + np.uint64(b > a)] = right.weights[np.uint64(j)]
        i, j, count = i + (a <= b), j + (b <= a), count + 1
    features, x, y = pair.features[count:], pair.x[count:], pair.y[count:]
    if i < left_stop:
        return count + _append(left, i, left_stop, features, x, y)
    return count + _append(right, j, right_stop, features, y, x)


@inline
def _copy(rows: Rows, row: int, pair: Pair, target: Floats) -> int:
    weights = rows.weights[rows.offsets[row] : rows.offsets[row + 1]]
    for i in range(len(weights)):
        pair.features[i], target[i] = i, weights[i]
    return len(weights)


@inline
def frequency_of(formula: Formula, feature: int) -> int:
    at = np.uint32(feature)
    return int(formula.frequencies[at]) if at < len(formula.frequencies) else 0


@inline
def feature_weight(formula: Formula, feature: int) -> float:
    """IDF is worked out from the frequency, since a table by feature would not outlive a write."""
    table = formula.feature_weights
    if not formula.by_frequency:
        at = np.uint32(feature)
        return float(table[at]) if at < len(table) else formula.unseen_weight
    at = np.uint32(frequency_of(formula, feature))
    return formula.unseen_weight - float(table[at] if at < len(table) else log(1.0 + at))


@inline
def _look_up_feature_weights(formula: Formula, pair: Pair, count: int) -> None:
    feature_weights = pair.feature_weights[:count]
    for i in range(count):
        feature_weights[i] = feature_weight(formula, pair.features[i])


@inline
def align(formula: Formula, left: Rows, i: int, right: Rows, j: int, pair: Pair) -> int:
    """Fills `x`, `y` and `feature_weights` from two rows, and returns the number of positions."""
    if formula.dense:
        _copy(left, i, pair, pair.x)
        count = _copy(right, j, pair, pair.y)
    else:
        count = _merge(left, i, right, j, pair)
    _look_up_feature_weights(formula, pair, count)
    return count


@inline
def load(formula: Formula, rows: Rows, row: int, pair: Pair) -> int:
    """Fills `x` and `feature_weights` from one row, and returns the number of positions."""
    if formula.dense:
        count = _copy(rows, row, pair, pair.x)
    else:
        count = _append(
            rows, rows.offsets[row], rows.offsets[row + 1], pair.features, pair.x, pair.y
        )
    _look_up_feature_weights(formula, pair, count)
    return count


@inline
def shared_count(pair: Pair, count: int) -> int:
    shared = 0
    for i in range(count):
        shared += (pair.x[i] != 0) & (pair.y[i] != 0)
    return shared


@inline
def support_size(formula: Formula, pair: Pair, count: int) -> float:
    """Returns the number of live features, plus those of the pair that are not."""
    if formula.dense:
        return float(count)
    unseen = 0
    for i in range(count):
        unseen += frequency_of(formula, pair.features[i]) == 0
    return formula.live_features + unseen


@helper
def total(values: Floats) -> float:
    """Adds in an order that depends on the length alone, so that every caller gets one result."""
    result, whole = 0.0, len(values) & ~3
    for start in range(0, whole, RUN):
        run = values[start : min(start + RUN, whole)]
        a = b = c = d = 0.0
        for i in range(len(run) // 4):
            a, b, c, d = a + run[4 * i], b + run[4 * i + 1], c + run[4 * i + 2], d + run[4 * i + 3]
        result += (a + c) + (b + d)
    for value in values[whole:]:
        result += value
    return result


@inline
def total_in_order(values: Floats, scale: float) -> float:
    """Returns the total of values times a power of two. It does not depend on where zeros are."""
    result = 0.0
    for start in range(0, len(values), IN_ORDER):
        run = 0.0
        for value in values[start : start + IN_ORDER]:
            run += value * scale
        result += run
    return result


@helper
def inner(left: Floats, right: Floats, terms: Floats) -> float:
    """Returns a dot product, and leaves its terms."""
    for i in range(len(terms)):
        terms[i] = left[i] * right[i]
    return total(terms)


@helper
def three_products(u: Floats, v: Floats, terms: Floats) -> tuple[float, float, float]:
    """Returns u.v, u.u and v.v, and leaves the terms of the first.

    Added one by one, they do not depend on where the zeros are, so a matrix can skip those.
    """
    if len(terms) > IN_ORDER:
        uu, vv = inner(u, u, terms), inner(v, v, terms)
        return inner(u, v, terms), uu, vv
    uv = uu = vv = 0.0
    for i in range(len(terms)):
        terms[i] = u[i] * v[i]
        uv, uu, vv = uv + terms[i], uu + u[i] * u[i], vv + v[i] * v[i]
    return uv, uu, vv


@helper
def peak(values: Floats) -> float:
    # Magnitudes order as their bits do, and a maximum of integers vectorises.
    largest = np.int64(0)
    for i in range(len(values)):
        largest = max(np.float64(abs(values[i])).view(np.int64), largest)
    return float(np.int64(largest).view(np.float64))


@inline
def is_ordinary(largest: float) -> bool:
    return largest == 0 or SMALLEST_ORDINARY <= largest <= LARGEST_ORDINARY


@helper
def scale_for(largest: float) -> float:
    """Returns 1, or the power of two that brings an extreme magnitude near 1 without rounding."""
    return 1.0 if is_ordinary(largest) else math.ldexp(1.0, -max(math.frexp(largest)[1], -1000))
