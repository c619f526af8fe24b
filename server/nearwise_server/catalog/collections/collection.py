"""A collection in the catalog: its settings, and its items at one revision."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nearwise_server.catalog.collections.log import ENTRY_BYTES, ITEM_BYTES, checkpoint_chunks
from nearwise_server.catalog.collections.replay import replay
from nearwise_server.catalog.state import CHUNK_BYTES, Chunk, Kind, Settings
from nearwise_server.collection.segments import LiveSegment
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.collection.text_file import TextFile
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.errors import Damaged, InvalidInput
from nearwise_server.core.memory import budget
from nearwise_server.items.text import Analyzer
from nearwise_server.measures.measure import Measure, Parameters, check_defaults, resolve

# Makes a snapshot, dense or not, from a log. It decides where the rows are held.
Replay = Callable[[Snapshot, Iterable[Chunk]], Snapshot]

# Ids and features that no item uses any more are forgotten once they outnumber the rest by this.
_SPARE_KEYS = 1024
# They and dead rows also go once they take this share of the memory that data may have.
_MOST_WASTE = 1 / 8
_SPARE_TEXT_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Config:
    """What was given at creation. Only `reindex` changes any of it: the analyser."""

    kind: str
    defaults: Parameters
    analyzer: Analyzer
    store_text: bool = True
    measure: Measure = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "measure", resolve({}, self.defaults))

    def check(self) -> None:
        """Refuses defaults that no query could use."""
        if self.analyzer.fields and self.kind != "sparse":
            raise InvalidInput(f"`fields` hold text, which a {self.kind} collection cannot")
        check_defaults(self.defaults)
        self.empty().checker(self.measure)

    def empty(self) -> Snapshot:
        if self.kind == "records":
            attributes = self.measure.attributes
            return Snapshot(dense=True, width=len(attributes), attributes=attributes)
        return Snapshot(dense=self.kind == "dense", texts=TextFile(self.analyzer.field_names))

    @staticmethod
    def from_settings(settings: Settings) -> Config:
        analyzer = Analyzer.from_settings(settings["analyzer"])
        return Config(
            settings["kind"], settings["measure"], analyzer, settings.get("store_text", True)
        )

    def to_settings(self) -> Settings:
        return {
            "kind": self.kind,
            "measure": self.defaults,
            "analyzer": self.analyzer.to_settings(),
            "store_text": self.store_text,
        }


@dataclass(frozen=True, eq=False)
class Collection:
    config: Config
    snapshot: Snapshot
    replay: Replay = replay

    @property
    def stored_bytes(self) -> int:
        tally = self.snapshot.tally
        rows = tally.entries * ENTRY_BYTES + tally.items * ITEM_BYTES
        return rows + tally.text_bytes + self._other_bytes

    @property
    def index_bytes(self) -> int:
        """The memory of its rows and indexes."""
        return sum(self.snapshot.shares.map(_index_bytes))

    @property
    def memory_bytes(self) -> int:
        """Counts live items alone, so that a delete makes room at once."""
        return _held_bytes(self.snapshot) - _wasted_bytes(self.snapshot)

    def checkpoint(self) -> Iterator[Chunk]:
        yield {"analyzer": json.dumps(self.config.analyzer.to_settings()).encode()}
        yield from checkpoint_chunks(self.snapshot)

    def advanced(self, chunks: Iterable[Chunk]) -> Collection:
        configs = [self.config]
        snapshot = replay(self.snapshot, _noting_analyzers(chunks, configs))
        return replace(self, config=configs[-1]).holding(snapshot)

    def holding(self, snapshot: Snapshot) -> Collection:
        """Returns the collection after a write, compacted if most keys or text are unused."""
        used = len(snapshot) + int(np.count_nonzero(snapshot.tally.frequencies))
        used += len(snapshot) * sum(each.is_coded for each in snapshot.attributes or ())
        waste = _wasted_bytes(snapshot)
        is_wasteful = len(snapshot.ids) + len(snapshot.vocabulary) > 2 * used + _SPARE_KEYS
        is_wasteful |= waste > max(budget.data_limit, _held_bytes(snapshot)) * _MOST_WASTE
        if is_wasteful and budget.can_spare(_held_bytes(snapshot) - waste):
            snapshot = self._renumbered(snapshot)
        if snapshot.texts.size > 2 * snapshot.tally.text_bytes + _SPARE_TEXT_BYTES:
            snapshot = _with_text_compacted(snapshot)
        return replace(self, snapshot=snapshot)

    def _renumbered(self, snapshot: Snapshot) -> Snapshot:
        if snapshot.parts and not snapshot.attributes:
            return snapshot.renumbered()
        # Shards are dealt their items by code, and records hold codes among their values.
        return self.replay(self.config.empty(), checkpoint_chunks(snapshot))

    @property
    def _other_bytes(self) -> int:
        snapshot = self.snapshot
        return snapshot.metadata_bytes + snapshot.ids.key_bytes + snapshot.vocabulary.key_bytes


def _held_bytes(snapshot: Snapshot) -> int:
    keys = snapshot.ids.memory_bytes + snapshot.vocabulary.memory_bytes
    return keys + sum(part.segment.data_bytes for part in snapshot.parts)


def _wasted_bytes(snapshot: Snapshot) -> int:
    """Estimates what deleted items still hold."""
    dead_ids = 1 - len(snapshot) / max(len(snapshot.ids), 1)
    rows = sum(part.segment.data_bytes * part.dead_share for part in snapshot.parts)
    return int(snapshot.ids.memory_bytes * dead_ids + rows)


def _index_bytes(parts: Sequence[LiveSegment]) -> int:
    return sum(part.segment.nbytes + part.live.nbytes for part in parts)


def restore(settings: Settings, log: Iterable[Chunk], replay: Replay = replay) -> Collection:
    configs = [Config.from_settings(settings)]
    snapshot = replay(configs[0].empty(), _noting_analyzers(log, configs))
    return Collection(configs[-1], snapshot, replay)


def _noting_analyzers(log: Iterable[Chunk], configs: list[Config]) -> Iterator[Chunk]:
    """Passes on the other chunks, and appends to `configs` for each change of analyser."""
    for chunk in log:
        if "analyzer" not in chunk:
            yield chunk
            continue
        analyzer = Analyzer.from_settings(json.loads(bytes(chunk["analyzer"])))
        if analyzer.field_names != configs[-1].analyzer.field_names:
            raise Damaged("the log changes the names of the fields")
        if analyzer != configs[-1].analyzer:
            configs.append(replace(configs[-1], analyzer=analyzer))


def _with_text_compacted(snapshot: Snapshot) -> Snapshot:
    """Copies the live text to a new file. Older snapshots go on reading the old one."""
    items, texts = snapshot.annotations_of(snapshot.live_ids()), TextFile(snapshot.texts.fields)
    extents = items.extents.copy()
    for start, stop in cut_by_size(items.text_sizes, CHUNK_BYTES):
        run = extents[start:stop]
        run[:] = texts.append(snapshot.texts.read(run), run[:, 1])
    return replace(snapshot.annotated(replace(items, texts=extents)), texts=texts)


COLLECTION = Kind("collection", restore)
