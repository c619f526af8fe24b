"""A write to a collection, gathered from the one or many messages that carry it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from nearwise.v1 import collection_service_pb2 as pb
from nearwise.wire import get_array
from nearwise_server.api.codecs.enums import enum_name
from nearwise_server.api.codecs.filters import decode_filter
from nearwise_server.api.codecs.items import decode_items, decode_plain
from nearwise_server.api.codecs.keys import decode_keys
from nearwise_server.api.codecs.tables import check_names, decode_table
from nearwise_server.catalog.collections import edits
from nearwise_server.catalog.collections.collection import Collection
from nearwise_server.catalog.state import Edit
from nearwise_server.core.arrays import Bools, Ints
from nearwise_server.core.errors import InvalidInput, Unavailable
from nearwise_server.core.keys import Keys, concatenate_keys
from nearwise_server.core.parallel import CORES, in_parallel
from nearwise_server.items import metadata
from nearwise_server.items.batch import Batch, concatenate_batches
from nearwise_server.items.filters import Where
from nearwise_server.items.text import Analyzer

_WithMetadata = pb.UpsertRequest | pb.SetMetadataRequest | pb.PatchMetadataRequest
_Change = _WithMetadata | pb.UpdateRequest | pb.DeleteRequest
WritePart = pb.CreateCollectionRequest | _Change


def read_parts(requests: Iterable[Any]) -> Iterator[Any]:
    """Yields a stream's parts, and refuses it unless it ends with the one marked last."""
    ended = False
    for request in requests:
        if ended:
            raise InvalidInput("a part follows the one marked `last`")
        ended, name = request.last, request.WhichOneof("part")
        if name is None:
            raise InvalidInput("a message of the stream has no part")
        yield getattr(request, name)
    if not ended:
        raise InvalidInput("the stream ended without a part marked `last`; nothing was written")


class Write:
    def __init__(self, first: WritePart, analyzer: Analyzer) -> None:
        self._operation, self._name, self._analyzer = type(first), first.collection, analyzer
        self._mode = _mode_of(first)
        self._ids: list[Keys] = []
        self._batches: list[Batch] = []
        self._frames: list[pl.DataFrame] = []
        self._kept: list[Bools] = [np.empty(0, np.bool_)]
        self._removed: dict[str, list[Ints]] = {}
        self._where: Where | None = None

    def extended(self, parts: Iterable[WritePart]) -> Write:
        for part, batch in self._all_decoded(iter(parts)):
            ids = decode_keys(part.ids, "`ids`")
            if isinstance(part, pb.PatchMetadataRequest):
                self._add_removals(part, len(ids))
            if isinstance(part, pb.DeleteRequest) and part.HasField("where"):
                self._where = decode_filter(part.where)
            self._ids.append(ids)
            if batch is not None:
                self._batches.append(batch)
                _check_count(ids, len(batch), "items")
            if isinstance(part, _WithMetadata):
                self._add_metadata(part, ids)
            if isinstance(part, pb.UpsertRequest):
                self._kept.append(_kept_rows(part, len(ids)))
        return self

    def _all_decoded(self, parts: Iterator[WritePart]) -> Iterator[tuple[_Change, Batch | None]]:
        """Tokenises one part a core at a time, while the next are on their way."""
        while group := list(islice(parts, CORES)):
            yield from in_parallel(self._decoded, group)

    def _decoded(self, part: WritePart) -> tuple[_Change, Batch | None]:
        if isinstance(part, pb.CreateCollectionRequest) or type(part) is not self._operation:
            raise InvalidInput("the parts of a write must be of one operation")
        if part.collection not in ("", self._name) or _mode_of(part) != self._mode:
            raise InvalidInput("the parts of a write must have one collection and one mode")
        if isinstance(part, pb.UpsertRequest | pb.UpdateRequest):
            return part, decode_items(part.items, self._analyzer)
        return part, None

    def apply(self, collection: Collection) -> Edit[Collection]:
        ids = concatenate_keys(self._ids, "id")
        if self._operation is pb.DeleteRequest:
            return self._delete(collection, ids)
        frame = self._metadata()
        if frame is not None and frame.height != len(ids):
            raise InvalidInput("either every part of a write has `metadata`, or none has")
        if frame is not None and self._operation is pb.SetMetadataRequest:
            return edits.set_metadata(collection, ids, frame)
        if frame is not None and self._operation is pb.PatchMetadataRequest:
            removed = {field: np.concatenate(rows) for field, rows in self._removed.items()}
            return edits.patch_metadata(collection, ids, frame, removed)
        batch = self._batch(collection.config.analyzer)
        if self._operation is pb.UpdateRequest:
            return edits.update(collection, ids, batch, self._mode)
        return edits.upsert(collection, ids, batch, frame, np.concatenate(self._kept))

    def _metadata(self) -> pl.DataFrame | None:
        if len(self._frames) > 1:
            # Stacking would quietly convert between types that conflict.
            schema: metadata.Schema = {}
            for ids, frame in zip(self._ids, self._frames, strict=False):
                schema = metadata.merged_schema(schema, frame, edits.describer(ids))
        return metadata.stack(self._frames) if self._frames else None

    def _delete(self, collection: Collection, ids: Keys) -> Edit[Collection]:
        if self._where is None:
            return edits.delete(collection, ids)
        if len(ids) or len(self._ids) > 1:
            raise InvalidInput("a delete takes `ids`, or one `where`, but not both")
        return edits.delete_where(collection, self._where)

    def _batch(self, analyzer: Analyzer) -> Batch:
        """Text is tokenised again if `reindex` has changed the analyser since it was decoded."""
        batch = concatenate_batches(self._batches or [decode_plain([], analyzer, "item")])
        if analyzer is self._analyzer or analyzer == self._analyzer or not batch.texts:
            return batch
        if (
            analyzer.field_names != self._analyzer.field_names
            or len(set(map(type, batch.texts))) > 1
        ):
            raise Unavailable("the collection's analyser changed during this write; send it again")
        return analyzer.retokenize(list(batch.texts))

    def _add_removals(self, part: pb.PatchMetadataRequest, count: int) -> None:
        check_names([removal.field for removal in part.removals], "`removals`")
        first = sum(map(len, self._ids))
        for removal in part.removals:
            rows = _positions(removal.positions, count, "`removals`")
            self._removed.setdefault(removal.field, []).append(first + rows)

    def _add_metadata(self, part: _WithMetadata, ids: Keys) -> None:
        if isinstance(part, pb.PatchMetadataRequest) and not part.HasField("metadata"):
            self._frames.append(metadata.blank(len(ids)))
        elif part.HasField("metadata") or isinstance(part, pb.SetMetadataRequest):
            frame = decode_table(part.metadata, "metadata")
            _check_count(ids, frame.height, "rows of metadata")
            self._frames.append(frame)


def _mode_of(part: WritePart) -> str:
    return enum_name(part, "mode", "set") if isinstance(part, pb.UpdateRequest) else ""


def _kept_rows(part: pb.UpsertRequest, count: int) -> Bools:
    kept = np.zeros(count, np.bool_)
    if part.keep_metadata:
        kept[_positions(part.keep_metadata, count, "`keep_metadata`")] = True
    return kept


def _positions(field: Sequence[int], count: int, name: str) -> Ints:
    positions = get_array(field, np.int64)
    if len(positions) and not 0 <= positions.min() <= positions.max() < count:
        raise InvalidInput(f"{name} must hold positions among the {count} ids")
    return positions


def _check_count(ids: Keys, count: int, what: str) -> None:
    if len(ids) != count:
        raise InvalidInput(f"there are {len(ids)} ids but {count} {what}")
