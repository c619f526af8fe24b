"""The shares of one snapshot, as the front reaches them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Ints
from nearwise_server.core.evicting_cache import Cache
from nearwise_server.measures.formula import Formula
from nearwise_server.shards import share
from nearwise_server.shards.actor import RemoteRef, ShardCall
from nearwise_server.shards.cluster import Cluster
from nearwise_server.shards.placement import Place

_Result = TypeVar("_Result")

_LEAST_KEPT_BYTES = 16 << 10


@dataclass(frozen=True, eq=False)
class RemoteShares:
    cluster: Cluster
    held: RemoteRef
    known_ids: int  # The shards have the keys of the codes below this.
    metadata_bytes: int
    _arrays: Cache[tuple[Any, RemoteRef]] = field(default_factory=Cache)

    @staticmethod
    def made_by(cluster: Cluster, calls: list[ShardCall], known_ids: int) -> RemoteShares:
        held, sizes = cluster.keep(calls, attrgetter("metadata_bytes"))
        return RemoteShares(cluster, held, known_ids, sum(sizes))

    @property
    def are_lost(self) -> bool:
        return self.held.lives != self.cluster.lives

    def ask(self, function: Callable[..., _Result], *arguments: Any) -> list[tuple[Place, _Result]]:
        """Returns function(share, *arguments) from each shard."""
        results = self.cluster.ask_all(function, self.held, *arguments)
        return list(zip(self.cluster.places, results, strict=True))

    def map(self, task: Callable[..., _Result], *arguments: Any) -> list[_Result]:
        return self.cluster.ask_all(share.over_parts, self.held, task, arguments)

    def fetch(self, ids: Codes, with_rows: bool) -> Iterator[tuple[Items, Ints, Ints]]:
        """Yields items from each shard that has some, with their positions and their rows."""
        ids = np.where(ids < self.known_ids, ids, -1)
        asked = [(place, at) for place in self.cluster.places if len(at := place.positions(ids))]
        calls = {
            place.shard: ShardCall(share.fetch, self.held, place.own(ids), with_rows)
            for place, _ in asked
        }
        for (_, at), (items, rows) in zip(asked, self.cluster.start(calls)(), strict=True):
            if len(rows):
                yield replace(items, ids=ids[at]), at[rows], rows

    def without(self, ids: Codes) -> RemoteShares:
        calls = [
            ShardCall(share.removed, self.held, place.own(ids)) for place in self.cluster.places
        ]
        return self.made_by(self.cluster, calls, self.known_ids)

    def annotated(self, items: Items) -> RemoteShares:
        places = self.cluster.places
        calls = [
            ShardCall(Snapshot.annotated, self.held, place.own_items(items)) for place in places
        ]
        return self.made_by(self.cluster, calls, self.known_ids)

    def with_items(self, numbering: Snapshot, items: Items) -> RemoteShares:
        calls = [
            ShardCall(
                share.added,
                self.held,
                place.news(numbering, self.known_ids),
                place.own_items(items),
            )
            for place in self.cluster.places
        ]
        return self.made_by(self.cluster, calls, len(numbering.ids))

    def lightened(self, formula: Formula) -> Formula:
        """Leaves the large arrays, such as the IDF, with the shards, so that each is sent once."""
        large = {
            name: self._kept(value)
            for name, value in formula._asdict().items()
            if isinstance(value, np.ndarray) and value.nbytes >= _LEAST_KEPT_BYTES
        }
        return formula._replace(**large)

    def _kept(self, array: Any) -> Any:
        # The entry holds the array, so that no other can take its id.
        return self._arrays.get(id(array), lambda: (array, self.cluster.keep_same(array)))[1]
