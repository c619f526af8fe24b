"""A collection in the catalog: its settings, and its items at one revision."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nearwise_server.catalog.collections.log import (
    ENTRY_BYTES,
    ITEM_BYTES,
    advance,
    checkpoint_chunks,
    replay,
)
from nearwise_server.catalog.state import Chunk, Kind, Settings
from nearwise_server.collection.segments import LiveSegment
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.items.text import Analyzer
from nearwise_server.measures.measure import Measure, Parameters, check_defaults, resolve

# Makes a snapshot, dense or not, from a log. It decides where the rows are held.
Replay = Callable[[Snapshot, Iterable[Chunk]], Snapshot]

# What a key costs in memory beyond its own bytes, as a string in a dictionary.
_KEY_OVERHEAD = 64
# Ids and features that no item uses any more are forgotten once they outnumber the rest by this.
_SPARE_KEYS = 1024


@dataclass(frozen=True, eq=False)
class Config:
    """What was fixed at creation."""

    kind: str
    defaults: Parameters
    analyzer: Analyzer
    measure: Measure = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "measure", resolve({}, self.defaults))

    def check(self) -> None:
        """Refuses defaults that no query could use."""
        check_defaults(self.defaults)
        self.empty().checker(self.measure)

    def empty(self) -> Snapshot:
        if self.kind == "records":
            attributes = self.measure.attributes
            return Snapshot(dense=True, width=len(attributes), attributes=attributes)
        return Snapshot(dense=self.kind == "dense")

    @staticmethod
    def from_settings(settings: Settings) -> Config:
        analyzer = Analyzer.from_settings(settings["analyzer"])
        return Config(settings["kind"], settings["measure"], analyzer)

    def to_settings(self) -> Settings:
        return {
            "kind": self.kind,
            "measure": self.defaults,
            "analyzer": self.analyzer.to_settings(),
        }


@dataclass(frozen=True, eq=False)
class Collection:
    config: Config
    snapshot: Snapshot
    replay: Replay = replay

    @property
    def stored_bytes(self) -> int:
        tally = self.snapshot.tally
        return tally.entries * ENTRY_BYTES + tally.items * ITEM_BYTES + self._other_bytes

    @property
    def index_bytes(self) -> int:
        """The memory of its rows and indexes."""
        return sum(self.snapshot.shares.map(_index_bytes))

    @property
    def memory_bytes(self) -> int:
        keys = len(self.snapshot.ids) + len(self.snapshot.vocabulary)
        return _index_bytes(self.snapshot.parts) + self._other_bytes + keys * _KEY_OVERHEAD

    def checkpoint(self) -> Iterator[Chunk]:
        return checkpoint_chunks(self.snapshot)

    def advanced(self, chunks: Iterable[Chunk]) -> Collection:
        return self.holding(advance(self.snapshot, chunks))

    def holding(self, snapshot: Snapshot) -> Collection:
        """Returns the collection after a write, numbered afresh if most of its keys are unused."""
        used = len(snapshot) + int(np.count_nonzero(snapshot.tally.frequencies))
        used += len(snapshot) * sum(each.is_coded for each in snapshot.attributes or ())
        if len(snapshot.ids) + len(snapshot.vocabulary) > 2 * used + _SPARE_KEYS:
            snapshot = self.replay(self.config.empty(), checkpoint_chunks(snapshot))
        return replace(self, snapshot=snapshot)

    @property
    def _other_bytes(self) -> int:
        snapshot = self.snapshot
        return snapshot.metadata_bytes + snapshot.ids.key_bytes + snapshot.vocabulary.key_bytes


def _index_bytes(parts: Sequence[LiveSegment]) -> int:
    return sum(part.segment.nbytes + part.live.nbytes for part in parts)


def restore(settings: Settings, log: Iterable[Chunk], replay: Replay = replay) -> Collection:
    config = Config.from_settings(settings)
    return Collection(config, replay(config.empty(), log), replay)


COLLECTION = Kind("collection", restore)
