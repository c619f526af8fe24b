from nearwise.v1 import filter_pb2 as _filter_pb2
from nearwise.v1 import items_pb2 as _items_pb2
from nearwise.v1 import keys_pb2 as _keys_pb2
from nearwise.v1 import measure_pb2 as _measure_pb2
from nearwise.v1 import schema_pb2 as _schema_pb2
from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CollectionKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COLLECTION_KIND_UNSPECIFIED: _ClassVar[CollectionKind]
    COLLECTION_KIND_SPARSE: _ClassVar[CollectionKind]
    COLLECTION_KIND_DENSE: _ClassVar[CollectionKind]
    COLLECTION_KIND_RECORDS: _ClassVar[CollectionKind]

class UpdateMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UPDATE_MODE_UNSPECIFIED: _ClassVar[UpdateMode]
    UPDATE_MODE_SET: _ClassVar[UpdateMode]
    UPDATE_MODE_ADD: _ClassVar[UpdateMode]
    UPDATE_MODE_REMOVE: _ClassVar[UpdateMode]
COLLECTION_KIND_UNSPECIFIED: CollectionKind
COLLECTION_KIND_SPARSE: CollectionKind
COLLECTION_KIND_DENSE: CollectionKind
COLLECTION_KIND_RECORDS: CollectionKind
UPDATE_MODE_UNSPECIFIED: UpdateMode
UPDATE_MODE_SET: UpdateMode
UPDATE_MODE_ADD: UpdateMode
UPDATE_MODE_REMOVE: UpdateMode

class CollectionInfo(_message.Message):
    __slots__ = ("name", "kind", "measure", "analyzer", "item_count", "feature_count", "entry_count", "id_type", "feature_type", "metadata_fields", "memory_bytes", "revision", "schema", "fields", "store_text", "text_bytes", "columns")
    class MetadataFieldsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _values_pb2.ValueType
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_values_pb2.ValueType, str]] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    ANALYZER_FIELD_NUMBER: _ClassVar[int]
    ITEM_COUNT_FIELD_NUMBER: _ClassVar[int]
    FEATURE_COUNT_FIELD_NUMBER: _ClassVar[int]
    ENTRY_COUNT_FIELD_NUMBER: _ClassVar[int]
    ID_TYPE_FIELD_NUMBER: _ClassVar[int]
    FEATURE_TYPE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELDS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    STORE_TEXT_FIELD_NUMBER: _ClassVar[int]
    TEXT_BYTES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: CollectionKind
    measure: _measure_pb2.Measure
    analyzer: _items_pb2.Analyzer
    item_count: int
    feature_count: int
    entry_count: int
    id_type: _keys_pb2.KeyType
    feature_type: _keys_pb2.KeyType
    metadata_fields: _containers.ScalarMap[str, _values_pb2.ValueType]
    memory_bytes: int
    revision: int
    schema: _schema_pb2.Schema
    fields: _containers.RepeatedCompositeFieldContainer[TextField]
    store_text: bool
    text_bytes: int
    columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[CollectionKind, str]] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., analyzer: _Optional[_Union[_items_pb2.Analyzer, _Mapping]] = ..., item_count: _Optional[int] = ..., feature_count: _Optional[int] = ..., entry_count: _Optional[int] = ..., id_type: _Optional[_Union[_keys_pb2.KeyType, str]] = ..., feature_type: _Optional[_Union[_keys_pb2.KeyType, str]] = ..., metadata_fields: _Optional[_Mapping[str, _values_pb2.ValueType]] = ..., memory_bytes: _Optional[int] = ..., revision: _Optional[int] = ..., schema: _Optional[_Union[_schema_pb2.Schema, _Mapping]] = ..., fields: _Optional[_Iterable[_Union[TextField, _Mapping]]] = ..., store_text: bool = ..., text_bytes: _Optional[int] = ..., columns: _Optional[_Iterable[str]] = ...) -> None: ...

class TextField(_message.Message):
    __slots__ = ("name", "weight")
    NAME_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    name: str
    weight: float
    def __init__(self, name: _Optional[str] = ..., weight: _Optional[float] = ...) -> None: ...

