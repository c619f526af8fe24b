"""Recommendations under the cosine of sparse items, whose sum is linear in the examples.

The examples are blended into one vector, and one pass over its features' postings gives every
row's sum but for rounding. Signs make no difference to that, as they would to a bound. The best
rows are then scored against each example, with the definition's terms in the definition's order.
"""

import threading
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Bools, Codes, Floats, Ints, offsets_of
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items.rows import Rows
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.measures.formula import COSINE, NO_TRANSFORM, Formula
from nearwise_server.measures.pair import feature_weight
from nearwise_server.measures.vectors import score_products
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.ranking.hits import AS_IS, Hits, hits_of
from nearwise_server.ranking.modifiers import Modifiers, offer_row
from nearwise_server.ranking.top_k import Heaps, least_key
from nearwise_server.search.liked_items import TasteBatch
from nearwise_server.search.plan import Plan
from nearwise_server.search.postings import Postings, postings_of, squared_norms, weighted

# Scoring more pairs than this for one taste would keep a kernel from being cancelled.
_MOST_PAIRS = 1 << 30
# A sum is off by less than this share of the total weight.
_ROUNDING = 1e-10
# Every row's sum starts as -0, which adding any term changes unless a weight is negative.
_UNTOUCHED = np.float64(-0.0).view(np.int64)


class _Task(NamedTuple):
    """A batch of tastes, and one segment."""

    tastes: TasteBatch
    squares: Floats  # Of the norms of the tastes' rows.
    own_rows: Ints  # The segment's row of each of the tastes' ids, or -1.
    rows: Rows
    postings: Postings
    inverse_norms: Floats
    ids: Codes
    allowed: Bools
    modifiers: Modifiers
    needs_overlap: bool
    floor: float


class _Scratch(NamedTuple):
    """One taste's entries by feature, and its sums by row."""

    slots: Codes  # By feature: its place, from 1, in the next three. All 0 between tastes.
    features: Codes
    blend: Floats
    bounds: Codes  # Where a slot's entries start in the next two.
    owners: Codes
    values: Floats
    products: Floats  # By example.
    limits: Floats  # By row.
    block_limits: Floats


