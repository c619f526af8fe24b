from nearwise.v1 import keys_pb2 as _keys_pb2
from nearwise.v1 import measure_pb2 as _measure_pb2
from nearwise.v1 import search_service_pb2 as _search_service_pb2
from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RecommenderParameters(_message.Message):
    __slots__ = ("neighbours", "rarity", "recency", "sharpness", "damping")
    NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    RARITY_FIELD_NUMBER: _ClassVar[int]
    RECENCY_FIELD_NUMBER: _ClassVar[int]
    SHARPNESS_FIELD_NUMBER: _ClassVar[int]
    DAMPING_FIELD_NUMBER: _ClassVar[int]
    neighbours: int
    rarity: float
    recency: float
    sharpness: float
    damping: float
    def __init__(self, neighbours: _Optional[int] = ..., rarity: _Optional[float] = ..., recency: _Optional[float] = ..., sharpness: _Optional[float] = ..., damping: _Optional[float] = ...) -> None: ...

class RecommenderInfo(_message.Message):
    __slots__ = ("name", "user_count", "item_count", "event_count", "like_count", "user_type", "item_type", "time_type", "min_rating", "parameters", "metadata_fields", "memory_bytes", "revision")
    class MetadataFieldsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _values_pb2.ValueType
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_values_pb2.ValueType, str]] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    USER_COUNT_FIELD_NUMBER: _ClassVar[int]
    ITEM_COUNT_FIELD_NUMBER: _ClassVar[int]
    EVENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    LIKE_COUNT_FIELD_NUMBER: _ClassVar[int]
    USER_TYPE_FIELD_NUMBER: _ClassVar[int]
    ITEM_TYPE_FIELD_NUMBER: _ClassVar[int]
    TIME_TYPE_FIELD_NUMBER: _ClassVar[int]
    MIN_RATING_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELDS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    name: str
    user_count: int
    item_count: int
    event_count: int
    like_count: int
    user_type: _keys_pb2.KeyType
    item_type: _keys_pb2.KeyType
    time_type: _values_pb2.ValueType
    min_rating: float
    parameters: RecommenderParameters
    metadata_fields: _containers.ScalarMap[str, _values_pb2.ValueType]
    memory_bytes: int
    revision: int
    def __init__(self, name: _Optional[str] = ..., user_count: _Optional[int] = ..., item_count: _Optional[int] = ..., event_count: _Optional[int] = ..., like_count: _Optional[int] = ..., user_type: _Optional[_Union[_keys_pb2.KeyType, str]] = ..., item_type: _Optional[_Union[_keys_pb2.KeyType, str]] = ..., time_type: _Optional[_Union[_values_pb2.ValueType, str]] = ..., min_rating: _Optional[float] = ..., parameters: _Optional[_Union[RecommenderParameters, _Mapping]] = ..., metadata_fields: _Optional[_Mapping[str, _values_pb2.ValueType]] = ..., memory_bytes: _Optional[int] = ..., revision: _Optional[int] = ...) -> None: ...

class Events(_message.Message):
    __slots__ = ("users", "items", "times", "ratings")
    USERS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    RATINGS_FIELD_NUMBER: _ClassVar[int]
    users: _keys_pb2.Keys
    items: _keys_pb2.Keys
    times: _values_pb2.Column
    ratings: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, users: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., items: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., times: _Optional[_Union[_values_pb2.Column, _Mapping]] = ..., ratings: _Optional[_Iterable[float]] = ...) -> None: ...

