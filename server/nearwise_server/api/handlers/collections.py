"""CollectionService."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from nearwise.v1 import collection_service_pb2 as pb
from nearwise.wire import put_array
from nearwise_server.api.codecs.analyzers import decode_analyzer, encode_analyzer, with_fields
from nearwise_server.api.codecs.columns import encode_column
from nearwise_server.api.codecs.enums import enum_name, set_enum
from nearwise_server.api.codecs.filters import decode_filter
from nearwise_server.api.codecs.keys import decode_keys, key_type
from nearwise_server.api.codecs.measures import decode_parameters, encode_parameters
from nearwise_server.api.codecs.schemas import encode_schema
from nearwise_server.api.codecs.stored_items import encode_stored
from nearwise_server.api.codecs.tables import check_names, row_sizes, value_type
from nearwise_server.api.codecs.writes import Write, WritePart, read_parts
from nearwise_server.api.handlers.paging import page_of_names
from nearwise_server.catalog.catalog import Catalog, Receipt, Version
from nearwise_server.catalog.collections.collection import COLLECTION, Collection, Config
from nearwise_server.catalog.collections.reindex import Reindex
from nearwise_server.collection import facets
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.errors import AlreadyExists, InvalidInput, quote
from nearwise_server.core.limits import REPLY_PART_BYTES
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import spans
from nearwise_server.items.filters import Where
from nearwise_server.items.text import STEMMER_VERSION, Analyzer
from nearwise_server.measures.measure import resolve

_IDS_PER_STEP = 8192


class Handler:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def create_collection(self, request: pb.CreateCollectionRequest) -> pb.CreateCollectionResponse:
        config = _decode_config(request)
        self._create(request, config, None)
        version = self._catalog.read(COLLECTION, request.collection)
        if request.exist_ok:
            _check_agrees(request, config, version.state.config)
        return pb.CreateCollectionResponse(info=_describe(request.collection, version))

    def get_collection(self, request: pb.GetCollectionRequest) -> pb.GetCollectionResponse:
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        return pb.GetCollectionResponse(info=_describe(request.collection, version))

    def list_collections(self, request: pb.ListCollectionsRequest) -> pb.ListCollectionsResponse:
        names, token = page_of_names(self._catalog, COLLECTION, request)
        return pb.ListCollectionsResponse(names=names, next_page_token=token)

    def drop_collection(self, request: pb.DropCollectionRequest) -> pb.DropCollectionResponse:
        receipt = self._catalog.drop(COLLECTION, request.collection, request.request_id)
        return pb.DropCollectionResponse(revision=receipt.revision)

    def upsert(self, request: pb.UpsertRequest) -> pb.UpsertResponse:
        receipt = self._write(request)
        return pb.UpsertResponse(revision=receipt.revision, count=receipt.count)

    def update(self, request: pb.UpdateRequest) -> pb.UpdateResponse:
        receipt = self._write(request)
        return pb.UpdateResponse(revision=receipt.revision, count=receipt.count)

    def set_metadata(self, request: pb.SetMetadataRequest) -> pb.SetMetadataResponse:
        receipt = self._write(request)
        return pb.SetMetadataResponse(revision=receipt.revision, count=receipt.count)

    def patch_metadata(self, request: pb.PatchMetadataRequest) -> pb.PatchMetadataResponse:
        receipt = self._write(request)
        return pb.PatchMetadataResponse(revision=receipt.revision, count=receipt.count)

    def reindex(self, request: pb.ReindexRequest) -> pb.ReindexResponse:
        collection = self._catalog.read_latest(COLLECTION, request.collection).state
        reindex = Reindex(collection, _next_analyzer(request, collection.config.analyzer))
        name, request_id = request.collection, request.request_id
        receipt = self._catalog.write(COLLECTION, name, reindex.apply, request_id)
        return pb.ReindexResponse(revision=receipt.revision, count=receipt.count)

    def delete(self, request: pb.DeleteRequest) -> pb.DeleteResponse:
        receipt = self._write(request)
        return pb.DeleteResponse(revision=receipt.revision, count=receipt.count)

    def bulk_write(self, requests: Iterator[pb.BulkWriteRequest]) -> pb.BulkWriteResponse:
        parts = read_parts(requests)
        first = next(parts)
        if not isinstance(first, pb.CreateCollectionRequest):
            receipt = self._write(first, parts)
        elif first.exist_ok:
            raise InvalidInput("a bulk `create` cannot take `exist_ok`; create, then upsert")
        else:
            config = _decode_config(first)
            write = Write(pb.UpsertRequest(collection=first.collection), config.analyzer)
            receipt = self._create(first, config, write.extended(parts))
        return pb.BulkWriteResponse(revision=receipt.revision, count=receipt.count)

    def get_items(self, request: pb.GetItemsRequest) -> Iterator[pb.GetItemsResponse]:
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        snapshot, keys = version.state.snapshot, decode_keys(request.ids, "`ids`")
        for start, stop in spans(len(keys), _IDS_PER_STEP):
            items = snapshot.get(keys[start:stop])
            for stored in encode_stored(snapshot, items, version.revision, request.with_text):
                yield pb.GetItemsResponse(stored=stored)

    def scan_items(self, request: pb.ScanItemsRequest) -> Iterator[pb.ScanItemsResponse]:
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        snapshot = version.state.snapshot
        ids = snapshot.live_ids(_where(request))
        for start, stop in spans(len(ids), _IDS_PER_STEP):
            items, _ = snapshot.gather(ids[start:stop])
            for stored in encode_stored(snapshot, items, version.revision, request.with_text):
                yield pb.ScanItemsResponse(stored=stored)

    def count_items(self, request: pb.CountItemsRequest) -> pb.CountItemsResponse:
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        count = facets.count(version.state.snapshot, _where(request))
        return pb.CountItemsResponse(count=count, revision=version.revision)

    def count_by(self, request: pb.CountByRequest) -> Iterator[pb.CountByResponse]:
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        check_names([request.field], "count_by")
        if request.k < 0:
            raise InvalidInput(f"`k` is {request.k}; it must not be negative")
        k = request.k if request.HasField("k") else None
        counts = facets.count_by(version.state.snapshot, request.field, _where(request), k)
        for start, stop in list(cut_by_size(row_sizes(counts), REPLY_PART_BYTES)) or [(0, 0)]:
            reply = pb.CountByResponse(revision=version.revision)
            encode_column(reply.values, counts["value"][start:stop].alias(request.field))
            put_array(reply, "counts", counts["count"][start:stop].to_numpy())
            yield reply

    def _create(
        self, request: pb.CreateCollectionRequest, config: Config, write: Write | None
    ) -> Receipt:
        return self._catalog.create(
            COLLECTION,
            request.collection,
            config.to_settings(),
            write.apply if write else None,
            exist_ok=request.exist_ok,
            replace=request.replace,
            request_id=request.request_id,
        )

    def write_each(self, requests: Sequence[Any], apply: Any) -> list[Receipt | Exception]:
        """As `Catalog.write_each`, for requests to one collection."""
        writes = [(request, request.request_id) for request in requests]
        return self._catalog.write_each(COLLECTION, requests[0].collection, writes, apply)

    def _write(self, first: WritePart, rest: Iterable[WritePart] = ()) -> Receipt:
        """Decodes and tokenises before taking the collection's write lock."""
        analyzer = self._catalog.read_latest(COLLECTION, first.collection).state.config.analyzer
        with budget.insisting(isinstance(first, pb.DeleteRequest)):
            write = Write(first, analyzer).extended([first]).extended(rest)
            return self._catalog.write(COLLECTION, first.collection, write.apply, first.request_id)


