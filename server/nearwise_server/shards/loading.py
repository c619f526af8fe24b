"""Fills the shards from a stream of changes, of which the front holds only a few at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import reduce
from operator import add, attrgetter
from typing import Any

from nearwise_server.catalog.state import CHUNK_BYTES
from nearwise_server.collection.changes import Change, Changes
from nearwise_server.collection.counts import Counts
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.items.metadata import Schema, common_type
from nearwise_server.shards import share
from nearwise_server.shards.actor import ShardCall
from nearwise_server.shards.cluster import Cluster
from nearwise_server.shards.remote import RemoteShares


class Loader:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._sent = cluster.keep_same(Changes())
        self._unsent: list[list[Change]] = [[] for _ in cluster.places]
        self._unsent_bytes = 0

    def extend(self, changes: Iterable[Change]) -> None:
        for change in changes:
            for unsent, place in zip(self._unsent, self._cluster.places, strict=True):
                own = place.own_items(change) if isinstance(change, Items) else place.own(change)
                unsent.append(own)
            self._unsent_bytes += change.nbytes
            if self._unsent_bytes > CHUNK_BYTES:
                self._send()

    def finish(self, numbering: Snapshot) -> dict[str, Any]:
        """Returns the fields of a sharded snapshot that follow from its items."""
        self._send()
        calls = [
            ShardCall(share.loaded, numbering.dense, place.news(numbering, 0), self._sent)
            for place in self._cluster.places
        ]
        remote = RemoteShares.made_by(self._cluster, calls, len(numbering.ids))
        summaries = self._cluster.ask_all(attrgetter("tally", "schema"), remote.held)
        tallies, schemas = zip(*summaries, strict=True)
        return {"remote": remote, "tally": _total(tallies), "schema": _common_schema(schemas)}

    def _send(self) -> None:
        calls = (ShardCall(Changes.extend, self._sent, unsent) for unsent in self._unsent)
        self._cluster.start(dict(enumerate(calls)))()
        self._unsent, self._unsent_bytes = [[] for _ in self._unsent], 0


def _total(tallies: Sequence[Counts]) -> Counts:
    names = [field.name for field in fields(Counts) if field.name != "journal"]
    return Counts(*(reduce(add, map(attrgetter(name), tallies)) for name in names))


def _common_schema(schemas: Sequence[Schema]) -> Schema:
    common: Schema = {}
    for schema in schemas:
        for name, kind in schema.items():
            common[name] = common_type(common.get(name, kind), kind) or kind
    return common
