"""Which shard has which item. Id codes are dealt out in turn, so shares stay even."""

from dataclasses import dataclass, replace

import numpy as np

from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Bools, Codes, Ints
from nearwise_server.prefilter.best_first import NO_ID
from nearwise_server.ranking.exclusions import Exclusions
from nearwise_server.shards.share import NewKeys


@dataclass(frozen=True)
class Place:
    """One shard of several. Its own code n stands for the front's code n * count + shard."""

    shard: int
    count: int

    def positions(self, ids: Codes) -> Ints:
        return self._has(ids).nonzero()[0]

    def local(self, ids: Codes) -> Codes:
        """Returns its code for each id, or NO_ID for another shard's."""
        return np.where(self._has(ids), ids // self.count, NO_ID).astype(np.int32)

    def own(self, ids: Codes) -> Codes:
        """Returns its codes for its own ids alone."""
        return ids[self._has(ids)] // self.count

    def own_exclusions(self, excluded: Exclusions) -> Exclusions:
        return excluded.keeping(self._has(excluded.codes), self.own(excluded.codes))

    def own_items(self, items: Items) -> Items:
        return replace(items.take(self.positions(items.ids)), ids=self.own(items.ids))

    def at_front(self, ids: Codes) -> Codes:
        return ids * self.count + self.shard

    def news(self, snapshot: Snapshot, known_ids: int) -> NewKeys:
        first = known_ids + (self.shard - known_ids) % self.count
        new_ids = snapshot.ids.keys[first :: self.count]
        return NewKeys(new_ids, len(snapshot.vocabulary), snapshot.width)

    def _has(self, ids: Codes) -> Bools:
        return (ids >= 0) & (ids % self.count == self.shard)  # type: ignore[no-any-return]
