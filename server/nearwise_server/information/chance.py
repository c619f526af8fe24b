"""The variation of information that two labellings have by chance, which AMI corrects for."""

import math

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.limits import AMI_OBSERVATIONS, check_limit
from nearwise_server.core.parallel import check_cancelled, spans
from nearwise_server.jit.decorators import inline, kernel

_NEGLIGIBLE = 1e-25
_PAIRS_A_CHUNK = 4096


@inline
def _cell_variation(count: float, a: float, b: float) -> float:
    if count == 0:
        return 0.0
    return count * (math.log1p((a - count) / count) + math.log1p((b - count) / count))


@inline
def _expected_cell_variation(a: float, b: float, n: float) -> float:
    """Averages over a cell's hypergeometric count.

    The odds are carried outwards from the mode by their ratios. That needs no factorials, whose
    logarithms lose digits, and it can stop where the tail no longer matters.
    """
    mode = min(max(np.floor((a + 1) * (b + 1) / (n + 2)), a + b - n), min(a, b))
    mass, total = 1.0, _cell_variation(mode, a, b)
    count, odds = mode, 1.0
    while odds > _NEGLIGIBLE and count < min(a, b):
        odds *= (a - count) * (b - count) / ((count + 1) * (n - a - b + count + 1))
        count += 1
        mass += odds
        total += odds * _cell_variation(count, a, b)
    count, odds = mode, 1.0
    while odds > _NEGLIGIBLE and count > max(0.0, a + b - n):
        odds *= count * (n - a - b + count) / ((a - count + 1) * (b - count + 1))
        count -= 1
        mass += odds
        total += odds * _cell_variation(count, a, b)
    return total / mass


@kernel
def _expect(a: float, column_totals: Floats, n: float, expected: Floats) -> None:
    for j in range(len(column_totals)):
        expected[j] = _expected_cell_variation(a, column_totals[j], n)


def expected_variation(row_totals: Floats, column_totals: Floats) -> float:
    """Returns the mean of H(x|y) + H(y|x) over all pairings of two variables' observations."""
    n = float(row_totals.sum())
    check_limit("the number of observations for ami", int(n), AMI_OBSERVATIONS)
    # Labels of equal size contribute equally, and n observations have under sqrt(2n) sizes.
    sizes = [np.unique(side[side > 0], return_counts=True) for side in (row_totals, column_totals)]
    (few, few_repeats), (many, many_repeats) = sorted(sizes, key=lambda side: len(side[0]))
    expected, parts = np.empty(len(many)), []
    for size, repeats in zip(few.tolist(), few_repeats.tolist(), strict=True):
        for start, stop in spans(len(many), _PAIRS_A_CHUNK):
            check_cancelled()
            _expect(size, many[start:stop], n, expected[start:stop])
        parts.append(repeats * (expected * many_repeats).sum())
    return math.fsum(parts) / n
