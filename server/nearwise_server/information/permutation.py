"""Monte Carlo p-values: how often shuffled data gives a statistic as large as the real data's."""

import zlib
from collections.abc import Callable

import numpy as np

from nearwise_server.core.arrays import Array, Floats
from nearwise_server.core.parallel import check_cancelled

USUAL_DRAWS = 10_000
# With this many observations expected in every cell, chi-square's tail can stand for the draws.
LARGE_EXPECTATION = 20
# Drawing stops after this many statistics have reached the observed one. The p-value then has a
# relative error of about a tenth.
_ENOUGH = 100
_FIRST_BATCH = 256
_CELLS_A_BATCH = 1 << 18
# Equal statistics can differ in their last bits, and must still count as ties.
_ROUNDING = 1e-9


def random_for(*counts: Array) -> np.random.Generator:
    """Seeds from the data: a repeated call agrees, and no two inputs share a sampling error."""
    return np.random.default_rng([zlib.crc32(each.astype("<i8").tobytes()) for each in counts])


def sequential_p_value(
    observed: float, draw: Callable[[int], Floats], cells_a_draw: int, most_draws: int
) -> float:
    """Besag and Clifford's test, which is exact and takes few draws unless the p-value is small.

    `draw(n)` gives the statistic of n shuffles.
    """
    least, largest_batch = (
        observed - _ROUNDING * (1 + abs(observed)),
        _CELLS_A_BATCH // cells_a_draw,
    )
    drawn = reached = 0
    while drawn < most_draws:
        check_cancelled()
        size = max(min(max(drawn, _FIRST_BATCH), largest_batch, most_draws - drawn), 1)
        positions = np.flatnonzero(draw(size) >= least)
        if reached + len(positions) >= _ENOUGH:
            return _ENOUGH / (drawn + int(positions[_ENOUGH - reached - 1]) + 1)
        drawn, reached = drawn + size, reached + len(positions)
    return (reached + 1) / (drawn + 1)
