"""Boosts and groups: what a row's metadata does to its rank.

Under a boost, a heap's keys are the reported scores times their boosts. Under `group_by`, a heap
keeps the best k rows with at most `per_group` of a group. That is a matroid constraint, so swapping
each new row for the worst that it competes with ends in the same rows as sorting them all would.
"""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, Ints
from nearwise_server.jit.decorators import helper, inline, kernel
from nearwise_server.measures.definition import transformed
from nearwise_server.measures.formula import Formula
from nearwise_server.ranking.top_k import Heaps, is_worse, offer

# The group of a row that lacks the field. Any number of such rows may be hits.
UNGROUPED = np.iinfo(np.int64).min
_ROOM = -1


class Modifiers(NamedTuple):
    """The boosts and groups of one segment. An array is empty unless its option is given."""

    boosts: Floats  # By row.
    block_boosts: Floats  # The largest boost in each block of the index.
    groups: Ints  # By row.
    largest_boost: float = 1.0


NO_MODIFIERS = Modifiers(np.empty(0), np.empty(0), np.empty(0, np.int64))


@inline
def boosted(formula: Formula, bound: float, boost: float) -> float:
    """Turns a bound on sign * score into a bound on the key of a row with at most this boost."""
    # A distance is never negative, whatever its bound says.
    best = transformed(formula, bound if formula.sign > 0 else max(-bound, 0.0))
    return best * boost if best > 0 and boost > 0 else 0.0


@helper
def _rival(heaps: Heaps, query: int, group: int) -> int:
    """Returns the place of a full group's worst hit, or _ROOM. A grouped heap is kept sorted."""
    members, groups = 0, heaps.groups[query]
    if group != UNGROUPED:
        for step in range(heaps.counts[query]):
            at = heaps.counts[query] - 1 - step
            members += groups[at] == group
            if members == heaps.per_group:
                return int(at)
    return _ROOM


@helper
def _offer_in_group(heaps: Heaps, query: int, key: float, code: int, group: int) -> None:
    keys, ids, groups = heaps.keys[query], heaps.ids[query], heaps.groups[query]
    count, at = heaps.counts[query], _rival(heaps, query, group)
    if at == _ROOM and count < len(keys):
        heaps.counts[query] += 1
        at = count
        while at and is_worse(heaps.order, key, code, keys[at - 1], ids[at - 1]):
            keys[at], ids[at], groups[at] = keys[at - 1], ids[at - 1], groups[at - 1]
            at -= 1
    else:
        at = max(at, 0)
        if not is_worse(heaps.order, keys[at], ids[at], key, code):
            return
        while at + 1 < count and is_worse(heaps.order, keys[at + 1], ids[at + 1], key, code):
            keys[at], ids[at], groups[at] = keys[at + 1], ids[at + 1], groups[at + 1]
            at += 1
    keys[at], ids[at], groups[at] = key, code, group


@inline
def may_enter(
    formula: Formula,
    heaps: Heaps,
    query: int,
    modifiers: Modifiers,
    row: int,
    bound: float,
    least: float,
) -> bool:
    """Says whether a row with this bound on sign * score can reach `least` and beat its group."""
    if len(modifiers.boosts):
        bound = boosted(formula, bound, modifiers.boosts[row])
    if bound < least:
        return False
    rival = _rival(heaps, query, modifiers.groups[row]) if len(modifiers.groups) else _ROOM
    return bool(rival == _ROOM or bound >= heaps.keys[query, rival])


@inline
def offer_row(
    formula: Formula,
    heaps: Heaps,
    query: int,
    modifiers: Modifiers,
    row: int,
    code: int,
    score: float,
    least: float,
) -> None:
    """Offers a row whose score, before any transform, is known."""
    key = formula.sign * score
    if len(modifiers.boosts):
        key = transformed(formula, score) * modifiers.boosts[row] + 0.0  # Turns -0 into 0.
    if not (math.isfinite(score) and math.isfinite(key) and key >= least):
        return
    if len(modifiers.groups):
        _offer_in_group(heaps, query, key, code, modifiers.groups[row])
    else:
        offer(heaps, query, key, code)


@kernel
def offer_rows(
    formula: Formula,
    heaps: Heaps,
    query: int,
    modifiers: Modifiers,
    rows: Ints,
    codes: Codes,
    scores: Floats,
) -> None:
    """`offer_row` for each of many rows, which have one id code and one score each."""
    for i in range(len(rows)):
        offer_row(formula, heaps, query, modifiers, rows[i], codes[i], scores[i], -np.inf)
