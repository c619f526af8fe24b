"""A recommender's items: their numbering, and the metadata of those that were listed."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from nearwise_server.collection.items import Items
from nearwise_server.collection.segments import LiveSegment
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Array, Bools, Codes, Floats, Ints
from nearwise_server.core.errors import quote
from nearwise_server.core.evicting_cache import Cache
from nearwise_server.core.keys import KeyIndex, Keys
from nearwise_server.items import metadata
from nearwise_server.items.filters import Where
from nearwise_server.items.rows import NO_FEATURES, Rows
from nearwise_server.ranking.modifiers import UNGROUPED

# Arrays by item code have up to this many spare places, so that they outlast a few new items.
_SPARE_CODES = 1024


@dataclass(frozen=True, eq=False)
class Listings:
    """A collection of items without features. An item that only events name has no row in it."""

    snapshot: Snapshot = field(default_factory=lambda: Snapshot(dense=False, ids=KeyIndex("item")))
    _arrays: Cache[Array] = field(default_factory=Cache)

    def numbering(self, keys: Keys) -> tuple[Listings, Codes]:
        """Returns a version that has a code for each key, and those codes."""
        codes, unknown = self.snapshot.ids.assign(keys)
        snapshot = replace(self.snapshot, ids=self.snapshot.ids.extended(unknown))
        return replace(self, snapshot=snapshot), codes

    def with_items(self, keys: Keys, frame: pl.DataFrame) -> Listings:
        numbered, codes = self.numbering(keys)
        rows = Rows(np.zeros(len(codes) + 1, np.int64), NO_FEATURES, np.empty(0))
        return Listings(numbered.snapshot.with_items(Items(codes, rows, frame)))

    def without(self, keys: Keys) -> Listings:
        return Listings(self.snapshot.without(np.unique(self.snapshot.ids.find(keys))).tidied())

    def listed(self) -> Bools:
        return self._by_code("listed", False, lambda part: part.live)

    def passing(self, where: Where) -> Bools:
        unlisted = where.passes(metadata.blank(1))[0]
        return self._by_code(where, unlisted, lambda part: part.segment.passing(where).mask)

    def groups(self, name: str) -> Ints:
        return self._by_code(
            ("groups", name), UNGROUPED, lambda part: part.segment.groups(name).codes
        )

    def boosts(self, name: str) -> Floats:
        def checked(part: LiveSegment) -> Floats:
            keys, ids = self.snapshot.ids.keys, part.segment.items.ids
            boosts = part.segment.boosts(name)
            boosts.check(part.live, lambda row: f"item {quote(keys[ids[row]])}")
            return boosts.values

        return self._by_code(("boosts", name), 1.0, checked)

    def _by_code(
        self, key: Hashable, unlisted: object, by_row: Callable[[LiveSegment], Array]
    ) -> Array:
        count = len(self.snapshot.ids)

        def make() -> Array:
            values = np.full(count + _SPARE_CODES, unlisted)
            for part in self.snapshot.parts:
                values[part.segment.items.ids[part.live]] = by_row(part)[part.live]
            return values

        return self._arrays.get(key, make, lambda values: len(values) >= count)
