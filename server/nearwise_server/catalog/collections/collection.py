"""A collection in the catalog: its settings, and its items at one revision."""

from __future__ import annotations

import json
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
from nearwise_server.catalog.state import CHUNK_BYTES, Chunk, Kind, Settings
from nearwise_server.collection.segments import LiveSegment
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.collection.text_file import TextFile
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.errors import Damaged, InvalidInput
from nearwise_server.items.text import Analyzer
from nearwise_server.measures.measure import Measure, Parameters, check_defaults, resolve

# Makes a snapshot, dense or not, from a log. It decides where the rows are held.
Replay = Callable[[Snapshot, Iterable[Chunk]], Snapshot]

# What a key costs in memory beyond its own bytes, as a string in a dictionary.
_KEY_OVERHEAD = 64
# Ids and features that no item uses any more are forgotten once they outnumber the rest by this.
_SPARE_KEYS = 1024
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
        keys = len(self.snapshot.ids) + len(self.snapshot.vocabulary)
        return _index_bytes(self.snapshot.parts) + self._other_bytes + keys * _KEY_OVERHEAD

    def checkpoint(self) -> Iterator[Chunk]:
        yield {"analyzer": json.dumps(self.config.analyzer.to_settings()).encode()}
        yield from checkpoint_chunks(self.snapshot)

    def advanced(self, chunks: Iterable[Chunk]) -> Collection:
        configs = [self.config]
        snapshot = advance(self.snapshot, _noting_analyzers(chunks, configs))
        return replace(self, config=configs[-1]).holding(snapshot)

    def holding(self, snapshot: Snapshot) -> Collection:
        """Returns the collection after a write, compacted if most keys or text are unused."""
        used = len(snapshot) + int(np.count_nonzero(snapshot.tally.frequencies))
        used += len(snapshot) * sum(each.is_coded for each in snapshot.attributes or ())
        if len(snapshot.ids) + len(snapshot.vocabulary) > 2 * used + _SPARE_KEYS:
            snapshot = self.replay(self.config.empty(), checkpoint_chunks(snapshot))
        elif snapshot.texts.size > 2 * snapshot.tally.text_bytes + _SPARE_TEXT_BYTES:
            snapshot = _with_text_compacted(snapshot)
        return replace(self, snapshot=snapshot)

    @property
    def _other_bytes(self) -> int:
        snapshot = self.snapshot
        return snapshot.metadata_bytes + snapshot.ids.key_bytes + snapshot.vocabulary.key_bytes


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
