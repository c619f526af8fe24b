"""Bins for numbers: where they are cut, and which one a number falls in."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nearwise_server.core.arrays import Codes, Floats
from nearwise_server.jit.decorators import kernel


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
    cuts, heavy = _shared_cuts(ordered, count)
    successors = ordered.searchsorted(heavy, side="right")
    cuts = np.unique(np.concatenate((cuts, heavy, ordered[successors[successors < len(ordered)]])))
    return cuts[np.diff(ordered.searchsorted(cuts), prepend=0) > 0]


def _shared_cuts(ordered: Floats, count: int) -> tuple[Floats, Floats]:
    """Returns the cuts among ordinary values, and the heavy values, which each fill a whole bin.

    A heavy value keeps one bin, and the others share the bins that are left.
    """
    heavy = np.empty(0)
    while len(ordered):
        # A heavy value between ordinary ones also cuts one of their bins in two.
        places = np.unique(ordered.searchsorted(heavy))
        left = count - len(heavy) - np.count_nonzero((places > 0) & (places < len(ordered)))
        rank, remainder = np.divmod(np.arange(1, left) * (len(ordered) - 1), left)
        below, above, share = ordered[rank], ordered[rank + (remainder > 0)], remainder / left
        cuts = (below * (1 - share) + above * share).clip(below, above)
        tied = cuts[cuts == np.append(ordered[0], cuts[:-1])]
        if not len(tied):
            return cuts, heavy
        heavy, ordered = np.union1d(heavy, tied), ordered[~np.isin(ordered, tied)]
    return np.empty(0), heavy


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
