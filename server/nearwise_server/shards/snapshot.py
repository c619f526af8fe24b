"""A collection at one revision, as the front holds it: numbering, counts and schema."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from nearwise_server.catalog.collections.replay import LogReader
from nearwise_server.catalog.state import Chunk
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Ints
from nearwise_server.core.parallel import spans
from nearwise_server.items.filters import Where
from nearwise_server.ranking.hits import Hits
from nearwise_server.search.plan import Plan
from nearwise_server.search.queries import Queries
from nearwise_server.search.recommend import Examples
from nearwise_server.search.remote_snapshot import RemoteSnapshot
from nearwise_server.shards import share
from nearwise_server.shards.cluster import Cluster
from nearwise_server.shards.loading import Loader
from nearwise_server.shards.remote import RemoteShares
from nearwise_server.shards.searching import Searcher

# The front holds about this many entries of a collection at a time.
_ENTRIES_PER_RUN = 1 << 20
_MOST_ITEMS_PER_RUN = 1 << 15


@dataclass(frozen=True, eq=False, kw_only=True)
class ShardedSnapshot(RemoteSnapshot):
    """A write leaves new shares beside the old ones, so one that fails has changed nothing."""

    remote: RemoteShares

    @property
    def shares(self) -> RemoteShares:
        return self.remote

    @property
    def metadata_bytes(self) -> int:
        return self.remote.metadata_bytes

    def search(
        self, plan: Plan, count: int, read: Callable[[int, int], Queries], only_later: bool
    ) -> Iterator[Hits]:
        return Searcher(self.remote, plan).search(count, read, only_later, self._run_length)

    def recommender(self, plan: Plan) -> Callable[[Examples], Hits]:
        return Searcher(self.remote, plan).recommender()

    def live_ids(self, where: Where | None = None, *, skip_empty: bool = False) -> Codes:
        found = self.remote.ask(share.live_ids, where, skip_empty)
        return np.sort(np.concatenate([place.at_front(ids) for place, ids in found]))

    def live_items(self) -> Iterator[Items]:
        ids = self.live_ids()
        return (self.gather(ids[a:b])[0] for a, b in spans(len(ids), self._run_length))

    def examples(self) -> dict[int, Items]:
        return {
            trait: replace(items, ids=place.at_front(items.ids))
            for place, examples in reversed(self.remote.ask(Snapshot.examples))
            for trait, items in examples.items()
        }

    def _stored_among(self, ids: Codes) -> Iterator[Items]:
        for start, stop in spans(len(ids), self._run_length):
            yield from super()._stored_among(ids[start:stop])

    def _dropping(self, ids: Codes) -> Self:
        return replace(self, remote=self.remote.without(ids))

    def _annotating(self, items: Items) -> Self:
        return replace(self, remote=self.remote.annotated(items))

    def refilled(self, runs: Iterable[Items], width: int) -> Self:
        loader = Loader(self.remote.cluster)
        loader.extend(runs)
        return replace(self, width=width, **loader.finish(replace(self, width=width)))

    def _holding(self, items: Items) -> Self:
        return replace(self, remote=self.remote.with_items(self, items))

    def _sources(self, ids: Codes, with_rows: bool) -> Iterator[tuple[Items, Ints, Ints]]:
        return self.remote.fetch(ids, with_rows)

    @property
    def _run_length(self) -> int:
        length = _ENTRIES_PER_RUN * len(self) // (self.tally.entries + 1)
        return min(max(length, 1), _MOST_ITEMS_PER_RUN) if len(self) else _MOST_ITEMS_PER_RUN


def replay(cluster: Cluster, empty: Snapshot, log: Iterable[Chunk]) -> ShardedSnapshot:
    """Numbers a log's keys chunk by chunk, and passes its rows on."""
    reader, loader = LogReader(empty), Loader(cluster)
    loader.extend(reader.changes(log))
    numbering = reader.numbering
    known = {field.name: getattr(numbering, field.name) for field in fields(numbering)}
    return ShardedSnapshot(**known | loader.finish(numbering))
