"""Bins for numbers: where they are cut, and which one a number falls in."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nearwise_server.core.arrays import Codes, Floats
from nearwise_server.jit.decorators import kernel

BINS = 100_000


@dataclass(frozen=True, slots=True)
class Bins:
    """A number of bins cut at quantiles, or else rising cut points. The end bins are open."""

    count: int | None = None
    edges: tuple[float, ...] = ()

    def cut_points(self, numbers: Floats) -> Floats:
        if self.count is None:
            return np.array(self.edges, np.float64)
        ordered = numbers[np.isfinite(numbers)]
        ordered.sort()
        return _quantile_cuts(ordered, self.count) if len(ordered) else np.empty(0)


def _quantile_cuts(ordered: Floats, count: int) -> Floats:
    """Cuts at interpolated quantiles, but leaves no bin empty and hides no value behind a tie."""
    if ordered[0] == ordered[-1] and count > 1:
        # The one value gets a bin to itself, so that a move to either side shows.
        return np.array([ordered[0], math.nextafter(ordered[0], math.inf)])
    rank, remainder = np.divmod(np.arange(1, count) * (len(ordered) - 1), count)
    below, above, share = ordered[rank], ordered[rank + (remainder > 0)], remainder / count
    cuts = (below * (1 - share) + above * share).clip(below, above)
    # A value that fills a whole bin keeps that bin to itself, by a cut at the next value up.
    tied = cuts[cuts == np.append(ordered[0], cuts[:-1])]
    successors = ordered.searchsorted(tied, side="right")
    cuts = np.union1d(cuts, ordered[successors[successors < len(ordered)]])
    return cuts[np.diff(ordered.searchsorted(cuts), prepend=0) > 0]


@kernel
def _place(numbers: Floats, cuts: Floats, codes: Codes) -> None:
    """Counts the cuts at or below each number, by a binary search.

    All the numbers take each step together, which leaves no branch to mispredict.
    """
    size = len(cuts) + 1
    while size > 1:
        half = size >> 1
        for i in range(len(numbers)):
            codes[i] += half & -np.int32(cuts[np.uint32(codes[i] + half - 1)] <= numbers[i])
        size -= half


def bin_codes(numbers: Floats, cuts: Floats) -> Codes:
    """Returns each number's bin. A number equal to a cut point falls in the bin above it."""
    codes = np.zeros(len(numbers), np.int32)
    _place(numbers, cuts, codes)
    return codes


def bin_names(cuts: Floats) -> list[str]:
    return [f"[{low}, {high})" for low, high in pairwise([-np.inf, *cuts.tolist(), np.inf])]
