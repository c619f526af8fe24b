from nearwise.v1 import filter_pb2 as _filter_pb2
from nearwise.v1 import graph_service_pb2 as _graph_service_pb2
from nearwise.v1 import items_pb2 as _items_pb2
from nearwise.v1 import keys_pb2 as _keys_pb2
from nearwise.v1 import measure_pb2 as _measure_pb2
from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Symmetrize(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SYMMETRIZE_UNSPECIFIED: _ClassVar[Symmetrize]
    SYMMETRIZE_MIN: _ClassVar[Symmetrize]
    SYMMETRIZE_MAX: _ClassVar[Symmetrize]
    SYMMETRIZE_MEAN: _ClassVar[Symmetrize]

class ClusterMethod(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLUSTER_METHOD_UNSPECIFIED: _ClassVar[ClusterMethod]
    CLUSTER_METHOD_SINGLE: _ClassVar[ClusterMethod]
    CLUSTER_METHOD_COMPLETE: _ClassVar[ClusterMethod]
    CLUSTER_METHOD_AVERAGE: _ClassVar[ClusterMethod]
    CLUSTER_METHOD_CENTROID: _ClassVar[ClusterMethod]
    CLUSTER_METHOD_WARD: _ClassVar[ClusterMethod]
    CLUSTER_METHOD_KMEANS: _ClassVar[ClusterMethod]

class Axiom(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AXIOM_UNSPECIFIED: _ClassVar[Axiom]
    AXIOM_NON_NEGATIVITY: _ClassVar[Axiom]
    AXIOM_IDENTITY: _ClassVar[Axiom]
    AXIOM_SEPARATION: _ClassVar[Axiom]
    AXIOM_SYMMETRY: _ClassVar[Axiom]
    AXIOM_TRIANGLE: _ClassVar[Axiom]
SYMMETRIZE_UNSPECIFIED: Symmetrize
SYMMETRIZE_MIN: Symmetrize
SYMMETRIZE_MAX: Symmetrize
SYMMETRIZE_MEAN: Symmetrize
CLUSTER_METHOD_UNSPECIFIED: ClusterMethod
CLUSTER_METHOD_SINGLE: ClusterMethod
CLUSTER_METHOD_COMPLETE: ClusterMethod
CLUSTER_METHOD_AVERAGE: ClusterMethod
CLUSTER_METHOD_CENTROID: ClusterMethod
CLUSTER_METHOD_WARD: ClusterMethod
CLUSTER_METHOD_KMEANS: ClusterMethod
AXIOM_UNSPECIFIED: Axiom
AXIOM_NON_NEGATIVITY: Axiom
AXIOM_IDENTITY: Axiom
AXIOM_SEPARATION: Axiom
AXIOM_SYMMETRY: Axiom
AXIOM_TRIANGLE: Axiom

class Space(_message.Message):
    __slots__ = ("collection", "graph", "measure", "hops", "symmetrize")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    HOPS_FIELD_NUMBER: _ClassVar[int]
    SYMMETRIZE_FIELD_NUMBER: _ClassVar[int]
    collection: str
    graph: str
    measure: _measure_pb2.Measure
    hops: bool
    symmetrize: Symmetrize
    def __init__(self, collection: _Optional[str] = ..., graph: _Optional[str] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., hops: bool = ..., symmetrize: _Optional[_Union[Symmetrize, str]] = ...) -> None: ...

class ClusterRequest(_message.Message):
    __slots__ = ("space", "method", "k", "distance", "ids", "exclude", "where", "restarts", "seed", "min_revision")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    space: Space
    method: ClusterMethod
    k: _containers.RepeatedScalarFieldContainer[int]
    distance: float
    ids: _keys_pb2.Keys
    exclude: _keys_pb2.Keys
    where: _filter_pb2.Filter
    restarts: int
    seed: int
    min_revision: int
    def __init__(self, space: _Optional[_Union[Space, _Mapping]] = ..., method: _Optional[_Union[ClusterMethod, str]] = ..., k: _Optional[_Iterable[int]] = ..., distance: _Optional[float] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., exclude: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., where: _Optional[_Union[_filter_pb2.Filter, _Mapping]] = ..., restarts: _Optional[int] = ..., seed: _Optional[int] = ..., min_revision: _Optional[int] = ...) -> None: ...

class ClusterResponse(_message.Message):
    __slots__ = ("ids", "labels", "tree", "centroids", "features", "fits", "method", "computed", "routed")
    IDS_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    TREE_FIELD_NUMBER: _ClassVar[int]
    CENTROIDS_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    FITS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    ROUTED_FIELD_NUMBER: _ClassVar[int]
    ids: _keys_pb2.Keys
    labels: _containers.RepeatedScalarFieldContainer[int]
    tree: _containers.RepeatedScalarFieldContainer[float]
    centroids: _containers.RepeatedScalarFieldContainer[float]
    features: _keys_pb2.Keys
    fits: _containers.RepeatedCompositeFieldContainer[KMeansFit]
    method: ClusterMethod
    computed: _measure_pb2.Computed
    routed: _graph_service_pb2.Routed
    def __init__(self, ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., labels: _Optional[_Iterable[int]] = ..., tree: _Optional[_Iterable[float]] = ..., centroids: _Optional[_Iterable[float]] = ..., features: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., fits: _Optional[_Iterable[_Union[KMeansFit, _Mapping]]] = ..., method: _Optional[_Union[ClusterMethod, str]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ..., routed: _Optional[_Union[_graph_service_pb2.Routed, _Mapping]] = ...) -> None: ...

class KMeansFit(_message.Message):
    __slots__ = ("k", "inertia", "silhouette", "calinski_harabasz")
    K_FIELD_NUMBER: _ClassVar[int]
    INERTIA_FIELD_NUMBER: _ClassVar[int]
    SILHOUETTE_FIELD_NUMBER: _ClassVar[int]
    CALINSKI_HARABASZ_FIELD_NUMBER: _ClassVar[int]
    k: int
    inertia: float
    silhouette: float
    calinski_harabasz: float
    def __init__(self, k: _Optional[int] = ..., inertia: _Optional[float] = ..., silhouette: _Optional[float] = ..., calinski_harabasz: _Optional[float] = ...) -> None: ...

class GroupDistanceRequest(_message.Message):
    __slots__ = ("space", "left", "right", "linkage", "min_revision")
    SPACE_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    LINKAGE_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    space: Space
    left: _keys_pb2.Keys
    right: _keys_pb2.Keys
    linkage: ClusterMethod
    min_revision: int
    def __init__(self, space: _Optional[_Union[Space, _Mapping]] = ..., left: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., right: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., linkage: _Optional[_Union[ClusterMethod, str]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class GroupDistanceResponse(_message.Message):
    __slots__ = ("distance", "computed", "routed")
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    ROUTED_FIELD_NUMBER: _ClassVar[int]
    distance: float
    computed: _measure_pb2.Computed
    routed: _graph_service_pb2.Routed
    def __init__(self, distance: _Optional[float] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ..., routed: _Optional[_Union[_graph_service_pb2.Routed, _Mapping]] = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ("collection", "candidates", "k", "sample", "seed", "queries", "label", "query_labels", "drop", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    QUERY_LABELS_FIELD_NUMBER: _ClassVar[int]
    DROP_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    candidates: _containers.RepeatedCompositeFieldContainer[_measure_pb2.Measure]
    k: int
    sample: int
    seed: int
    queries: _items_pb2.Operand
    label: str
    query_labels: _values_pb2.Column
    drop: float
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., candidates: _Optional[_Iterable[_Union[_measure_pb2.Measure, _Mapping]]] = ..., k: _Optional[int] = ..., sample: _Optional[int] = ..., seed: _Optional[int] = ..., queries: _Optional[_Union[_items_pb2.Operand, _Mapping]] = ..., label: _Optional[str] = ..., query_labels: _Optional[_Union[_values_pb2.Column, _Mapping]] = ..., drop: _Optional[float] = ..., min_revision: _Optional[int] = ...) -> None: ...

class EvaluateResponse(_message.Message):
    __slots__ = ("reports", "overlap", "query_count", "k")
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    OVERLAP_FIELD_NUMBER: _ClassVar[int]
    QUERY_COUNT_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    reports: _containers.RepeatedCompositeFieldContainer[CandidateReport]
    overlap: _containers.RepeatedScalarFieldContainer[float]
    query_count: int
    k: int
    def __init__(self, reports: _Optional[_Iterable[_Union[CandidateReport, _Mapping]]] = ..., overlap: _Optional[_Iterable[float]] = ..., query_count: _Optional[int] = ..., k: _Optional[int] = ...) -> None: ...

class CandidateReport(_message.Message):
    __slots__ = ("computed", "stability", "precision", "variation", "contrast", "undefined", "violations", "positive_semidefinite", "smallest_eigenvalue", "histogram_counts", "histogram_edges")
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    STABILITY_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    VARIATION_FIELD_NUMBER: _ClassVar[int]
    CONTRAST_FIELD_NUMBER: _ClassVar[int]
    UNDEFINED_FIELD_NUMBER: _ClassVar[int]
    VIOLATIONS_FIELD_NUMBER: _ClassVar[int]
    POSITIVE_SEMIDEFINITE_FIELD_NUMBER: _ClassVar[int]
    SMALLEST_EIGENVALUE_FIELD_NUMBER: _ClassVar[int]
    HISTOGRAM_COUNTS_FIELD_NUMBER: _ClassVar[int]
    HISTOGRAM_EDGES_FIELD_NUMBER: _ClassVar[int]
    computed: _measure_pb2.Computed
    stability: float
    precision: float
    variation: float
    contrast: float
    undefined: float
    violations: _containers.RepeatedCompositeFieldContainer[Violation]
    positive_semidefinite: bool
    smallest_eigenvalue: float
    histogram_counts: _containers.RepeatedScalarFieldContainer[int]
    histogram_edges: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ..., stability: _Optional[float] = ..., precision: _Optional[float] = ..., variation: _Optional[float] = ..., contrast: _Optional[float] = ..., undefined: _Optional[float] = ..., violations: _Optional[_Iterable[_Union[Violation, _Mapping]]] = ..., positive_semidefinite: bool = ..., smallest_eigenvalue: _Optional[float] = ..., histogram_counts: _Optional[_Iterable[int]] = ..., histogram_edges: _Optional[_Iterable[float]] = ...) -> None: ...

class Violation(_message.Message):
    __slots__ = ("axiom", "count", "ids", "distances")
    AXIOM_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    axiom: Axiom
    count: int
    ids: _keys_pb2.Keys
    distances: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, axiom: _Optional[_Union[Axiom, str]] = ..., count: _Optional[int] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., distances: _Optional[_Iterable[float]] = ...) -> None: ...