class _Slots(threading.local):
    _kept: Codes = np.empty(0, np.int32)

    def holding(self, count: int) -> Codes:
        if len(self._kept) < count:
            self._kept = np.zeros(count + count // 8, np.int32)
        return self._kept


_slots = _Slots()


def is_linear(plan: Plan) -> bool:
    formula = plan.formula
    is_plain = not (formula.shrink or len(formula.table)) and formula.transform == NO_TRANSFORM
    return formula.code == COSINE and not formula.dense and is_plain


def summed_cosines(plan: Plan, tastes: TasteBatch) -> Hits | None:
    """Returns None for extreme weights, and for tastes that would take too long."""
    formula, wanted, count = plan.formula, plan.wanted, len(plan.snapshot)
    k = count if wanted.k is None else min(wanted.k, count)
    tastes = tastes.keeping(tastes.rows.lengths > 0)
    squares = squared_norms(formula, tastes.rows)
    if squares is None or len(tastes.members) * k > _MOST_PAIRS:
        return None
    heaps, floor = plan.new_heaps(tastes.size, k), wanted.threshold
    for segment, stored in zip(plan.segments, plan.stored, strict=True) if k else ():
        check_cancelled()
        postings, inverse_norms = postings_of(formula, stored)
        if inverse_norms is None:
            return None
        own_rows = segment.ids[:-1].searchsorted(tastes.ids)
        own_rows[segment.ids[own_rows] != tastes.ids] = -1
        task = _Task(
            *(tastes, squares, own_rows, stored.rows, postings, inverse_norms),
            *(segment.ids, segment.allowed, segment.modifiers),
            *(plan.needs_overlap, -np.inf if floor is None else float(floor)),
        )
        _offer_segment(formula, task, _new_scratch(task), heaps)
    return hits_of(heaps, AS_IS, floor)


def _new_scratch(task: _Task) -> _Scratch:
    tastes, blocks = task.tastes, -(-task.rows.height // BLOCK)
    entries = np.diff(offsets_of(tastes.rows.lengths[tastes.members])[tastes.offsets]).max()
    feature_count = max(len(task.postings.starts), int(tastes.rows.features.max(initial=0)) + 1)
    features, bounds, owners = np.empty((3, entries + 2), np.int32)
    blend, values = np.empty((2, entries + 2))
    return _Scratch(
        *(_slots.holding(feature_count), features, blend, bounds, owners, values),
        *(np.zeros(len(tastes.members)), np.empty(task.rows.height), np.empty(blocks)),
    )


@helper
def _blend(formula: Formula, task: _Task, taste: int, scratch: _Scratch) -> int:
    """Sorts a taste's entries by feature, and blends them. Returns the number of features."""
    tastes, rows, bounds, distinct = task.tastes, task.tastes.rows, scratch.bounds, 0
    examples = range(tastes.offsets[taste], tastes.offsets[taste + 1])
    bounds[0] = 0
    for example in examples:
        row = tastes.members[example]
        for feature in rows.features[rows.offsets[row] : rows.offsets[row + 1]]:
            if not scratch.slots[np.uint32(feature)]:
                distinct += 1
                scratch.features[distinct], scratch.slots[feature] = feature, distinct
                scratch.blend[distinct], bounds[distinct] = 0.0, 0
            bounds[np.uint32(scratch.slots[np.uint32(feature)])] += 1
    for slot in range(distinct):
        bounds[slot + 1] += bounds[slot]
    bounds[distinct + 1] = bounds[distinct]
    for example in examples:  # Each slot fills from its end, and its bound ends up as its start.
        row = tastes.members[example]
        share = tastes.weights[example] / np.sqrt(task.squares[row])
        for entry in range(rows.offsets[row], rows.offsets[row + 1]):
            own = np.uint32(scratch.slots[np.uint32(rows.features[np.uint64(entry)])])
            bounds[own] = at = np.uint32(bounds[own] - 1)
            scratch.values[at] = value = weighted(formula, rows, entry)
            scratch.owners[at] = example
            scratch.blend[own] += share * value
    return distinct


@helper
def _set_limits(
    formula: Formula, task: _Task, taste: int, distinct: int, scratch: _Scratch
) -> None:
    """Gives each row the most that it can score, or -inf if it cannot be a hit."""
    tastes, postings, limits = task.tastes, task.postings, scratch.limits
    limits[:] = -0.0
    for slot in range(1, distinct + 1):
        feature = scratch.features[slot]
        if feature < len(postings.starts) - 1:
            weight = scratch.blend[slot] * feature_weight(formula, feature)
            start, stop = postings.starts[feature], postings.starts[feature + 1]
            rows, values = postings.rows[start:stop], postings.values[start:stop]
            for i in range(len(rows)):
                limits[np.uint32(rows[i])] += weight * values[i]
    margin = 1e-150
    for weight in tastes.weights[tastes.offsets[taste] : tastes.offsets[taste + 1]]:
        margin += _ROUNDING * abs(weight)
    for row in range(len(limits)):
        is_apart = task.needs_overlap & (np.float64(limits[row]).view(np.int64) == _UNTOUCHED)
        is_out = is_apart | (not task.allowed[row]) | (task.inverse_norms[row] == 0)
        limits[row] = -np.inf if is_out else limits[row] * task.inverse_norms[row] + margin
    for row in range(len(task.modifiers.boosts)):
        if limits[row] > -np.inf:
            limits[row] *= task.modifiers.boosts[row]
    for row in task.own_rows[tastes.id_offsets[taste] : tastes.id_offsets[taste + 1]]:
        if row >= 0:
            limits[row] = -np.inf


@inline
def _largest(values: Floats) -> tuple[int, float]:
    best, largest = 0, -np.inf
    for i in range(len(values)):
        if values[i] > largest:
            best, largest = i, values[i]
    return best, largest


@helper
def _score(formula: Formula, task: _Task, taste: int, row: int, scratch: _Scratch) -> float:
    """Returns a row's sum by the definition, or NaN if no liked example finds it."""
    tastes, rows, products = task.tastes, task.rows, scratch.products
    square, total, is_hit = 0.0, 0.0, False
    for entry in range(rows.offsets[row], rows.offsets[row + 1]):
        value = weighted(formula, rows, entry)
        square += value * value
        slot = scratch.slots[np.uint32(rows.features[np.uint64(entry)])]
        if slot > 0:
            start, stop = scratch.bounds[slot], scratch.bounds[slot + 1]
            owners, values = scratch.owners[start:stop], scratch.values[start:stop]
            for i in range(len(owners)):
                products[np.uint32(owners[i])] += values[i] * value
            is_hit |= tastes.is_liked[owners[len(owners) - 1]]  # The earliest example.
    for at in range(tastes.offsets[taste], tastes.offsets[taste + 1]):
        is_hit |= tastes.is_liked[at] and not task.needs_overlap
        if products[at]:
            own = task.squares[tastes.members[at]]
            total += score_products(formula, products[at], own, square, 0.0)[0] * tastes.weights[at]
            products[at] = 0.0
    return total if is_hit else np.nan


@kernel
def _offer_segment(formula: Formula, task: _Task, scratch: _Scratch, heaps: Heaps) -> None:
    limits, block_limits = scratch.limits, scratch.block_limits
    for taste in range(len(heaps.counts)):
        distinct = _blend(formula, task, taste, scratch)
        _set_limits(formula, task, taste, distinct, scratch)
        for block in range(len(block_limits)):
            block_limits[block] = _largest(limits[block * BLOCK : (block + 1) * BLOCK])[1]
        while True:
            block, limit = _largest(block_limits)
            least = max(least_key(heaps, taste, task.floor), task.floor)
            if limit == -np.inf or limit < least:
                break
            in_block = limits[block * BLOCK : (block + 1) * BLOCK]
            row = block * BLOCK + _largest(in_block)[0]
            limits[row] = -np.inf
            block_limits[block] = _largest(in_block)[1]
            total = _score(formula, task, taste, row, scratch)
            offer_row(AS_IS, heaps, taste, task.modifiers, row, task.ids[row], total, least)
        for feature in scratch.features[1 : distinct + 1]:
            scratch.slots[feature] = 0
