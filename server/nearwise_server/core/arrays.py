"""Names for array types, and helpers for rows that are stored back to back."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Codes = NDArray[np.int32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def offsets_of(lengths: Array) -> Ints:
    """Returns where each row starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def row_of(offsets: Ints, entry: int) -> int:
    """Returns the row that holds an entry."""
    return int(np.searchsorted(offsets, entry, side="right")) - 1


def cut_by_size(sizes: Array, most: int) -> Iterator[tuple[int, int]]:
    """Cuts rows into (start, stop) spans whose sizes total `most` at most, or of a single row."""
    offsets, start = offsets_of(sizes), 0
    while start < len(sizes):
        stop = max(row_of(offsets, offsets[start] + most), start + 1)
        yield start, stop
        start = stop