class CreateCollectionRequest(_message.Message):
    __slots__ = ("collection", "kind", "measure", "analyzer", "exist_ok", "replace", "request_id", "fields", "store_text")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    ANALYZER_FIELD_NUMBER: _ClassVar[int]
    EXIST_OK_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    STORE_TEXT_FIELD_NUMBER: _ClassVar[int]
    collection: str
    kind: CollectionKind
    measure: _measure_pb2.Measure
    analyzer: _items_pb2.Analyzer
    exist_ok: bool
    replace: bool
    request_id: str
    fields: _containers.RepeatedCompositeFieldContainer[TextField]
    store_text: bool
    def __init__(self, collection: _Optional[str] = ..., kind: _Optional[_Union[CollectionKind, str]] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., analyzer: _Optional[_Union[_items_pb2.Analyzer, _Mapping]] = ..., exist_ok: bool = ..., replace: bool = ..., request_id: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[TextField, _Mapping]]] = ..., store_text: bool = ...) -> None: ...

class CreateCollectionResponse(_message.Message):
    __slots__ = ("info",)
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: CollectionInfo
    def __init__(self, info: _Optional[_Union[CollectionInfo, _Mapping]] = ...) -> None: ...

class GetCollectionRequest(_message.Message):
    __slots__ = ("collection", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class GetCollectionResponse(_message.Message):
    __slots__ = ("info",)
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: CollectionInfo
    def __init__(self, info: _Optional[_Union[CollectionInfo, _Mapping]] = ...) -> None: ...

class ListCollectionsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "min_revision")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    min_revision: int
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class ListCollectionsResponse(_message.Message):
    __slots__ = ("names", "next_page_token")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(self, names: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DropCollectionRequest(_message.Message):
    __slots__ = ("collection", "request_id")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DropCollectionResponse(_message.Message):
    __slots__ = ("revision",)
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: int
    def __init__(self, revision: _Optional[int] = ...) -> None: ...

class UpsertRequest(_message.Message):
    __slots__ = ("collection", "ids", "items", "metadata", "request_id", "keep_metadata")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    KEEP_METADATA_FIELD_NUMBER: _ClassVar[int]
    collection: str
    ids: _keys_pb2.Keys
    items: _items_pb2.Items
    metadata: _values_pb2.Table
    request_id: str
    keep_metadata: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, collection: _Optional[str] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., items: _Optional[_Union[_items_pb2.Items, _Mapping]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., request_id: _Optional[str] = ..., keep_metadata: _Optional[_Iterable[int]] = ...) -> None: ...

class UpsertResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class UpdateRequest(_message.Message):
    __slots__ = ("collection", "ids", "items", "mode", "request_id")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    ids: _keys_pb2.Keys
    items: _items_pb2.Items
    mode: UpdateMode
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., items: _Optional[_Union[_items_pb2.Items, _Mapping]] = ..., mode: _Optional[_Union[UpdateMode, str]] = ..., request_id: _Optional[str] = ...) -> None: ...

class UpdateResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class SetMetadataRequest(_message.Message):
    __slots__ = ("collection", "ids", "metadata", "request_id")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    ids: _keys_pb2.Keys
    metadata: _values_pb2.Table
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SetMetadataResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class PatchMetadataRequest(_message.Message):
    __slots__ = ("collection", "ids", "metadata", "removals", "request_id")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    REMOVALS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    ids: _keys_pb2.Keys
    metadata: _values_pb2.Table
    removals: _containers.RepeatedCompositeFieldContainer[FieldRemoval]
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., removals: _Optional[_Iterable[_Union[FieldRemoval, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class FieldRemoval(_message.Message):
    __slots__ = ("field", "positions")
    FIELD_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    field: str
    positions: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, field: _Optional[str] = ..., positions: _Optional[_Iterable[int]] = ...) -> None: ...

class PatchMetadataResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class ReindexRequest(_message.Message):
    __slots__ = ("collection", "analyzer", "fields", "request_id")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    ANALYZER_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    analyzer: _items_pb2.Analyzer
    fields: _containers.RepeatedCompositeFieldContainer[TextField]
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., analyzer: _Optional[_Union[_items_pb2.Analyzer, _Mapping]] = ..., fields: _Optional[_Iterable[_Union[TextField, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ReindexResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class DeleteRequest(_message.Message):
    __slots__ = ("collection", "ids", "request_id", "where")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    collection: str
    ids: _keys_pb2.Keys
    request_id: str
    where: _filter_pb2.Filter
    def __init__(self, collection: _Optional[str] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., request_id: _Optional[str] = ..., where: _Optional[_Union[_filter_pb2.Filter, _Mapping]] = ...) -> None: ...

class DeleteResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class BulkWriteRequest(_message.Message):
    __slots__ = ("create", "upsert", "update", "set_metadata", "delete", "patch_metadata", "last")
    CREATE_FIELD_NUMBER: _ClassVar[int]
    UPSERT_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    SET_METADATA_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    PATCH_METADATA_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    create: CreateCollectionRequest
    upsert: UpsertRequest
    update: UpdateRequest
    set_metadata: SetMetadataRequest
    delete: DeleteRequest
    patch_metadata: PatchMetadataRequest
    last: bool
    def __init__(self, create: _Optional[_Union[CreateCollectionRequest, _Mapping]] = ..., upsert: _Optional[_Union[UpsertRequest, _Mapping]] = ..., update: _Optional[_Union[UpdateRequest, _Mapping]] = ..., set_metadata: _Optional[_Union[SetMetadataRequest, _Mapping]] = ..., delete: _Optional[_Union[DeleteRequest, _Mapping]] = ..., patch_metadata: _Optional[_Union[PatchMetadataRequest, _Mapping]] = ..., last: bool = ...) -> None: ...

class BulkWriteResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class StoredItems(_message.Message):
    __slots__ = ("ids", "items", "metadata", "continued", "revision", "texts")
    IDS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    CONTINUED_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    ids: _keys_pb2.Keys
    items: _items_pb2.Items
    metadata: _values_pb2.Table
    continued: bool
    revision: int
    texts: _containers.RepeatedCompositeFieldContainer[_items_pb2.Item]
    def __init__(self, ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., items: _Optional[_Union[_items_pb2.Items, _Mapping]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., continued: bool = ..., revision: _Optional[int] = ..., texts: _Optional[_Iterable[_Union[_items_pb2.Item, _Mapping]]] = ...) -> None: ...

class GetItemsRequest(_message.Message):
    __slots__ = ("collection", "ids", "min_revision", "with_text")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    WITH_TEXT_FIELD_NUMBER: _ClassVar[int]
    collection: str
    ids: _keys_pb2.Keys
    min_revision: int
    with_text: bool
    def __init__(self, collection: _Optional[str] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., min_revision: _Optional[int] = ..., with_text: bool = ...) -> None: ...

class GetItemsResponse(_message.Message):
    __slots__ = ("stored",)
    STORED_FIELD_NUMBER: _ClassVar[int]
    stored: StoredItems
    def __init__(self, stored: _Optional[_Union[StoredItems, _Mapping]] = ...) -> None: ...

class ScanItemsRequest(_message.Message):
    __slots__ = ("collection", "min_revision", "where", "with_text")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    WITH_TEXT_FIELD_NUMBER: _ClassVar[int]
    collection: str
    min_revision: int
    where: _filter_pb2.Filter
    with_text: bool
    def __init__(self, collection: _Optional[str] = ..., min_revision: _Optional[int] = ..., where: _Optional[_Union[_filter_pb2.Filter, _Mapping]] = ..., with_text: bool = ...) -> None: ...

class ScanItemsResponse(_message.Message):
    __slots__ = ("stored",)
    STORED_FIELD_NUMBER: _ClassVar[int]
    stored: StoredItems
    def __init__(self, stored: _Optional[_Union[StoredItems, _Mapping]] = ...) -> None: ...

class CountItemsRequest(_message.Message):
    __slots__ = ("collection", "where", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    where: _filter_pb2.Filter
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., where: _Optional[_Union[_filter_pb2.Filter, _Mapping]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class CountItemsResponse(_message.Message):
    __slots__ = ("count", "revision")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    count: int
    revision: int
    def __init__(self, count: _Optional[int] = ..., revision: _Optional[int] = ...) -> None: ...

class CountByRequest(_message.Message):
    __slots__ = ("collection", "field", "where", "k", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    field: str
    where: _filter_pb2.Filter
    k: int
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., field: _Optional[str] = ..., where: _Optional[_Union[_filter_pb2.Filter, _Mapping]] = ..., k: _Optional[int] = ..., min_revision: _Optional[int] = ...) -> None: ...

class CountByResponse(_message.Message):
    __slots__ = ("values", "counts", "revision")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    values: _values_pb2.Column
    counts: _containers.RepeatedScalarFieldContainer[int]
    revision: int
    def __init__(self, values: _Optional[_Union[_values_pb2.Column, _Mapping]] = ..., counts: _Optional[_Iterable[int]] = ..., revision: _Optional[int] = ...) -> None: ...
