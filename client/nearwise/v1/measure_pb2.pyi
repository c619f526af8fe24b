from nearwise.v1 import items_pb2 as _items_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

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
    __slots__ = ("name", "transform", "weighting", "sublinear_tf", "shrink", "dimension", "alpha", "beta", "k1", "b", "base", "reverse", "smoothing")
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
    def __init__(self, name: _Optional[_Union[MeasureName, str]] = ..., transform: _Optional[_Union[Transform, str]] = ..., weighting: _Optional[_Union[Weighting, str]] = ..., sublinear_tf: bool = ..., shrink: _Optional[float] = ..., dimension: _Optional[int] = ..., alpha: _Optional[float] = ..., beta: _Optional[float] = ..., k1: _Optional[float] = ..., b: _Optional[float] = ..., base: _Optional[float] = ..., reverse: bool = ..., smoothing: _Optional[_Union[Smoothing, _Mapping]] = ...) -> None: ...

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
    __slots__ = ("measure", "larger_is_nearer", "unit", "revision")
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    LARGER_IS_NEARER_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    measure: Measure
    larger_is_nearer: bool
    unit: str
    revision: int
    def __init__(self, measure: _Optional[_Union[Measure, _Mapping]] = ..., larger_is_nearer: bool = ..., unit: _Optional[str] = ..., revision: _Optional[int] = ...) -> None: ...
