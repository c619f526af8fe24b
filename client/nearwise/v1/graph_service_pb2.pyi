from nearwise.v1 import keys_pb2 as _keys_pb2
from nearwise.v1 import measure_pb2 as _measure_pb2
from nearwise.v1 import search_service_pb2 as _search_service_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Direction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DIRECTION_UNSPECIFIED: _ClassVar[Direction]
    DIRECTION_OUT: _ClassVar[Direction]
    DIRECTION_IN: _ClassVar[Direction]

class IndexState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    INDEX_STATE_UNSPECIFIED: _ClassVar[IndexState]
    INDEX_STATE_PENDING: _ClassVar[IndexState]
    INDEX_STATE_BUILDING: _ClassVar[IndexState]
    INDEX_STATE_READY: _ClassVar[IndexState]
    INDEX_STATE_OVER_BUDGET: _ClassVar[IndexState]
    INDEX_STATE_DISABLED: _ClassVar[IndexState]

class IndexMethod(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    INDEX_METHOD_UNSPECIFIED: _ClassVar[IndexMethod]
    INDEX_METHOD_TREE: _ClassVar[IndexMethod]
    INDEX_METHOD_LANDMARKS: _ClassVar[IndexMethod]
DIRECTION_UNSPECIFIED: Direction
DIRECTION_OUT: Direction
DIRECTION_IN: Direction
INDEX_STATE_UNSPECIFIED: IndexState
INDEX_STATE_PENDING: IndexState
INDEX_STATE_BUILDING: IndexState
INDEX_STATE_READY: IndexState
INDEX_STATE_OVER_BUDGET: IndexState
INDEX_STATE_DISABLED: IndexState
INDEX_METHOD_UNSPECIFIED: IndexMethod
INDEX_METHOD_TREE: IndexMethod
INDEX_METHOD_LANDMARKS: IndexMethod

class Edge(_message.Message):
    __slots__ = ("source", "target", "weight")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    source: _keys_pb2.Key
    target: _keys_pb2.Key
    weight: float
    def __init__(self, source: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., target: _Optional[_Union[_keys_pb2.Key, _Mapping]] = ..., weight: _Optional[float] = ...) -> None: ...

class Edges(_message.Message):
    __slots__ = ("list", "sources", "targets", "weights")
    LIST_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    list: _containers.RepeatedCompositeFieldContainer[Edge]
    sources: _keys_pb2.Keys
    targets: _keys_pb2.Keys
    weights: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, list: _Optional[_Iterable[_Union[Edge, _Mapping]]] = ..., sources: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., targets: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., weights: _Optional[_Iterable[float]] = ...) -> None: ...

class IndexInfo(_message.Message):
    __slots__ = ("state", "memory_bytes", "budget_bytes", "build_seconds", "method", "reason", "new_edge_count")
    STATE_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    BUDGET_BYTES_FIELD_NUMBER: _ClassVar[int]
    BUILD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    NEW_EDGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    state: IndexState
    memory_bytes: int
    budget_bytes: int
    build_seconds: float
    method: IndexMethod
    reason: str
    new_edge_count: int
    def __init__(self, state: _Optional[_Union[IndexState, str]] = ..., memory_bytes: _Optional[int] = ..., budget_bytes: _Optional[int] = ..., build_seconds: _Optional[float] = ..., method: _Optional[_Union[IndexMethod, str]] = ..., reason: _Optional[str] = ..., new_edge_count: _Optional[int] = ...) -> None: ...

class GraphInfo(_message.Message):
    __slots__ = ("name", "directed", "node_count", "edge_count", "node_type", "weighted", "memory_bytes", "index", "revision")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIRECTED_FIELD_NUMBER: _ClassVar[int]
    NODE_COUNT_FIELD_NUMBER: _ClassVar[int]
    EDGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    NODE_TYPE_FIELD_NUMBER: _ClassVar[int]
    WEIGHTED_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    name: str
    directed: bool
    node_count: int
    edge_count: int
    node_type: _keys_pb2.KeyType
    weighted: bool
    memory_bytes: int
    index: IndexInfo
    revision: int
    def __init__(self, name: _Optional[str] = ..., directed: bool = ..., node_count: _Optional[int] = ..., edge_count: _Optional[int] = ..., node_type: _Optional[_Union[_keys_pb2.KeyType, str]] = ..., weighted: bool = ..., memory_bytes: _Optional[int] = ..., index: _Optional[_Union[IndexInfo, _Mapping]] = ..., revision: _Optional[int] = ...) -> None: ...

