from nearwise.v1 import items_pb2 as _items_pb2
from nearwise.v1 import schema_pb2 as _schema_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class MeasureName(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MEASURE_NAME_UNSPECIFIED: _ClassVar[MeasureName]
    MEASURE_NAME_JACCARD: _ClassVar[MeasureName]
    MEASURE_NAME_DICE: _ClassVar[MeasureName]
    MEASURE_NAME_OVERLAP: _ClassVar[MeasureName]
    MEASURE_NAME_CONTAINMENT: _ClassVar[MeasureName]
    MEASURE_NAME_TVERSKY: _ClassVar[MeasureName]
    MEASURE_NAME_SMC: _ClassVar[MeasureName]
    MEASURE_NAME_HAMMING: _ClassVar[MeasureName]
    MEASURE_NAME_WEIGHTED_JACCARD: _ClassVar[MeasureName]
    MEASURE_NAME_TANIMOTO: _ClassVar[MeasureName]
    MEASURE_NAME_COSINE: _ClassVar[MeasureName]
    MEASURE_NAME_DOT: _ClassVar[MeasureName]
    MEASURE_NAME_PEARSON: _ClassVar[MeasureName]
    MEASURE_NAME_BM25: _ClassVar[MeasureName]
    MEASURE_NAME_KL: _ClassVar[MeasureName]
    MEASURE_NAME_CROSS_ENTROPY: _ClassVar[MeasureName]
    MEASURE_NAME_JS: _ClassVar[MeasureName]
    MEASURE_NAME_JS_DISTANCE: _ClassVar[MeasureName]
    MEASURE_NAME_HELLINGER: _ClassVar[MeasureName]
    MEASURE_NAME_TOTAL_VARIATION: _ClassVar[MeasureName]
    MEASURE_NAME_PSI: _ClassVar[MeasureName]
    MEASURE_NAME_MANHATTAN: _ClassVar[MeasureName]
    MEASURE_NAME_EUCLIDEAN: _ClassVar[MeasureName]
    MEASURE_NAME_CHEBYSHEV: _ClassVar[MeasureName]
    MEASURE_NAME_MINKOWSKI: _ClassVar[MeasureName]
    MEASURE_NAME_MAHALANOBIS: _ClassVar[MeasureName]
    MEASURE_NAME_RBF: _ClassVar[MeasureName]
    MEASURE_NAME_BREGMAN: _ClassVar[MeasureName]
    MEASURE_NAME_FUZZY_MINKOWSKI: _ClassVar[MeasureName]
    MEASURE_NAME_FUZZY_HAMMING: _ClassVar[MeasureName]
    MEASURE_NAME_GOWER: _ClassVar[MeasureName]
    MEASURE_NAME_HAVERSINE: _ClassVar[MeasureName]
    MEASURE_NAME_WASSERSTEIN: _ClassVar[MeasureName]
    MEASURE_NAME_KS: _ClassVar[MeasureName]
    MEASURE_NAME_ADAMIC_ADAR: _ClassVar[MeasureName]
    MEASURE_NAME_RESOURCE_ALLOCATION: _ClassVar[MeasureName]

class Scaling(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCALING_UNSPECIFIED: _ClassVar[Scaling]
    SCALING_NONE: _ClassVar[Scaling]
    SCALING_ZSCORE: _ClassVar[Scaling]
    SCALING_MINMAX: _ClassVar[Scaling]
    SCALING_MAD: _ClassVar[Scaling]

class Generator(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    GENERATOR_UNSPECIFIED: _ClassVar[Generator]
    GENERATOR_SQUARED: _ClassVar[Generator]
    GENERATOR_GENERALIZED_KL: _ClassVar[Generator]
    GENERATOR_ITAKURA_SAITO: _ClassVar[Generator]

class Transform(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TRANSFORM_UNSPECIFIED: _ClassVar[Transform]
    TRANSFORM_NONE: _ClassVar[Transform]
    TRANSFORM_ONE_MINUS: _ClassVar[Transform]
    TRANSFORM_RECIPROCAL: _ClassVar[Transform]
    TRANSFORM_EXP: _ClassVar[Transform]

class Weighting(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    WEIGHTING_UNSPECIFIED: _ClassVar[Weighting]
    WEIGHTING_NONE: _ClassVar[Weighting]
    WEIGHTING_BINARY: _ClassVar[Weighting]
    WEIGHTING_TFIDF: _ClassVar[Weighting]
MEASURE_NAME_UNSPECIFIED: MeasureName
MEASURE_NAME_JACCARD: MeasureName
MEASURE_NAME_DICE: MeasureName
MEASURE_NAME_OVERLAP: MeasureName
MEASURE_NAME_CONTAINMENT: MeasureName
MEASURE_NAME_TVERSKY: MeasureName
MEASURE_NAME_SMC: MeasureName
MEASURE_NAME_HAMMING: MeasureName
MEASURE_NAME_WEIGHTED_JACCARD: MeasureName
MEASURE_NAME_TANIMOTO: MeasureName
MEASURE_NAME_COSINE: MeasureName
MEASURE_NAME_DOT: MeasureName
MEASURE_NAME_PEARSON: MeasureName
MEASURE_NAME_BM25: MeasureName
MEASURE_NAME_KL: MeasureName
MEASURE_NAME_CROSS_ENTROPY: MeasureName
MEASURE_NAME_JS: MeasureName
MEASURE_NAME_JS_DISTANCE: MeasureName
MEASURE_NAME_HELLINGER: MeasureName
MEASURE_NAME_TOTAL_VARIATION: MeasureName
MEASURE_NAME_PSI: MeasureName
MEASURE_NAME_MANHATTAN: MeasureName
MEASURE_NAME_EUCLIDEAN: MeasureName
MEASURE_NAME_CHEBYSHEV: MeasureName
MEASURE_NAME_MINKOWSKI: MeasureName
MEASURE_NAME_MAHALANOBIS: MeasureName
MEASURE_NAME_RBF: MeasureName
MEASURE_NAME_BREGMAN: MeasureName
MEASURE_NAME_FUZZY_MINKOWSKI: MeasureName
MEASURE_NAME_FUZZY_HAMMING: MeasureName
MEASURE_NAME_GOWER: MeasureName
MEASURE_NAME_HAVERSINE: MeasureName
MEASURE_NAME_WASSERSTEIN: MeasureName
MEASURE_NAME_KS: MeasureName
MEASURE_NAME_ADAMIC_ADAR: MeasureName
MEASURE_NAME_RESOURCE_ALLOCATION: MeasureName
SCALING_UNSPECIFIED: Scaling
SCALING_NONE: Scaling
SCALING_ZSCORE: Scaling
SCALING_MINMAX: Scaling
SCALING_MAD: Scaling
GENERATOR_UNSPECIFIED: Generator
GENERATOR_SQUARED: Generator
GENERATOR_GENERALIZED_KL: Generator
GENERATOR_ITAKURA_SAITO: Generator
TRANSFORM_UNSPECIFIED: Transform
TRANSFORM_NONE: Transform
TRANSFORM_ONE_MINUS: Transform
TRANSFORM_RECIPROCAL: Transform
TRANSFORM_EXP: Transform
WEIGHTING_UNSPECIFIED: Weighting
WEIGHTING_NONE: Weighting
WEIGHTING_BINARY: Weighting
WEIGHTING_TFIDF: Weighting

class Measure(_message.Message):
    __slots__ = ("name", "transform", "weighting", "sublinear_tf", "shrink", "dimension", "alpha", "beta", "k1", "b", "base", "reverse", "smoothing", "p", "weights", "scaling", "covariance", "precision", "shrinkage", "gamma", "generator", "schema")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TRANSFORM_FIELD_NUMBER: _ClassVar[int]
    WEIGHTING_FIELD_NUMBER: _ClassVar[int]
    SUBLINEAR_TF_FIELD_NUMBER: _ClassVar[int]
    SHRINK_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    BETA_FIELD_NUMBER: _ClassVar[int]
    K1_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    REVERSE_FIELD_NUMBER: _ClassVar[int]
    SMOOTHING_FIELD_NUMBER: _ClassVar[int]
    P_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    SCALING_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    SHRINKAGE_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    GENERATOR_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    name: MeasureName
    transform: Transform
    weighting: Weighting
    sublinear_tf: bool
    shrink: float
    dimension: int
    alpha: float
    beta: float
    k1: float
    b: float
    base: float
    reverse: bool
    smoothing: Smoothing
    p: float
    weights: _items_pb2.Weights
    scaling: Scaling
    covariance: _containers.RepeatedScalarFieldContainer[float]
    precision: _containers.RepeatedScalarFieldContainer[float]
    shrinkage: float
    gamma: float
    generator: Generator
    schema: _schema_pb2.Schema
    def __init__(self, name: _Optional[_Union[MeasureName, str]] = ..., transform: _Optional[_Union[Transform, str]] = ..., weighting: _Optional[_Union[Weighting, str]] = ..., sublinear_tf: bool = ..., shrink: _Optional[float] = ..., dimension: _Optional[int] = ..., alpha: _Optional[float] = ..., beta: _Optional[float] = ..., k1: _Optional[float] = ..., b: _Optional[float] = ..., base: _Optional[float] = ..., reverse: bool = ..., smoothing: _Optional[_Union[Smoothing, _Mapping]] = ..., p: _Optional[float] = ..., weights: _Optional[_Union[_items_pb2.Weights, _Mapping]] = ..., scaling: _Optional[_Union[Scaling, str]] = ..., covariance: _Optional[_Iterable[float]] = ..., precision: _Optional[_Iterable[float]] = ..., shrinkage: _Optional[float] = ..., gamma: _Optional[float] = ..., generator: _Optional[_Union[Generator, str]] = ..., schema: _Optional[_Union[_schema_pb2.Schema, _Mapping]] = ...) -> None: ...

class Smoothing(_message.Message):
    __slots__ = ("none", "additive", "dirichlet", "jelinek_mercer", "background")
    NONE_FIELD_NUMBER: _ClassVar[int]
    ADDITIVE_FIELD_NUMBER: _ClassVar[int]
    DIRICHLET_FIELD_NUMBER: _ClassVar[int]
    JELINEK_MERCER_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    none: bool
    additive: float
    dirichlet: float
    jelinek_mercer: float
    background: _items_pb2.Item
    def __init__(self, none: bool = ..., additive: _Optional[float] = ..., dirichlet: _Optional[float] = ..., jelinek_mercer: _Optional[float] = ..., background: _Optional[_Union[_items_pb2.Item, _Mapping]] = ...) -> None: ...

class Computed(_message.Message):
    __slots__ = ("measure", "larger_is_nearer", "unit", "revision", "absent_fields", "mismatched_fields")
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    LARGER_IS_NEARER_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELDS_FIELD_NUMBER: _ClassVar[int]
    MISMATCHED_FIELDS_FIELD_NUMBER: _ClassVar[int]
    measure: Measure
    larger_is_nearer: bool
    unit: str
    revision: int
    absent_fields: _containers.RepeatedScalarFieldContainer[str]
    mismatched_fields: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, measure: _Optional[_Union[Measure, _Mapping]] = ..., larger_is_nearer: bool = ..., unit: _Optional[str] = ..., revision: _Optional[int] = ..., absent_fields: _Optional[_Iterable[str]] = ..., mismatched_fields: _Optional[_Iterable[str]] = ...) -> None: ...
