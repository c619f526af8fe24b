"""Narrows a segment's users to about as many as are wanted, given each one's sum of weights.

A user's key is the square of its similarity. Hundreds of neighbours would keep a heap busy, so as
in Floyd-Rivest selection a sample gives a threshold that few more than enough keys reach, and a
histogram of those narrows them further.
"""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from nearwise_server.collection.segments import SEGMENT_ROWS
from nearwise_server.core.arrays import Array, Bools, Codes, Floats, Ints
from nearwise_server.jit import simd_u16
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.jit.simd_u16 import LANES
from nearwise_server.prefilter.index import (
    BLOCK,
    Layout,
    aligned_zeros,
)

# A histogram's bin is the top of a float32: its exponent, and four bits of its fraction.
_BIN_SHIFT = 19
_FIRST_BIN, _BINS = 127 << 4, 31 << 4
_SAMPLE_STEP = 64


class Scratch(NamedTuple):
    sums: Array  # One uint16 a position.
    column_starts: Ints
    column_weights: Array
    histogram: Codes  # All 0 between uses.
    keys: Floats  # Of the candidates: the square of their similarity.
    positions: Codes
    masks: Array  # A bit for each candidate among the positions from one of `mask_starts`.
    mask_starts: Codes
    common_sizes: Floats  # By block: the size of all its rows, or 0.
    roots: Floats  # The square root of its least size.
    inverse_roots: Floats


class ThreadScratch(threading.local):
    def __init__(self) -> None:
        # A profile has fewer than 2 ** 16 weights above 0.
        self.arrays = Scratch(
            aligned_zeros(SEGMENT_ROWS, np.uint16),
            np.empty(1 << 16, np.int64),
            np.empty(1 << 16, np.uint16),
            np.zeros(_BINS, np.int32),
            np.empty(SEGMENT_ROWS),
            np.empty(SEGMENT_ROWS, np.int32),
            np.empty(SEGMENT_ROWS // LANES + 1, np.uint64),
            np.empty(SEGMENT_ROWS // LANES + 1, np.int32),
            *np.empty((3, SEGMENT_ROWS // BLOCK)),
        )


@inline
def _bin_of(key: float) -> int:
    bits: Any = np.float32(key).view(np.int32)
    return int(max((bits >> _BIN_SHIFT) - _FIRST_BIN, 0))


@inline
def _least_in(histogram_bin: int) -> float:
    """Errs low, as a key may have been rounded up into its bin."""
    edge = np.int32(histogram_bin + _FIRST_BIN << _BIN_SHIFT).view(np.float32)
    return float(edge) * (1 - 1e-6) if histogram_bin else 0.0


@inline
def _floor_of(histogram: Codes, wanted: int) -> float:
    """Returns a key that `wanted` of those counted reach, or 0. It empties the histogram."""
    at = _BINS - 1
    while at and (wanted := wanted - histogram[np.uint32(at)]) > 0:
        at -= 1
    histogram[:] = 0
    return _least_in(at)


@helper
def _likely_floor(blocks: int, wanted: int, scratch: Scratch) -> float:
    """Estimates from a sample of the rows a key that somewhat more than `wanted` of them reach."""
    count, bins = blocks * (BLOCK // _SAMPLE_STEP), scratch.positions
    for i in range(count):
        total = scratch.sums[np.uint32(i * _SAMPLE_STEP)]
        similarity = total * scratch.inverse_roots[np.uint32(i // (BLOCK // _SAMPLE_STEP))]
        bins[i] = _bin_of(similarity * similarity)
    for i in range(count):
        # Most sums are 0, and adding to one bin again and again would stall.
        scratch.histogram[np.uint32(max(bins[i], i & 15))] += 1
    return _floor_of(scratch.histogram, (wanted + wanted // 3) // _SAMPLE_STEP + 3)


@helper
def _list_above(blocks: int, floor: float, scratch: Scratch) -> int:
    """Lists the positions whose key may reach a floor. No branch here depends on the sums."""
    masks, starts, count, found = scratch.masks, scratch.mask_starts, 0, 0
    root = math.sqrt(floor) * (1 - 1e-9)
    for block in range(blocks):
        too_low: Any = np.int64(min(root * scratch.roots[block], 65535.0))
        for half in range(BLOCK // LANES):
            start = block * BLOCK + half * LANES
            lanes = simd_u16.larger(simd_u16.load(scratch.sums, start), simd_u16.filled(too_low))
            bits = ~simd_u16.matches(lanes, too_low)
            masks[np.uint32(count)], starts[np.uint32(count)] = bits, start
            count += bits != 0
    while count:  # Each round takes one position from every mask that has one left.
        left = 0
        for i in range(count):
            bits, start = masks[i], starts[i]
            scratch.positions[np.uint32(found + i)] = start + simd_u16.lowest_bit(bits)
            bits &= bits - np.uint64(1)
            masks[np.uint32(left)], starts[np.uint32(left)] = bits, start
            left += bits != 0
        found, count = found + count, left
    return found


@helper
def _set_keys(layout: Layout, live: Bools, found: int, wanted: int, scratch: Scratch) -> float:
    """Gives a key of -1 to those that cannot vote. Returns a key that `wanted` reach, or 0."""
    for i in range(found):
        position = np.uint32(scratch.positions[i])
        total, size = float(scratch.sums[position]), scratch.common_sizes[position // BLOCK]
        size = size or layout.sizes[position]
        # Whoever likes one item has nothing to add to it.
        scratch.keys[i] = total * total / size if size > 1 else -1.0
    for i in range(found if len(live) else 0):
        if not live[np.uint32(layout.rows[np.uint32(scratch.positions[i])])]:
            scratch.keys[i] = -1.0
    for key in scratch.keys[:found]:
        scratch.histogram[np.uint32(_bin_of(key))] += 1
    return _floor_of(scratch.histogram, wanted)


@helper
def describe_blocks(layout: Layout, scratch: Scratch) -> None:
    """Rows lie in order of size, so most blocks have one size, which spares reading each row's."""
    least = layout.block_sizes
    for block in range(len(least)):
        is_uniform = block + 1 < len(least) and least[block] == least[block + 1]
        scratch.common_sizes[block] = least[block] if is_uniform else 0.0
        root = math.sqrt(least[block])
        scratch.roots[block] = root
        scratch.inverse_roots[block] = 1 / root if root > 1 else 0.0


@helper
def shortlist(layout: Layout, live: Bools, wanted: int, least: float, scratch: Scratch) -> int:
    """Leaves the keys and positions of the best users that reach `least`, and a few more.

    `live` is empty if every row is. Returns the number that were left.
    """
    blocks = len(layout.block_sizes)
    guess = _likely_floor(blocks, wanted, scratch)
    while True:
        found = _list_above(blocks, max(guess, least), scratch)
        floor = _set_keys(layout, live, found, wanted, scratch)
        if guess <= max(floor, least):
            break
        # Too few reached the guess. Any that came close give a floor that is certain.
        guess = floor if floor else guess / 2 if guess > 2 else 0.0
    kept, floor = 0, max(floor, least)
    for i in range(found):
        key, position = scratch.keys[i], scratch.positions[i]
        scratch.keys[np.uint32(kept)], scratch.positions[np.uint32(kept)] = key, position
        kept += key >= floor
    return kept