class CreateGraphRequest(_message.Message):
    __slots__ = ("graph", "directed", "edges", "nodes", "index_budget_bytes", "exist_ok", "replace", "request_id")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    DIRECTED_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    INDEX_BUDGET_BYTES_FIELD_NUMBER: _ClassVar[int]
    EXIST_OK_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    graph: str
    directed: bool
    edges: Edges
    nodes: _keys_pb2.Keys
    index_budget_bytes: int
    exist_ok: bool
    replace: bool
    request_id: str
    def __init__(self, graph: _Optional[str] = ..., directed: bool = ..., edges: _Optional[_Union[Edges, _Mapping]] = ..., nodes: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., index_budget_bytes: _Optional[int] = ..., exist_ok: bool = ..., replace: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class CreateGraphResponse(_message.Message):
    __slots__ = ("info",)
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: GraphInfo
    def __init__(self, info: _Optional[_Union[GraphInfo, _Mapping]] = ...) -> None: ...

class GetGraphRequest(_message.Message):
    __slots__ = ("graph", "min_revision")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    graph: str
    min_revision: int
    def __init__(self, graph: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class GetGraphResponse(_message.Message):
    __slots__ = ("info",)
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: GraphInfo
    def __init__(self, info: _Optional[_Union[GraphInfo, _Mapping]] = ...) -> None: ...

class ListGraphsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "min_revision")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    min_revision: int
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class ListGraphsResponse(_message.Message):
    __slots__ = ("names", "next_page_token")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(self, names: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DropGraphRequest(_message.Message):
    __slots__ = ("graph", "request_id")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    graph: str
    request_id: str
    def __init__(self, graph: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DropGraphResponse(_message.Message):
    __slots__ = ("revision",)
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: int
    def __init__(self, revision: _Optional[int] = ...) -> None: ...

class AddEdgesRequest(_message.Message):
    __slots__ = ("graph", "edges", "nodes", "request_id")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    graph: str
    edges: Edges
    nodes: _keys_pb2.Keys
    request_id: str
    def __init__(self, graph: _Optional[str] = ..., edges: _Optional[_Union[Edges, _Mapping]] = ..., nodes: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AddEdgesResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class SetEdgesRequest(_message.Message):
    __slots__ = ("graph", "edges", "request_id")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    graph: str
    edges: Edges
    request_id: str
    def __init__(self, graph: _Optional[str] = ..., edges: _Optional[_Union[Edges, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SetEdgesResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class UpdateEdgesRequest(_message.Message):
    __slots__ = ("graph", "edges", "request_id")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    graph: str
    edges: Edges
    request_id: str
    def __init__(self, graph: _Optional[str] = ..., edges: _Optional[_Union[Edges, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class UpdateEdgesResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class RemoveEdgesRequest(_message.Message):
    __slots__ = ("graph", "edges", "request_id")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    graph: str
    edges: Edges
    request_id: str
    def __init__(self, graph: _Optional[str] = ..., edges: _Optional[_Union[Edges, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RemoveEdgesResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class RemoveNodesRequest(_message.Message):
    __slots__ = ("graph", "nodes", "request_id")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    graph: str
    nodes: _keys_pb2.Keys
    request_id: str
    def __init__(self, graph: _Optional[str] = ..., nodes: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RemoveNodesResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class BulkWriteGraphRequest(_message.Message):
    __slots__ = ("create", "add", "set", "remove", "update", "remove_nodes", "last")
    CREATE_FIELD_NUMBER: _ClassVar[int]
    ADD_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    REMOVE_NODES_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    create: CreateGraphRequest
    add: AddEdgesRequest
    set: SetEdgesRequest
    remove: RemoveEdgesRequest
    update: UpdateEdgesRequest
    remove_nodes: RemoveNodesRequest
    last: bool
    def __init__(self, create: _Optional[_Union[CreateGraphRequest, _Mapping]] = ..., add: _Optional[_Union[AddEdgesRequest, _Mapping]] = ..., set: _Optional[_Union[SetEdgesRequest, _Mapping]] = ..., remove: _Optional[_Union[RemoveEdgesRequest, _Mapping]] = ..., update: _Optional[_Union[UpdateEdgesRequest, _Mapping]] = ..., remove_nodes: _Optional[_Union[RemoveNodesRequest, _Mapping]] = ..., last: bool = ...) -> None: ...

class BulkWriteGraphResponse(_message.Message):
    __slots__ = ("revision", "count")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    revision: int
    count: int
    def __init__(self, revision: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class ExportGraphRequest(_message.Message):
    __slots__ = ("graph", "min_revision")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    graph: str
    min_revision: int
    def __init__(self, graph: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class ExportGraphResponse(_message.Message):
    __slots__ = ("nodes", "edges", "directed", "revision")
    NODES_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    DIRECTED_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    nodes: _keys_pb2.Keys
    edges: Edges
    directed: bool
    revision: int
    def __init__(self, nodes: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., edges: _Optional[_Union[Edges, _Mapping]] = ..., directed: bool = ..., revision: _Optional[int] = ...) -> None: ...

class Routed(_message.Message):
    __slots__ = ("hops", "indexed", "revision")
    HOPS_FIELD_NUMBER: _ClassVar[int]
    INDEXED_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    hops: bool
    indexed: bool
    revision: int
    def __init__(self, hops: bool = ..., indexed: bool = ..., revision: _Optional[int] = ...) -> None: ...

class DistancesRequest(_message.Message):
    __slots__ = ("graph", "sources", "targets", "hops", "min_revision")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    graph: str
    sources: _keys_pb2.Keys
    targets: _keys_pb2.Keys
    hops: bool
    min_revision: int
    def __init__(self, graph: _Optional[str] = ..., sources: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., targets: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., hops: bool = ..., min_revision: _Optional[int] = ...) -> None: ...

class DistancesResponse(_message.Message):
    __slots__ = ("distances", "routed")
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    ROUTED_FIELD_NUMBER: _ClassVar[int]
    distances: _containers.RepeatedScalarFieldContainer[float]
    routed: Routed
    def __init__(self, distances: _Optional[_Iterable[float]] = ..., routed: _Optional[_Union[Routed, _Mapping]] = ...) -> None: ...

class DistanceMatrixRequest(_message.Message):
    __slots__ = ("graph", "sources", "targets", "hops", "min_revision")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    graph: str
    sources: _keys_pb2.Keys
    targets: _keys_pb2.Keys
    hops: bool
    min_revision: int
    def __init__(self, graph: _Optional[str] = ..., sources: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., targets: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., hops: bool = ..., min_revision: _Optional[int] = ...) -> None: ...

class DistanceMatrixResponse(_message.Message):
    __slots__ = ("distances", "row_count", "column_count", "routed")
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    COLUMN_COUNT_FIELD_NUMBER: _ClassVar[int]
    ROUTED_FIELD_NUMBER: _ClassVar[int]
    distances: _containers.RepeatedScalarFieldContainer[float]
    row_count: int
    column_count: int
    routed: Routed
    def __init__(self, distances: _Optional[_Iterable[float]] = ..., row_count: _Optional[int] = ..., column_count: _Optional[int] = ..., routed: _Optional[_Union[Routed, _Mapping]] = ...) -> None: ...

class PathsRequest(_message.Message):
    __slots__ = ("graph", "sources", "targets", "hops", "min_revision")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    graph: str
    sources: _keys_pb2.Keys
    targets: _keys_pb2.Keys
    hops: bool
    min_revision: int
    def __init__(self, graph: _Optional[str] = ..., sources: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., targets: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., hops: bool = ..., min_revision: _Optional[int] = ...) -> None: ...

class PathsResponse(_message.Message):
    __slots__ = ("paths", "routed")
    PATHS_FIELD_NUMBER: _ClassVar[int]
    ROUTED_FIELD_NUMBER: _ClassVar[int]
    paths: _search_service_pb2.HitRows
    routed: Routed
    def __init__(self, paths: _Optional[_Union[_search_service_pb2.HitRows, _Mapping]] = ..., routed: _Optional[_Union[Routed, _Mapping]] = ...) -> None: ...

class NearestNodesRequest(_message.Message):
    __slots__ = ("graph", "sources", "k", "radius", "among", "direction", "hops", "min_revision")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    AMONG_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    graph: str
    sources: _keys_pb2.Keys
    k: int
    radius: float
    among: _keys_pb2.Keys
    direction: Direction
    hops: bool
    min_revision: int
    def __init__(self, graph: _Optional[str] = ..., sources: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., k: _Optional[int] = ..., radius: _Optional[float] = ..., among: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., direction: _Optional[_Union[Direction, str]] = ..., hops: bool = ..., min_revision: _Optional[int] = ...) -> None: ...

class NearestNodesResponse(_message.Message):
    __slots__ = ("hits", "routed")
    HITS_FIELD_NUMBER: _ClassVar[int]
    ROUTED_FIELD_NUMBER: _ClassVar[int]
    hits: _search_service_pb2.HitRows
    routed: Routed
    def __init__(self, hits: _Optional[_Union[_search_service_pb2.HitRows, _Mapping]] = ..., routed: _Optional[_Union[Routed, _Mapping]] = ...) -> None: ...

class SimilarNodesRequest(_message.Message):
    __slots__ = ("graph", "sources", "measure", "k", "threshold", "exclude_neighbors", "direction", "min_revision")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_NEIGHBORS_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    graph: str
    sources: _keys_pb2.Keys
    measure: _measure_pb2.Measure
    k: int
    threshold: float
    exclude_neighbors: bool
    direction: Direction
    min_revision: int
    def __init__(self, graph: _Optional[str] = ..., sources: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., k: _Optional[int] = ..., threshold: _Optional[float] = ..., exclude_neighbors: bool = ..., direction: _Optional[_Union[Direction, str]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class SimilarNodesResponse(_message.Message):
    __slots__ = ("hits", "computed")
    HITS_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    hits: _search_service_pb2.HitRows
    computed: _measure_pb2.Computed
    def __init__(self, hits: _Optional[_Union[_search_service_pb2.HitRows, _Mapping]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class SuggestNodesRequest(_message.Message):
    __slots__ = ("graph", "sources", "k", "exclude", "min_revision")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    graph: str
    sources: _keys_pb2.Keys
    k: int
    exclude: _keys_pb2.Keys
    min_revision: int
    def __init__(self, graph: _Optional[str] = ..., sources: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., k: _Optional[int] = ..., exclude: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class SuggestNodesResponse(_message.Message):
    __slots__ = ("hits", "computed")
    HITS_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    hits: _search_service_pb2.HitRows
    computed: _measure_pb2.Computed
    def __init__(self, hits: _Optional[_Union[_search_service_pb2.HitRows, _Mapping]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...
