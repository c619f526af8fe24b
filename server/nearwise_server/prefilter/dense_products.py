"""Products of dense rows, from 0 to 1, as the 16-bit levels that the prefilter selects from."""

import numpy as np

from nearwise_server.core.arrays import Array
from nearwise_server.jit import simd_f32
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.simd_f32 import STRIP, add_product
from nearwise_server.prefilter.index import BLOCK

TOP_LEVEL = 65000
NO_LEVELS = np.empty((0, 0), np.uint16)

# The sums of this many queries fill the registers.
_GROUP = 6
# So many stored values stay in the core's cache for all the queries.
_CACHED_VALUES = 1 << 16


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
    """Returns the level of each query's product with each of some `tiled` vectors."""
    levels = np.empty((len(queries), len(vectors)), np.uint16)
    tiles = vectors.reshape(-1, vectors.shape[1] * BLOCK)
    products = np.empty(_GROUP * BLOCK, np.float32)
    _fill_levels(queries, tiles, _CACHED_VALUES // tiles.shape[1] + 1, products, levels)
    return levels


@inline
def _multiply(queries: Array, first: int, tile: Array, products: Array) -> None:
    """Takes six queries from `first` on, and repeats the last if there are fewer."""
    last = len(queries) - 1
    u, v, w = queries[first], queries[min(first + 1, last)], queries[min(first + 2, last)]
    x, y = queries[min(first + 3, last)], queries[min(first + 4, last)]
    z = queries[min(first + 5, last)]
    for start in range(0, BLOCK, STRIP):
        a = b = c = d = e = f = simd_f32.filled(np.float32(0))
        for k in range(len(u)):
            strip = simd_f32.load(tile, k * BLOCK + start)
            a, b = add_product(a, strip, u[k]), add_product(b, strip, v[k])
            c, d = add_product(c, strip, w[k]), add_product(d, strip, x[k])
            e, f = add_product(e, strip, y[k]), add_product(f, strip, z[k])
        for row, sums in enumerate((a, b, c, d, e, f)):
            simd_f32.store(products, row * BLOCK + start, sums)


@kernel
def _fill_levels(queries: Array, tiles: Array, run: int, products: Array, levels: Array) -> None:
    for start in range(0, len(tiles), run):
        for first in range(0, len(queries), _GROUP):
            for tile in range(start, min(start + run, len(tiles))):
                _multiply(queries, first, tiles[tile], products)
                for row in range(min(_GROUP, len(queries) - first)):
                    given, narrowed = products[row * BLOCK :], levels[first + row][tile * BLOCK :]
                    for i in range(BLOCK):
                        narrowed[i] = level_of(given[i])
