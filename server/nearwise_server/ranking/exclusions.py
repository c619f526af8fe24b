"""The ids that each query of a batch leaves out of its hits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Bools, Codes, Ints, offsets_of
from nearwise_server.jit.decorators import inline


class Exclusions(NamedTuple):
    """Id codes in CSR form, ascending within each query. With no codes, `offsets` is not read."""

    offsets: Ints
    codes: Codes

    @staticmethod
    def of(lists: Sequence[Codes]) -> "Exclusions":
        """Takes each query's codes in any order. Those of absent ids do no harm."""
        offsets = offsets_of(np.array([len(codes) for codes in lists]))
        return Exclusions(offsets, np.concatenate([NO_EXCLUSIONS.codes, *map(np.sort, lists)]))

    def between(self, start: int, stop: int) -> "Exclusions":
        return Exclusions(self.offsets[start : stop + 1], self.codes)

    def take(self, queries: Ints) -> "Exclusions":
        if not len(self.codes):
            return self
        return Exclusions.of([self.codes[self.offsets[q] : self.offsets[q + 1]] for q in queries])

    def keeping(self, kept: Bools, codes: Codes) -> "Exclusions":
        """Keeps some entries, under new codes that are in the same order."""
        return Exclusions(offsets_of(kept)[self.offsets], codes)


NO_EXCLUSIONS = Exclusions(np.empty(0, np.int64), np.empty(0, np.int32))


@inline
def is_excluded(exclusions: Exclusions, query: int, code: int) -> bool:
    if not len(exclusions.codes):
        return False
    low, high = exclusions.offsets[query], exclusions.offsets[query + 1]
    while low < high:
        middle = (low + high) >> 1
        if exclusions.codes[middle] == code:
            return True
        low, high = (middle + 1, high) if exclusions.codes[middle] < code else (low, middle)
    return False
