"""Dot products of dense vectors whose norms are 1 at most, quantised to int16, as 16-bit levels.

The vectors take half the memory traffic of float32, which limits a single query, and their products
take half the instructions, which limits a batch.
"""

import math

import numpy as np

from nearwise_server.core.arrays import Array
from nearwise_server.core.parallel import CORES, in_parallel, spans
from nearwise_server.jit import simd_i16
from nearwise_server.jit.decorators import inline, kernel
from nearwise_server.jit.prefetch import prefetch
from nearwise_server.jit.simd_i16 import LANES, add_products
from nearwise_server.prefilter.index import BLOCK, UNIT_LENGTH

_SHIFT = 14
TOP_LEVEL = UNIT_LENGTH**2 / (1 << _SHIFT)  # The level of a product of 1.
NO_LEVELS = np.empty((0, 0), np.uint16)
# The sums of this many queries fill the registers.
GROUP = 6
# Below this many stored pairs of values, handing half to another core costs more than it saves.
LEAST_SHARED_PAIRS = 1 << 21

# So many stored pairs stay in the core's cache for all the queries.
_CACHED_PAIRS = 1 << 16


@inline
def slack_for(pairs: int) -> float:
    """Returns the levels that quantisation can take from a product, by Cauchy-Schwarz."""
    error = math.sqrt(2 * pairs) * 0.501  # The largest norm of a vector's rounding errors.
    return 1 + (2 * UNIT_LENGTH + error) * error / (1 << _SHIFT)


def multiplied(queries: Array, vectors: Array, *, on_all_cores: bool = False) -> Array:
    """Returns the level of each query's product with each of some `tiled` vectors."""
    levels = np.empty((len(queries), len(vectors)), np.uint16)
    tiles = vectors.reshape(-1, vectors.shape[1] * BLOCK)
    run = _CACHED_PAIRS // tiles.shape[1] + 1

    def fill(span: tuple[int, int]) -> None:
        _fill_levels(queries, tiles, *span, run, np.empty(GROUP * BLOCK, np.int32), levels)

    if on_all_cores and vectors.size >= LEAST_SHARED_PAIRS:
        list(in_parallel(fill, spans(len(tiles), -(-len(tiles) // CORES))))
    else:
        fill((0, len(tiles)))
    return levels


@inline
def _multiply_group(queries: Array, first: int, tile: Array, products: Array) -> None:
    """Takes six queries from `first` on, and repeats the last if there are fewer."""
    last = len(queries) - 1
    u, v, w = queries[first], queries[min(first + 1, last)], queries[min(first + 2, last)]
    x, y = queries[min(first + 3, last)], queries[min(first + 4, last)]
    z = queries[min(first + 5, last)]
    for start in range(0, BLOCK, LANES):
        a = b = c = d = e = f = simd_i16.zeros(0)
        for k in range(len(u)):
            pairs = simd_i16.load(tile, k * BLOCK + start)
            # The processor cannot foresee these strides, so the next tile is fetched in order.
            prefetch(tile, len(tile) + start * len(u) + k * LANES)
            prefetch(tile, len(tile) + start * len(u) + k * LANES + LANES // 2)
            a, b = add_products(a, pairs, u[k]), add_products(b, pairs, v[k])
            c, d = add_products(c, pairs, w[k]), add_products(d, pairs, x[k])
            e, f = add_products(e, pairs, y[k]), add_products(f, pairs, z[k])
        for row, sums in enumerate((a, b, c, d, e, f)):
            simd_i16.store(products, row * BLOCK + start, sums)


@inline
def _multiply_one(query: Array, tile: Array, products: Array) -> None:
    for start in range(0, BLOCK, 4 * LANES):
        a = b = c = d = simd_i16.zeros(0)
        for k in range(len(query)):
            at, pair = k * BLOCK + start, query[k]
            a = add_products(a, simd_i16.load(tile, at), pair)
            b = add_products(b, simd_i16.load(tile, at + LANES), pair)
            c = add_products(c, simd_i16.load(tile, at + 2 * LANES), pair)
            d = add_products(d, simd_i16.load(tile, at + 3 * LANES), pair)
        for part, sums in enumerate((a, b, c, d)):
            simd_i16.store(products, start + part * LANES, sums)


@kernel
def _fill_levels(
    queries: Array, tiles: Array, begin: int, end: int, run: int, products: Array, levels: Array
) -> None:
    for start in range(begin, end, run):
        for first in range(0, len(queries), GROUP):
            for tile in range(start, min(start + run, end)):
                if first == len(queries) - 1:
                    _multiply_one(queries[first], tiles[tile], products)
                else:
                    _multiply_group(queries, first, tiles[tile], products)
                for row in range(min(GROUP, len(queries) - first)):
                    given, narrowed = products[row * BLOCK :], levels[first + row][tile * BLOCK :]
                    for i in range(BLOCK):
                        narrowed[i] = min(max(given[i] >> _SHIFT, 0), 65535)
