"""Cuts a large input into spans that each fit one request."""

import itertools
from typing import Protocol

import numpy as np

from nearwise._errors import InvalidInput
from nearwise._types import Ints

# The server takes 64 MiB, but parts of this size reuse their memory and move twice as fast.
PART_BYTES = 4 << 20
PAIRS_PER_CALL = 250_000


class Sized(Protocol):
    """Rows whose size on the wire can be estimated."""

    @property
    def nbytes(self) -> int: ...

    def __len__(self) -> int: ...

    def sizes(self) -> Ints:
        """Returns each row's bytes. Called only if the whole is too large."""


def spans(*, most_rows: int = 1 << 62, **inputs: Sized | None) -> list[slice]:
    """Returns at least one span over inputs that go row by row together."""
    given = {name: rows for name, rows in inputs.items() if rows is not None}
    (first, count), *others = ((name, len(rows)) for name, rows in given.items())
    for name, length in others:
        if length != count:
            raise InvalidInput(f"{first} has {count:,} rows, but {name} has {length:,}")
    if count <= most_rows and sum(rows.nbytes for rows in given.values()) <= PART_BYTES:
        return [slice(0, count)]
    return cut(np.sum([rows.sizes() for rows in given.values()], axis=0), most_rows)


def cut(sizes: Ints, most_rows: int) -> list[slice]:
    """Returns at least one span over rows of these sizes. A row that is too large goes alone."""
    ends, cuts = np.cumsum(sizes), [0]
    while (start := cuts[-1]) < len(sizes):
        budget = PART_BYTES + (ends[start - 1] if start else 0)
        fitting = int(np.searchsorted(ends, budget, "right"))
        cuts.append(min(max(fitting, start + 1), start + most_rows))
    return list(itertools.starmap(slice, itertools.pairwise(cuts))) or [slice(0, 0)]
