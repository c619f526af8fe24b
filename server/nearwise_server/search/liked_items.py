"""The stored items that a collection's `recommend` starts from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Bools, Codes, Floats, Ints, offsets_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys, concatenate_keys
from nearwise_server.core.limits import LARGEST_TASTE_WEIGHT
from nearwise_server.items.rows import Rows
from nearwise_server.search.plan import Plan


@dataclass(frozen=True)
class Taste:
    positive: Keys
    positive_weights: Floats
    negative: Keys
    negative_weights: Floats

    def __post_init__(self) -> None:
        for name, ids, weights in (
            ("positive", self.positive, self.positive_weights),
            ("negative", self.negative, self.negative_weights),
        ):
            if len(ids) != len(weights):
                raise InvalidInput(f"there are {len(ids)} {name} ids but {len(weights)} weights")
            if len(ids) and not 0 <= weights.min() <= weights.max() <= LARGEST_TASTE_WEIGHT:
                bad = ((weights >= 0) & (weights <= LARGEST_TASTE_WEIGHT)).argmin()
                raise InvalidInput(
                    f"{name} id {quote(ids[bad])} has weight {weights[bad]}; "
                    f"weights must be from 0 to {LARGEST_TASTE_WEIGHT:g}"
                )


class Examples(NamedTuple):
    """The items of one taste, the liked ones first."""

    ids: Codes  # Of all, including any that have no row here.
    rows: Rows
    weights: Floats  # Negative for the disliked.
    liked: int


class TasteBatch(NamedTuple):
    """The examples of several tastes, back to back. Those that they share have one row."""

    rows: Rows
    offsets: Ints  # Of each taste in the next three.
    members: Ints  # Each example's row.
    weights: Floats
    is_liked: Bools
    id_offsets: Ints
    ids: Codes  # What each taste must not be recommended, whether it counts as an example or not.

    @staticmethod
    def of(examples: Examples) -> TasteBatch:
        ids, rows, weights, liked = examples
        each, id_offsets = np.arange(rows.height), np.array([0, len(ids)])
        return TasteBatch(
            rows, np.array([0, len(each)]), each, weights, each < liked, id_offsets, ids
        )

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def examples(self, taste: int) -> Examples:
        span, ids = slice(*self.offsets[taste : taste + 2]), self.id_offsets[taste : taste + 2]
        rows, liked = self.rows.take(self.members[span]), int(self.is_liked[span].sum())
        return Examples(self.ids[slice(*ids)], rows, self.weights[span], liked)

    def keeping(self, rows: Bools) -> TasteBatch:
        """Drops the examples whose rows are not marked."""
        kept = rows[self.members]
        return self._replace(
            offsets=offsets_of(kept)[self.offsets],
            members=self.members[kept],
            weights=self.weights[kept],
            is_liked=self.is_liked[kept],
        )


def gather_tastes(
    plan: Plan, tastes: list[Taste], ignore_missing: bool
) -> tuple[TasteBatch, Codes]:
    """Returns the tastes with their rows, and the id code of each row."""
    snapshot = plan.snapshot
    lists = [ids for taste in tastes for ids in (taste.positive, taste.negative)]
    keys, lengths = concatenate_keys(lists, "id"), np.array([len(ids) for ids in lists])
    codes = snapshot.ids.find(keys)
    distinct, members = np.unique(codes, return_inverse=True)
    items, missing = snapshot.gather(distinct)
    if len(missing) and not ignore_missing:
        snapshot.get(keys)  # Refuses, and names the first id that is missing.
    weights = np.concatenate(
        [each for t in tastes for each in (t.positive_weights, -t.negative_weights)]
    )
    is_liked, offsets = (
        (np.arange(len(lists)) % 2 == 0).repeat(lengths),
        offsets_of(lengths)[::2].copy(),
    )
    batch = TasteBatch(items.rows, offsets, members, weights, is_liked, offsets, codes)
    if not len(missing):
        return batch, distinct
    is_stored = np.ones(len(distinct), np.bool_)
    is_stored[missing] = False
    batch = batch.keeping(is_stored)
    rows, members = items.rows.take(is_stored.nonzero()[0]), is_stored.cumsum()[batch.members] - 1
    ids = distinct[is_stored]
    return batch._replace(
        rows=rows, members=members, id_offsets=batch.offsets, ids=ids[members]
    ), ids
