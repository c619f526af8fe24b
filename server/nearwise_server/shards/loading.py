"""Fills the shards from a stream of changes, of which the front holds only a few at a time."""

from collections.abc import Sequence
from dataclasses import fields
from functools import reduce
from operator import add, attrgetter
from typing import Any

from nearwise_server.catalog.state import CHUNK_BYTES
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Counts, Snapshot
from nearwise_server.core.arrays import Codes
from nearwise_server.items.metadata import Schema, common_type
from nearwise_server.shards import share
from nearwise_server.shards.actor import Call, RemoteRef
from nearwise_server.shards.cluster import Cluster
from nearwise_server.shards.remote import RemoteShares


class Loader:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._sent: list[RemoteRef] = []
        self._unsent: list[list[share.Change]] = [[] for _ in cluster.places]
        self._unsent_bytes = 0

    def add(self, items: Items) -> None:
        pieces = [place.own_items(items) for place in self._cluster.places]
        self._append(pieces, items.rows.nbytes + int(items.metadata.estimated_size()))

    def delete(self, ids: Codes) -> None:
        self._append([place.own(ids) for place in self._cluster.places], ids.nbytes)

    def finish(self, numbering: Snapshot) -> dict[str, Any]:
        """Returns the fields of a sharded snapshot that follow from its items."""
        calls = [
            Call(share.loaded, numbering.dense, place.news(numbering, 0), [*self._sent, unsent])
            for place, unsent in zip(self._cluster.places, self._unsent, strict=True)
        ]
        remote = RemoteShares.made_by(self._cluster, calls, len(numbering.ids))
        summaries = self._cluster.ask_all(attrgetter("tally", "schema"), remote.held)
        tallies, schemas = zip(*summaries, strict=True)
        return {"remote": remote, "tally": _total(tallies), "schema": _common_schema(schemas)}

    def _append(self, pieces: Sequence[share.Change], size: int) -> None:
        for unsent, piece in zip(self._unsent, pieces, strict=True):
            unsent.append(piece)
        self._unsent_bytes += size
        if self._unsent_bytes > CHUNK_BYTES:
            self._sent.append(self._cluster.keep(self._unsent)[0])
            self._unsent, self._unsent_bytes = [[] for _ in pieces], 0


def _total(tallies: Sequence[Counts]) -> Counts:
    names = [field.name for field in fields(Counts) if field.name != "journal"]
    return Counts(*(reduce(add, map(attrgetter(name), tallies)) for name in names))


def _common_schema(schemas: Sequence[Schema]) -> Schema:
    common: Schema = {}
    for schema in schemas:
        for name, kind in schema.items():
            common[name] = common_type(common.get(name, kind), kind) or kind
    return common
