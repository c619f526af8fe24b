"""CollectionService."""

from collections.abc import Iterable, Iterator

from nearwise.v1 import collection_service_pb2 as pb
from nearwise_server.api.codecs.analyzers import decode_analyzer, encode_analyzer
from nearwise_server.api.codecs.enums import enum_name, set_enum
from nearwise_server.api.codecs.keys import decode_keys, key_type
from nearwise_server.api.codecs.measures import decode_parameters, encode_parameters
from nearwise_server.api.codecs.schemas import encode_schema
from nearwise_server.api.codecs.stored_items import encode_stored
from nearwise_server.api.codecs.tables import value_type
from nearwise_server.api.codecs.writes import Write, WritePart, read_parts
from nearwise_server.api.handlers.paging import page_of_names
from nearwise_server.catalog.catalog import Catalog, Receipt, Version
from nearwise_server.catalog.collections.collection import COLLECTION, Collection, Config
from nearwise_server.core.errors import AlreadyExists, InvalidInput, quote
from nearwise_server.core.parallel import spans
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
            for stored in encode_stored(snapshot, snapshot.get(keys[start:stop]), version.revision):
                yield pb.GetItemsResponse(stored=stored)

    def scan_items(self, request: pb.ScanItemsRequest) -> Iterator[pb.ScanItemsResponse]:
        version = self._catalog.read(COLLECTION, request.collection, request.min_revision)
        snapshot = version.state.snapshot
        for items in snapshot.live_items():
            for stored in encode_stored(snapshot, items, version.revision):
                yield pb.ScanItemsResponse(stored=stored)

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

    def _write(self, first: WritePart, rest: Iterable[WritePart] = ()) -> Receipt:
        """Decodes and tokenises before taking the collection's write lock."""
        analyzer = self._catalog.read_latest(COLLECTION, first.collection).state.config.analyzer
        write = Write(first, analyzer).extended([first]).extended(rest)
        return self._catalog.write(COLLECTION, first.collection, write.apply, first.request_id)


def _decode_config(request: pb.CreateCollectionRequest) -> Config:
    analyzer = decode_analyzer(request.analyzer)
    kind = enum_name(request, "kind", "sparse")
    usual = {"name": "gower" if kind == "records" else "cosine"}
    config = Config(kind, usual | decode_parameters(request.measure, analyzer), analyzer)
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
    if request.HasField("analyzer") and given.analyzer != held.analyzer:
        differing.append("`analyzer`")
    if differing:
        listed = ", ".join(differing).replace("`name`", "`measure`")
        raise AlreadyExists(f"collection {quote(request.collection)} exists with another {listed}")


def _describe(name: str, version: Version[Collection]) -> pb.CollectionInfo:
    config, snapshot = version.state.config, version.state.snapshot
    info = pb.CollectionInfo(
        name=name,
        item_count=len(snapshot),
        feature_count=snapshot.statistics.live_features,
        entry_count=snapshot.tally.entries,
        id_type=key_type(snapshot.ids),
        feature_type=key_type(snapshot.vocabulary),
        metadata_fields={field: value_type(kind) for field, kind in snapshot.schema.items()},
        memory_bytes=version.state.index_bytes,
        revision=version.revision,
    )
    set_enum(info, "kind", config.kind)
    encode_parameters(info.measure, config.defaults, bulky=True)
    encode_schema(info.schema, snapshot.attributes or ())
    encode_analyzer(info.analyzer, config.analyzer)
    return info
