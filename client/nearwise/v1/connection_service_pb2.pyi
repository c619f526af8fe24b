from nearwise.v1 import collection_service_pb2 as _collection_service_pb2
from nearwise.v1 import compare_service_pb2 as _compare_service_pb2
from nearwise.v1 import graph_service_pb2 as _graph_service_pb2
from nearwise.v1 import recommender_service_pb2 as _recommender_service_pb2
from nearwise.v1 import search_service_pb2 as _search_service_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class MultiplexRequest(_message.Message):
    __slots__ = ("calls", "cancelled")
    CALLS_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    calls: _containers.RepeatedCompositeFieldContainer[TaggedCall]
    cancelled: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, calls: _Optional[_Iterable[_Union[TaggedCall, _Mapping]]] = ..., cancelled: _Optional[_Iterable[int]] = ...) -> None: ...

class TaggedCall(_message.Message):
    __slots__ = ("tag", "search", "recommend", "compare", "get_items", "distances", "paths", "upsert", "update", "set_metadata", "delete", "add_edges", "set_edges", "remove_edges", "patch_metadata", "update_edges", "recommend_for_user", "add_events")
    TAG_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    RECOMMEND_FIELD_NUMBER: _ClassVar[int]
    COMPARE_FIELD_NUMBER: _ClassVar[int]
    GET_ITEMS_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    PATHS_FIELD_NUMBER: _ClassVar[int]
    UPSERT_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    SET_METADATA_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    ADD_EDGES_FIELD_NUMBER: _ClassVar[int]
    SET_EDGES_FIELD_NUMBER: _ClassVar[int]
    REMOVE_EDGES_FIELD_NUMBER: _ClassVar[int]
    PATCH_METADATA_FIELD_NUMBER: _ClassVar[int]
    UPDATE_EDGES_FIELD_NUMBER: _ClassVar[int]
    RECOMMEND_FOR_USER_FIELD_NUMBER: _ClassVar[int]
    ADD_EVENTS_FIELD_NUMBER: _ClassVar[int]
    tag: int
    search: _search_service_pb2.SearchRequest
    recommend: _search_service_pb2.RecommendRequest
    compare: _compare_service_pb2.CompareRequest
    get_items: _collection_service_pb2.GetItemsRequest
    distances: _graph_service_pb2.DistancesRequest
    paths: _graph_service_pb2.PathsRequest
    upsert: _collection_service_pb2.UpsertRequest
    update: _collection_service_pb2.UpdateRequest
    set_metadata: _collection_service_pb2.SetMetadataRequest
    delete: _collection_service_pb2.DeleteRequest
    add_edges: _graph_service_pb2.AddEdgesRequest
    set_edges: _graph_service_pb2.SetEdgesRequest
    remove_edges: _graph_service_pb2.RemoveEdgesRequest
    patch_metadata: _collection_service_pb2.PatchMetadataRequest
    update_edges: _graph_service_pb2.UpdateEdgesRequest
    recommend_for_user: _recommender_service_pb2.RecommenderServiceRecommendRequest
    add_events: _recommender_service_pb2.AddEventsRequest
    def __init__(self, tag: _Optional[int] = ..., search: _Optional[_Union[_search_service_pb2.SearchRequest, _Mapping]] = ..., recommend: _Optional[_Union[_search_service_pb2.RecommendRequest, _Mapping]] = ..., compare: _Optional[_Union[_compare_service_pb2.CompareRequest, _Mapping]] = ..., get_items: _Optional[_Union[_collection_service_pb2.GetItemsRequest, _Mapping]] = ..., distances: _Optional[_Union[_graph_service_pb2.DistancesRequest, _Mapping]] = ..., paths: _Optional[_Union[_graph_service_pb2.PathsRequest, _Mapping]] = ..., upsert: _Optional[_Union[_collection_service_pb2.UpsertRequest, _Mapping]] = ..., update: _Optional[_Union[_collection_service_pb2.UpdateRequest, _Mapping]] = ..., set_metadata: _Optional[_Union[_collection_service_pb2.SetMetadataRequest, _Mapping]] = ..., delete: _Optional[_Union[_collection_service_pb2.DeleteRequest, _Mapping]] = ..., add_edges: _Optional[_Union[_graph_service_pb2.AddEdgesRequest, _Mapping]] = ..., set_edges: _Optional[_Union[_graph_service_pb2.SetEdgesRequest, _Mapping]] = ..., remove_edges: _Optional[_Union[_graph_service_pb2.RemoveEdgesRequest, _Mapping]] = ..., patch_metadata: _Optional[_Union[_collection_service_pb2.PatchMetadataRequest, _Mapping]] = ..., update_edges: _Optional[_Union[_graph_service_pb2.UpdateEdgesRequest, _Mapping]] = ..., recommend_for_user: _Optional[_Union[_recommender_service_pb2.RecommenderServiceRecommendRequest, _Mapping]] = ..., add_events: _Optional[_Union[_recommender_service_pb2.AddEventsRequest, _Mapping]] = ...) -> None: ...

