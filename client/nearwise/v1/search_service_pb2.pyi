from nearwise.v1 import filter_pb2 as _filter_pb2
from nearwise.v1 import items_pb2 as _items_pb2
from nearwise.v1 import keys_pb2 as _keys_pb2
from nearwise.v1 import measure_pb2 as _measure_pb2
from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SearchOptions(_message.Message):
    __slots__ = ("measure", "k", "threshold", "where", "exclude", "with_metadata", "within", "offset", "boost", "group_by", "per_group", "metadata_fields", "with_text")
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    WITH_METADATA_FIELD_NUMBER: _ClassVar[int]
    WITHIN_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    BOOST_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    PER_GROUP_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELDS_FIELD_NUMBER: _ClassVar[int]
    WITH_TEXT_FIELD_NUMBER: _ClassVar[int]
    measure: _measure_pb2.Measure
    k: int
    threshold: float
    where: _filter_pb2.Filter
    exclude: _keys_pb2.Keys
    with_metadata: bool
    within: Within
    offset: int
    boost: str
    group_by: str
    per_group: int
    metadata_fields: _containers.RepeatedScalarFieldContainer[str]
    with_text: bool
    def __init__(self, measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., k: _Optional[int] = ..., threshold: _Optional[float] = ..., where: _Optional[_Union[_filter_pb2.Filter, _Mapping]] = ..., exclude: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., with_metadata: bool = ..., within: _Optional[_Union[Within, _Mapping]] = ..., offset: _Optional[int] = ..., boost: _Optional[str] = ..., group_by: _Optional[str] = ..., per_group: _Optional[int] = ..., metadata_fields: _Optional[_Iterable[str]] = ..., with_text: bool = ...) -> None: ...

class Within(_message.Message):
    __slots__ = ("graph", "source", "radius", "hops")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    graph: str
    source: _keys_pb2.Key
    radius: float
    hops: bool
    def __init__(self, graph: _Optional[str] = ..., source: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., radius: _Optional[float] = ..., hops: bool = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("collection", "item", "id", "options", "min_revision", "columnar")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    ITEM_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    COLUMNAR_FIELD_NUMBER: _ClassVar[int]
    collection: str
    item: _items_pb2.Item
    id: _keys_pb2.Key
    options: SearchOptions
    min_revision: int
    columnar: bool
    def __init__(self, collection: _Optional[str] = ..., item: _Optional[_Union[_items_pb2.Item, _Mapping]] = ..., id: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., min_revision: _Optional[int] = ..., columnar: bool = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("hits", "computed", "ids", "scores")
    HITS_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    hits: _containers.RepeatedCompositeFieldContainer[Hit]
    computed: _measure_pb2.Computed
    ids: _keys_pb2.Keys
    scores: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, hits: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., scores: _Optional[_Iterable[float]] = ...) -> None: ...

class Hit(_message.Message):
    __slots__ = ("id", "score", "metadata", "text")
    ID_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    id: _keys_pb2.Key
    score: float
    metadata: _values_pb2.Record
    text: _items_pb2.Item
    def __init__(self, id: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., score: _Optional[float] = ..., metadata: _Optional[_Union[_values_pb2.Record, _Mapping]] = ..., text: _Optional[_Union[_items_pb2.Item, _Mapping]] = ...) -> None: ...

class SearchBatchRequest(_message.Message):
    __slots__ = ("collection", "queries", "options", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    queries: _items_pb2.Operand
    options: SearchOptions
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., queries: _Optional[_Union[_items_pb2.Operand, _Mapping]] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class SearchBatchResponse(_message.Message):
    __slots__ = ("hits", "computed")
    HITS_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    hits: HitRows
    computed: _measure_pb2.Computed
    def __init__(self, hits: _Optional[_Union[HitRows, _Mapping]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class HitRows(_message.Message):
    __slots__ = ("first_query", "counts", "ids", "scores", "metadata", "texts")
    FIRST_QUERY_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    first_query: int
    counts: _containers.RepeatedScalarFieldContainer[int]
    ids: _keys_pb2.Keys
    scores: _containers.RepeatedScalarFieldContainer[float]
    metadata: _values_pb2.Table
    texts: _containers.RepeatedCompositeFieldContainer[_items_pb2.Item]
    def __init__(self, first_query: _Optional[int] = ..., counts: _Optional[_Iterable[int]] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., scores: _Optional[_Iterable[float]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., texts: _Optional[_Iterable[_Union[_items_pb2.Item, _Mapping]]] = ...) -> None: ...

class Taste(_message.Message):
    __slots__ = ("positive", "positive_weights", "negative", "negative_weights")
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    positive: _keys_pb2.Keys
    positive_weights: _containers.RepeatedScalarFieldContainer[float]
    negative: _keys_pb2.Keys
    negative_weights: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, positive: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., positive_weights: _Optional[_Iterable[float]] = ..., negative: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., negative_weights: _Optional[_Iterable[float]] = ...) -> None: ...

class RecommendRequest(_message.Message):
    __slots__ = ("collection", "tastes", "options", "min_revision", "ignore_missing")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    TASTES_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    IGNORE_MISSING_FIELD_NUMBER: _ClassVar[int]
    collection: str
    tastes: _containers.RepeatedCompositeFieldContainer[Taste]
    options: SearchOptions
    min_revision: int
    ignore_missing: bool
    def __init__(self, collection: _Optional[str] = ..., tastes: _Optional[_Iterable[_Union[Taste, _Mapping]]] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., min_revision: _Optional[int] = ..., ignore_missing: bool = ...) -> None: ...

class RecommendResponse(_message.Message):
    __slots__ = ("hits", "computed")
    HITS_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    hits: HitRows
    computed: _measure_pb2.Computed
    def __init__(self, hits: _Optional[_Union[HitRows, _Mapping]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class JoinRequest(_message.Message):
    __slots__ = ("collection", "other", "measure", "k", "threshold", "where", "min_revision", "options", "same")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    OTHER_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SAME_FIELD_NUMBER: _ClassVar[int]
    collection: str
    other: str
    measure: _measure_pb2.Measure
    k: int
    threshold: float
    where: _filter_pb2.Filter
    min_revision: int
    options: SearchOptions
    same: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, collection: _Optional[str] = ..., other: _Optional[str] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., k: _Optional[int] = ..., threshold: _Optional[float] = ..., where: _Optional[_Union[_filter_pb2.Filter, _Mapping]] = ..., min_revision: _Optional[int] = ..., options: _Optional[_Union[SearchOptions, _Mapping]] = ..., same: _Optional[_Iterable[str]] = ...) -> None: ...

class JoinResponse(_message.Message):
    __slots__ = ("left", "right", "scores", "done", "total", "computed", "left_metadata", "right_metadata")
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    LEFT_METADATA_FIELD_NUMBER: _ClassVar[int]
    RIGHT_METADATA_FIELD_NUMBER: _ClassVar[int]
    left: _keys_pb2.Keys
    right: _keys_pb2.Keys
    scores: _containers.RepeatedScalarFieldContainer[float]
    done: int
    total: int
    computed: _measure_pb2.Computed
    left_metadata: _values_pb2.Table
    right_metadata: _values_pb2.Table
    def __init__(self, left: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., right: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., scores: _Optional[_Iterable[float]] = ..., done: _Optional[int] = ..., total: _Optional[int] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ..., left_metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., right_metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ...) -> None: ...