class CreateRecommenderRequest(_message.Message):
    __slots__ = ("recommender", "min_rating", "events", "items", "metadata", "exist_ok", "replace", "request_id")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    MIN_RATING_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    EXIST_OK_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    min_rating: float
    events: Events
    items: _keys_pb2.Keys
    metadata: _values_pb2.Table
    exist_ok: bool
    replace: bool
    request_id: str
    def __init__(self, recommender: _Optional[str] = ..., min_rating: _Optional[float] = ..., events: _Optional[_Union[Events, _Mapping]] = ..., items: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., exist_ok: bool = ..., replace: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class CreateRecommenderResponse(_message.Message):
    __slots__ = ("revision",)
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: int
    def __init__(self, revision: _Optional[int] = ...) -> None: ...

class GetRecommenderRequest(_message.Message):
    __slots__ = ("recommender", "min_revision")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    min_revision: int
    def __init__(self, recommender: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class GetRecommenderResponse(_message.Message):
    __slots__ = ("info",)
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: RecommenderInfo
    def __init__(self, info: _Optional[_Union[RecommenderInfo, _Mapping]] = ...) -> None: ...

class ListRecommendersRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "min_revision")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    min_revision: int
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class ListRecommendersResponse(_message.Message):
    __slots__ = ("names", "next_page_token")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(self, names: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DropRecommenderRequest(_message.Message):
    __slots__ = ("recommender", "request_id")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    request_id: str
    def __init__(self, recommender: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DropRecommenderResponse(_message.Message):
    __slots__ = ("revision",)
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: int
    def __init__(self, revision: _Optional[int] = ...) -> None: ...

class ConfigureRecommenderRequest(_message.Message):
    __slots__ = ("recommender", "parameters", "request_id")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    parameters: RecommenderParameters
    request_id: str
    def __init__(self, recommender: _Optional[str] = ..., parameters: _Optional[_Union[RecommenderParameters, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ConfigureRecommenderResponse(_message.Message):
    __slots__ = ("revision",)
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: int
    def __init__(self, revision: _Optional[int] = ...) -> None: ...

class AddEventsRequest(_message.Message):
    __slots__ = ("recommender", "events", "request_id")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    events: Events
    request_id: str
    def __init__(self, recommender: _Optional[str] = ..., events: _Optional[_Union[Events, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AddEventsResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class RemoveEventsRequest(_message.Message):
    __slots__ = ("recommender", "users", "items", "forget", "request_id")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    USERS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    FORGET_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    users: _keys_pb2.Keys
    items: _keys_pb2.Keys
    forget: bool
    request_id: str
    def __init__(self, recommender: _Optional[str] = ..., users: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., items: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., forget: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class RemoveEventsResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class SetItemMetadataRequest(_message.Message):
    __slots__ = ("recommender", "items", "metadata", "request_id")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    items: _keys_pb2.Keys
    metadata: _values_pb2.Table
    request_id: str
    def __init__(self, recommender: _Optional[str] = ..., items: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SetItemMetadataResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class RemoveItemsRequest(_message.Message):
    __slots__ = ("recommender", "items", "request_id")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    items: _keys_pb2.Keys
    request_id: str
    def __init__(self, recommender: _Optional[str] = ..., items: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RemoveItemsResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class BulkWriteRecommenderRequest(_message.Message):
    __slots__ = ("create", "add_events", "remove_events", "set_item_metadata", "remove_items", "last")
    CREATE_FIELD_NUMBER: _ClassVar[int]
    ADD_EVENTS_FIELD_NUMBER: _ClassVar[int]
    REMOVE_EVENTS_FIELD_NUMBER: _ClassVar[int]
    SET_ITEM_METADATA_FIELD_NUMBER: _ClassVar[int]
    REMOVE_ITEMS_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    create: CreateRecommenderRequest
    add_events: AddEventsRequest
    remove_events: RemoveEventsRequest
    set_item_metadata: SetItemMetadataRequest
    remove_items: RemoveItemsRequest
    last: bool
    def __init__(self, create: _Optional[_Union[CreateRecommenderRequest, _Mapping]] = ..., add_events: _Optional[_Union[AddEventsRequest, _Mapping]] = ..., remove_events: _Optional[_Union[RemoveEventsRequest, _Mapping]] = ..., set_item_metadata: _Optional[_Union[SetItemMetadataRequest, _Mapping]] = ..., remove_items: _Optional[_Union[RemoveItemsRequest, _Mapping]] = ..., last: bool = ...) -> None: ...

class BulkWriteRecommenderResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class StoredEvents(_message.Message):
    __slots__ = ("users", "items", "times", "liked", "metadata")
    USERS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    LIKED_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    users: _keys_pb2.Keys
    items: _keys_pb2.Keys
    times: _values_pb2.Column
    liked: _containers.RepeatedScalarFieldContainer[bool]
    metadata: _values_pb2.Table
    def __init__(self, users: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., items: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., times: _Optional[_Union[_values_pb2.Column, _Mapping]] = ..., liked: _Optional[_Iterable[bool]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ...) -> None: ...

class GetHistoryRequest(_message.Message):
    __slots__ = ("recommender", "user", "k", "with_metadata", "min_revision")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    WITH_METADATA_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    user: _keys_pb2.Key
    k: int
    with_metadata: bool
    min_revision: int
    def __init__(self, recommender: _Optional[str] = ..., user: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., k: _Optional[int] = ..., with_metadata: bool = ..., min_revision: _Optional[int] = ...) -> None: ...

class GetHistoryResponse(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: StoredEvents
    def __init__(self, events: _Optional[_Union[StoredEvents, _Mapping]] = ...) -> None: ...

class RecommenderServiceRecommendRequest(_message.Message):
    __slots__ = ("recommender", "user", "items", "options", "explain", "min_revision")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    user: _keys_pb2.Key
    items: _keys_pb2.Keys
    options: _search_service_pb2.SearchOptions
    explain: bool
    min_revision: int
    def __init__(self, recommender: _Optional[str] = ..., user: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., items: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., options: _Optional[_Union[_search_service_pb2.SearchOptions, _Mapping]] = ..., explain: bool = ..., min_revision: _Optional[int] = ...) -> None: ...

class RecommenderServiceRecommendResponse(_message.Message):
    __slots__ = ("hits", "computed")
    HITS_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    hits: _containers.RepeatedCompositeFieldContainer[Recommendation]
    computed: _measure_pb2.Computed
    def __init__(self, hits: _Optional[_Iterable[_Union[Recommendation, _Mapping]]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class Recommendation(_message.Message):
    __slots__ = ("id", "score", "metadata", "popular", "because")
    ID_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    POPULAR_FIELD_NUMBER: _ClassVar[int]
    BECAUSE_FIELD_NUMBER: _ClassVar[int]
    id: _keys_pb2.Key
    score: float
    metadata: _values_pb2.Record
    popular: bool
    because: _keys_pb2.Keys
    def __init__(self, id: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., score: _Optional[float] = ..., metadata: _Optional[_Union[_values_pb2.Record, _Mapping]] = ..., popular: bool = ..., because: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ...) -> None: ...

class RecommendBatchRequest(_message.Message):
    __slots__ = ("recommender", "users", "sessions", "options", "explain", "min_revision")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    USERS_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    users: _keys_pb2.Keys
    sessions: _containers.RepeatedCompositeFieldContainer[_keys_pb2.Keys]
    options: _containers.RepeatedCompositeFieldContainer[_search_service_pb2.SearchOptions]
    explain: bool
    min_revision: int
    def __init__(self, recommender: _Optional[str] = ..., users: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., sessions: _Optional[_Iterable[_Union[_keys_pb2.Keys, _Mapping]]] = ..., options: _Optional[_Iterable[_Union[_search_service_pb2.SearchOptions, _Mapping]]] = ..., explain: bool = ..., min_revision: _Optional[int] = ...) -> None: ...

class RecommendBatchResponse(_message.Message):
    __slots__ = ("hits", "because", "computed")
    HITS_FIELD_NUMBER: _ClassVar[int]
    BECAUSE_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    hits: _search_service_pb2.HitRows
    because: _search_service_pb2.HitRows
    computed: _measure_pb2.Computed
    def __init__(self, hits: _Optional[_Union[_search_service_pb2.HitRows, _Mapping]] = ..., because: _Optional[_Union[_search_service_pb2.HitRows, _Mapping]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class SimilarItemsRequest(_message.Message):
    __slots__ = ("recommender", "item", "options", "min_revision")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    ITEM_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    item: _keys_pb2.Key
    options: _search_service_pb2.SearchOptions
    min_revision: int
    def __init__(self, recommender: _Optional[str] = ..., item: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., options: _Optional[_Union[_search_service_pb2.SearchOptions, _Mapping]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class SimilarItemsResponse(_message.Message):
    __slots__ = ("hits", "computed")
    HITS_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    hits: _search_service_pb2.HitRows
    computed: _measure_pb2.Computed
    def __init__(self, hits: _Optional[_Union[_search_service_pb2.HitRows, _Mapping]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class HoldOut(_message.Message):
    __slots__ = ("k", "holdout", "sample", "seed")
    K_FIELD_NUMBER: _ClassVar[int]
    HOLDOUT_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    k: int
    holdout: float
    sample: int
    seed: int
    def __init__(self, k: _Optional[int] = ..., holdout: _Optional[float] = ..., sample: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class EvaluateRecommenderRequest(_message.Message):
    __slots__ = ("recommender", "protocol", "with_hidden", "min_revision")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    WITH_HIDDEN_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    protocol: HoldOut
    with_hidden: bool
    min_revision: int
    def __init__(self, recommender: _Optional[str] = ..., protocol: _Optional[_Union[HoldOut, _Mapping]] = ..., with_hidden: bool = ..., min_revision: _Optional[int] = ...) -> None: ...

class MeanEstimate(_message.Message):
    __slots__ = ("mean", "low", "high")
    MEAN_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    mean: float
    low: float
    high: float
    def __init__(self, mean: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class RankingQuality(_message.Message):
    __slots__ = ("recall", "ndcg", "coverage")
    RECALL_FIELD_NUMBER: _ClassVar[int]
    NDCG_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    recall: MeanEstimate
    ndcg: MeanEstimate
    coverage: float
    def __init__(self, recall: _Optional[_Union[MeanEstimate, _Mapping]] = ..., ndcg: _Optional[_Union[MeanEstimate, _Mapping]] = ..., coverage: _Optional[float] = ...) -> None: ...

class RecommenderReport(_message.Message):
    __slots__ = ("k", "user_count", "hidden_count", "by_time", "recommender", "popularity", "ndcg_gain", "revision")
    K_FIELD_NUMBER: _ClassVar[int]
    USER_COUNT_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_COUNT_FIELD_NUMBER: _ClassVar[int]
    BY_TIME_FIELD_NUMBER: _ClassVar[int]
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    POPULARITY_FIELD_NUMBER: _ClassVar[int]
    NDCG_GAIN_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    k: int
    user_count: int
    hidden_count: int
    by_time: bool
    recommender: RankingQuality
    popularity: RankingQuality
    ndcg_gain: MeanEstimate
    revision: int
    def __init__(self, k: _Optional[int] = ..., user_count: _Optional[int] = ..., hidden_count: _Optional[int] = ..., by_time: bool = ..., recommender: _Optional[_Union[RankingQuality, _Mapping]] = ..., popularity: _Optional[_Union[RankingQuality, _Mapping]] = ..., ndcg_gain: _Optional[_Union[MeanEstimate, _Mapping]] = ..., revision: _Optional[int] = ...) -> None: ...

class EvaluateRecommenderResponse(_message.Message):
    __slots__ = ("report", "hidden")
    REPORT_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_FIELD_NUMBER: _ClassVar[int]
    report: RecommenderReport
    hidden: StoredEvents
    def __init__(self, report: _Optional[_Union[RecommenderReport, _Mapping]] = ..., hidden: _Optional[_Union[StoredEvents, _Mapping]] = ...) -> None: ...

class TuneRecommenderRequest(_message.Message):
    __slots__ = ("recommender", "protocol", "min_revision")
    RECOMMENDER_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    recommender: str
    protocol: HoldOut
    min_revision: int
    def __init__(self, recommender: _Optional[str] = ..., protocol: _Optional[_Union[HoldOut, _Mapping]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class TuneRecommenderResponse(_message.Message):
    __slots__ = ("done", "total", "parameters", "ndcg", "default_ndcg")
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    NDCG_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_NDCG_FIELD_NUMBER: _ClassVar[int]
    done: int
    total: int
    parameters: RecommenderParameters
    ndcg: float
    default_ndcg: float
    def __init__(self, done: _Optional[int] = ..., total: _Optional[int] = ..., parameters: _Optional[_Union[RecommenderParameters, _Mapping]] = ..., ndcg: _Optional[float] = ..., default_ndcg: _Optional[float] = ...) -> None: ...