def _where(request: pb.ScanItemsRequest | pb.CountItemsRequest | pb.CountByRequest) -> Where | None:
    return decode_filter(request.where) if request.HasField("where") else None


def _next_analyzer(request: pb.ReindexRequest, held: Analyzer) -> Analyzer:
    """What the request leaves out stays as it is, but for the version of the stemmer."""
    analyzer = replace(held, stemmer_version=STEMMER_VERSION)
    if request.HasField("analyzer"):
        analyzer = decode_analyzer(request.analyzer)
    given = dict(with_fields(analyzer, request.fields).fields)
    for name in given.keys() - held.field_names:
        raise InvalidInput(f"the collection has no field {quote(name)}; reindex can only reweigh")
    return replace(analyzer, fields=tuple((dict(held.fields) | given).items()))


def _decode_config(request: pb.CreateCollectionRequest) -> Config:
    analyzer = with_fields(decode_analyzer(request.analyzer), request.fields)
    kind = enum_name(request, "kind", "sparse")
    usual = {"name": "gower" if kind == "records" else "cosine"}
    store_text = request.store_text or not request.HasField("store_text")
    config = Config(
        kind, usual | decode_parameters(request.measure, analyzer), analyzer, store_text
    )
    config.check()
    return config


def _check_agrees(request: pb.CreateCollectionRequest, given: Config, held: Config) -> None:
    """Refuses an existing collection that contradicts a setting which the request spells out."""
    resolved = resolve({"name": "cosine"}, held.defaults).parameters | held.measure.parameters
    settings = resolved | held.defaults
    named = decode_parameters(request.measure, given.analyzer)
    differing = [f"`{key}`" for key, value in named.items() if settings.get(key) != value]
    if request.kind and given.kind != held.kind:
        differing.append("`kind`")
    if request.HasField("analyzer"):
        # What the server chose when the collection was made contradicts nothing.
        analyzer = decode_analyzer(request.analyzer, held.analyzer.rules)
        if analyzer != replace(held.analyzer, fields=(), stemmer_version=STEMMER_VERSION):
            differing.append("`analyzer`")
    if request.fields and dict(given.analyzer.fields) != dict(held.analyzer.fields):
        differing.append("`fields`")
    if request.HasField("store_text") and given.store_text != held.store_text:
        differing.append("`store_text`")
    if differing:
        listed = ", ".join(differing).replace("`name`", "`measure`")
        raise AlreadyExists(f"collection {quote(request.collection)} exists with another {listed}")


def _describe(name: str, version: Version[Collection]) -> pb.CollectionInfo:
    config, snapshot = version.state.config, version.state.snapshot
    info = pb.CollectionInfo(
        name=name,
        item_count=len(snapshot),
        feature_count=snapshot.statistics.live_features,
        columns=snapshot.names,
        entry_count=snapshot.tally.entries,
        id_type=key_type(snapshot.ids),
        feature_type=key_type(snapshot.vocabulary),
        metadata_fields={field: value_type(kind) for field, kind in snapshot.schema.items()},
        memory_bytes=version.state.index_bytes,
        revision=version.revision,
        fields=[pb.TextField(name=each, weight=weight) for each, weight in config.analyzer.fields],
        store_text=config.store_text,
        text_bytes=snapshot.tally.text_bytes,
    )
    set_enum(info, "kind", config.kind)
    encode_parameters(info.measure, config.defaults, bulky=True)
    encode_schema(info.schema, snapshot.attributes or ())
    encode_analyzer(info.analyzer, config.analyzer)
    return info
