"""Products of dense rows, from 0 to 1, as the 16-bit levels that the filter selects from."""

import numpy as np

from nearwise_server.arrays import Array
from nearwise_server.compiled import inline, kernel
from nearwise_server.work import spans

TOP_LEVEL = 65000
NO_LEVELS = np.empty((0, 0), np.uint16)

# So many float32 products are still in the core's cache when they are narrowed.
_CELLS_PER_TILE = 1 << 17


@inline
def level_of(product: float) -> np.int32:
    """Rounds down, and gives 0 for NaN."""
    level, highest = product * np.float32(TOP_LEVEL), np.float32(65535)
    return np.int32((level if level < highest else highest) if level > 0 else np.float32(0))


@inline
def slack_for(width: int) -> float:
    """Returns the levels that rounding can take from a product of vectors of norm 1 at most."""
    return 1.1 + (width + 4) * 2.0**-23 * TOP_LEVEL


def multiplied(queries: Array, vectors: Array) -> Array:
    """Returns the level of each query's product with each vector."""
    levels = np.empty((len(queries), len(vectors)), np.uint16)
    for start, stop in spans(len(vectors), _CELLS_PER_TILE // len(queries) + 1):
        _narrow(queries @ vectors[start:stop].T, levels, start)
    return levels


@kernel
def _narrow(products: Array, levels: Array, start: int) -> None:
    for query in range(len(products)):
        given, narrowed = products[query], levels[query][start:]
        for i in range(len(given)):
            narrowed[i] = level_of(given[i])
