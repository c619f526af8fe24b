"""Small writes to one collection, applied as few edits and made durable by one commit."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from typing import Any

from nearwise.v1 import collection_service_pb2 as pb
from nearwise_server.api.batching.pairs import count_keys
from nearwise_server.api.codecs.writes import Write
from nearwise_server.api.handlers.collections import Handler
from nearwise_server.catalog.collections.collection import Collection
from nearwise_server.catalog.state import Edit

SmallWrite = (
    pb.UpsertRequest
    | pb.UpdateRequest
    | pb.SetMetadataRequest
    | pb.PatchMetadataRequest
    | pb.DeleteRequest
)
REPLY_TYPES: dict[type[Any], type[Any]] = {
    pb.UpsertRequest: pb.UpsertResponse,
    pb.UpdateRequest: pb.UpdateResponse,
    pb.SetMetadataRequest: pb.SetMetadataResponse,
    pb.PatchMetadataRequest: pb.PatchMetadataResponse,
    pb.DeleteRequest: pb.DeleteResponse,
}

_FEW_IDS = 100


def write_group(request: SmallWrite) -> Hashable | None:
    return request.collection if 0 < count_keys(request.ids) <= _FEW_IDS else None


def write_each(handler: Handler, requests: list[SmallWrite]) -> list[Any]:
    outcomes = handler.write_each(requests, _apply)
    reply_type = REPLY_TYPES[type(requests[0])]
    return [
        each
        if isinstance(each, Exception)
        else reply_type(revision=each.revision, count=each.count)
        for each in outcomes
    ]


def _apply(
    collection: Collection, requests: Sequence[SmallWrite]
) -> tuple[Edit[Collection], list[int]]:
    chunks, counts = [], []
    for run in _runs(requests):
        parts = _merged_upserts(run) if isinstance(run[0], pb.UpsertRequest) else run
        edit = Write(run[0], collection.config.analyzer).extended(parts).apply(collection)
        collection = edit.state
        chunks.append(edit.chunks)
        counts += [edit.count] if len(run) == 1 else [count_keys(each.ids) for each in run]
    return Edit(collection, chain.from_iterable(chunks), sum(counts)), counts


def _runs(requests: Sequence[SmallWrite]) -> Iterator[list[Any]]:
    """Cuts writes into runs that mean the same as one write: alike, and with no id twice."""
    run: list[SmallWrite] = []
    shape: Hashable = None
    seen: set[object] = set()
    for request in requests:
        own_shape, ids = _shape(request), [*request.ids.strings, *request.ids.integers]
        if run and (own_shape is None or own_shape != shape or not seen.isdisjoint(ids)):
            yield run
            run, seen = [], set()
        run.append(request)
        shape = own_shape
        seen.update(ids)
    yield run


def _shape(request: SmallWrite) -> Hashable | None:
    """None keeps a write apart: a delete has a count of its own, and records have their types."""
    if isinstance(request, pb.DeleteRequest):
        return None
    if isinstance(request, pb.SetMetadataRequest | pb.PatchMetadataRequest):
        return ()
    items = request.items
    if items.HasField("records") or items.plain:
        forms = {item.WhichOneof("form") for item in items.plain}
        if len(forms) != 1 or forms & {"record", "sample"}:
            return None
    option = request.mode if isinstance(request, pb.UpdateRequest) else request.HasField("metadata")
    return option, tuple(field.name for field, _ in items.ListFields()), tuple(items.dense.columns)


def _merged_upserts(run: list[pb.UpsertRequest]) -> list[pb.UpsertRequest]:
    """Joins upserts of listed items into one message, so that they are decoded in one step."""
    forms = set(map(_joinable_form, run))
    if len(forms) > 1 or None in forms:
        return run
    merged = pb.UpsertRequest()
    for request in run:
        merged.MergeFrom(request)
    if width := len(run[0].metadata.columns):
        columns = merged.metadata.columns
        for position in range(width, len(columns)):
            columns[position % width].MergeFrom(columns[position])
        del columns[width:]
        merged.metadata.row_count = 0
    return [merged]


def _joinable_form(request: pb.UpsertRequest) -> Hashable | None:
    """Upserts of one form can be joined by appending their lists. None is for all others."""
    count, items, table = count_keys(request.ids), request.items, request.metadata
    if len(items.texts) + len(items.plain) != count or request.keep_metadata:
        return None
    if not request.HasField("metadata"):
        return "no metadata"
    if len(table.records) == count and len(table.ListFields()) == 1:
        return "records"
    form = []
    for column in table.columns:
        lists = [(f.name, len(v)) for f, v in column.ListFields() if f.name not in ("name", "type")]
        if len(lists) != 1 or lists[0] != (lists[0][0], count) or column.missing or column.offsets:
            return None
        form.append((column.name, column.type, lists[0][0]))
    return tuple(form) if form and not table.records and table.row_count in (0, count) else None
