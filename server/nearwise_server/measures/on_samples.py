"""The measures between two samples of raw numbers, which go by their distribution functions."""

import numpy as np

from nearwise_server.core.arrays import Floats


def _gaps(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Returns the distinct values, and the gap between the two functions at each."""
    left, right = np.sort(left), np.sort(right)
    values = np.union1d(left, right)
    below_left, below_right = (side.searchsorted(values, "right") for side in (left, right))
    # In integers, so that equal shares leave exactly nothing.
    apart = np.abs(below_left * len(right) - below_right * len(left))
    return values, apart / (len(left) * len(right))


def ks(left: Floats, right: Floats) -> float:
    return float(_gaps(left, right)[1].max())


@np.errstate(over="ignore")
def wasserstein(left: Floats, right: Floats) -> float:
    values, gaps = _gaps(left, right)
    moved = np.flatnonzero(gaps)
    # Halves, because two finite numbers can be more than the largest float apart.
    return float(2 * (gaps[moved] * (values[moved + 1] / 2 - values[moved] / 2)).sum())