class MultiplexResponse(_message.Message):
    __slots__ = ("replies",)
    REPLIES_FIELD_NUMBER: _ClassVar[int]
    replies: _containers.RepeatedCompositeFieldContainer[TaggedReply]
    def __init__(self, replies: _Optional[_Iterable[_Union[TaggedReply, _Mapping]]] = ...) -> None: ...

class TaggedReply(_message.Message):
    __slots__ = ("tag", "search", "recommend", "compare", "get_items", "distances", "paths", "upsert", "update", "set_metadata", "delete", "add_edges", "set_edges", "remove_edges", "patch_metadata", "update_edges", "recommend_for_user", "add_events", "failure", "more")
    TAG_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    RECOMMEND_FIELD_NUMBER: _ClassVar[int]
    COMPARE_FIELD_NUMBER: _ClassVar[int]
    GET_ITEMS_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    PATHS_FIELD_NUMBER: _ClassVar[int]
    UPSERT_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    SET_METADATA_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    ADD_EDGES_FIELD_NUMBER: _ClassVar[int]
    SET_EDGES_FIELD_NUMBER: _ClassVar[int]
    REMOVE_EDGES_FIELD_NUMBER: _ClassVar[int]
    PATCH_METADATA_FIELD_NUMBER: _ClassVar[int]
    UPDATE_EDGES_FIELD_NUMBER: _ClassVar[int]
    RECOMMEND_FOR_USER_FIELD_NUMBER: _ClassVar[int]
    ADD_EVENTS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    tag: int
    search: _search_service_pb2.SearchResponse
    recommend: _search_service_pb2.RecommendResponse
    compare: _compare_service_pb2.CompareResponse
    get_items: _collection_service_pb2.GetItemsResponse
    distances: _graph_service_pb2.DistancesResponse
    paths: _graph_service_pb2.PathsResponse
    upsert: _collection_service_pb2.UpsertResponse
    update: _collection_service_pb2.UpdateResponse
    set_metadata: _collection_service_pb2.SetMetadataResponse
    delete: _collection_service_pb2.DeleteResponse
    add_edges: _graph_service_pb2.AddEdgesResponse
    set_edges: _graph_service_pb2.SetEdgesResponse
    remove_edges: _graph_service_pb2.RemoveEdgesResponse
    patch_metadata: _collection_service_pb2.PatchMetadataResponse
    update_edges: _graph_service_pb2.UpdateEdgesResponse
    recommend_for_user: _recommender_service_pb2.RecommenderServiceRecommendResponse
    add_events: _recommender_service_pb2.AddEventsResponse
    failure: Failure
    more: bool
    def __init__(self, tag: _Optional[int] = ..., search: _Optional[_Union[_search_service_pb2.SearchResponse, _Mapping]] = ..., recommend: _Optional[_Union[_search_service_pb2.RecommendResponse, _Mapping]] = ..., compare: _Optional[_Union[_compare_service_pb2.CompareResponse, _Mapping]] = ..., get_items: _Optional[_Union[_collection_service_pb2.GetItemsResponse, _Mapping]] = ..., distances: _Optional[_Union[_graph_service_pb2.DistancesResponse, _Mapping]] = ..., paths: _Optional[_Union[_graph_service_pb2.PathsResponse, _Mapping]] = ..., upsert: _Optional[_Union[_collection_service_pb2.UpsertResponse, _Mapping]] = ..., update: _Optional[_Union[_collection_service_pb2.UpdateResponse, _Mapping]] = ..., set_metadata: _Optional[_Union[_collection_service_pb2.SetMetadataResponse, _Mapping]] = ..., delete: _Optional[_Union[_collection_service_pb2.DeleteResponse, _Mapping]] = ..., add_edges: _Optional[_Union[_graph_service_pb2.AddEdgesResponse, _Mapping]] = ..., set_edges: _Optional[_Union[_graph_service_pb2.SetEdgesResponse, _Mapping]] = ..., remove_edges: _Optional[_Union[_graph_service_pb2.RemoveEdgesResponse, _Mapping]] = ..., patch_metadata: _Optional[_Union[_collection_service_pb2.PatchMetadataResponse, _Mapping]] = ..., update_edges: _Optional[_Union[_graph_service_pb2.UpdateEdgesResponse, _Mapping]] = ..., recommend_for_user: _Optional[_Union[_recommender_service_pb2.RecommenderServiceRecommendResponse, _Mapping]] = ..., add_events: _Optional[_Union[_recommender_service_pb2.AddEventsResponse, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., more: bool = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("status", "reason", "message")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    status: str
    reason: str
    message: str
    def __init__(self, status: _Optional[str] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class HoldSnapshotRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class HoldSnapshotResponse(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class GetWorkerRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetWorkerResponse(_message.Message):
    __slots__ = ("id", "worker_count")
    ID_FIELD_NUMBER: _ClassVar[int]
    WORKER_COUNT_FIELD_NUMBER: _ClassVar[int]
    id: str
    worker_count: int
    def __init__(self, id: _Optional[str] = ..., worker_count: _Optional[int] = ...) -> None: ...
