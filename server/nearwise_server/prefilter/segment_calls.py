"""Calls the search kernel for one segment after another, without typing its arguments each time.

numba picks a kernel's compiled form by a fingerprint of its arguments' types. For this kernel's
seventy arrays that takes ten times as long as the call, and holds the interpreter's lock. Here the
fingerprints, which are a private part of numba, are taken once a segment and once a batch.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba._dispatcher import compute_fingerprint

from nearwise_server.prefilter.best_first import Candidates
from nearwise_server.prefilter.segment_search import search_segment

_compiled: dict[tuple[bytes, bytes], Callable[..., bool]] = {}


def types_of(segment: Candidates) -> bytes:
    return bytes(compute_fingerprint(segment))


class SegmentCalls:
    """For calls whose arguments, but for the segment, keep the types that they first have."""

    def __init__(self) -> None:
        self._other_types = b""

    def search(self, segment_types: bytes, *arguments: Any) -> bool:
        """Takes `types_of` the segment, and then the arguments of `search_segment`."""
        if not self._other_types:
            formula, rules, probes, _, products, _scratch, *rest = arguments
            self._other_types = compute_fingerprint((formula, rules, probes, products, *rest))
        key = segment_types, self._other_types
        if key not in _compiled:
            kernel: Any = search_segment
            _compiled[key] = kernel.compile(tuple(map(numba.typeof, arguments)))
        return _compiled[key](*arguments)
