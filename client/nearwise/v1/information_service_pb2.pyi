from nearwise.v1 import items_pb2 as _items_pb2
from nearwise.v1 import measure_pb2 as _measure_pb2
from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Estimator(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ESTIMATOR_UNSPECIFIED: _ClassVar[Estimator]
    ESTIMATOR_PLUGIN: _ClassVar[Estimator]
    ESTIMATOR_MILLER_MADOW: _ClassVar[Estimator]
    ESTIMATOR_SHRINKAGE: _ClassVar[Estimator]

class Normalization(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    NORMALIZATION_UNSPECIFIED: _ClassVar[Normalization]
    NORMALIZATION_NONE: _ClassVar[Normalization]
    NORMALIZATION_NMI: _ClassVar[Normalization]
    NORMALIZATION_AMI: _ClassVar[Normalization]
ESTIMATOR_UNSPECIFIED: Estimator
ESTIMATOR_PLUGIN: Estimator
ESTIMATOR_MILLER_MADOW: Estimator
ESTIMATOR_SHRINKAGE: Estimator
NORMALIZATION_UNSPECIFIED: Normalization
NORMALIZATION_NONE: Normalization
NORMALIZATION_NMI: Normalization
NORMALIZATION_AMI: Normalization

class InformationOptions(_message.Message):
    __slots__ = ("base", "smoothing", "estimator", "normalize", "bins")
    BASE_FIELD_NUMBER: _ClassVar[int]
    SMOOTHING_FIELD_NUMBER: _ClassVar[int]
    ESTIMATOR_FIELD_NUMBER: _ClassVar[int]
    NORMALIZE_FIELD_NUMBER: _ClassVar[int]
    BINS_FIELD_NUMBER: _ClassVar[int]
    base: float
    smoothing: _measure_pb2.Smoothing
    estimator: Estimator
    normalize: Normalization
    bins: _items_pb2.Bins
    def __init__(self, base: _Optional[float] = ..., smoothing: _Optional[_Union[_measure_pb2.Smoothing, _Mapping]] = ..., estimator: _Optional[_Union[Estimator, str]] = ..., normalize: _Optional[_Union[Normalization, str]] = ..., bins: _Optional[_Union[_items_pb2.Bins, _Mapping]] = ...) -> None: ...

class Conventions(_message.Message):
    __slots__ = ("options", "unit")
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    options: InformationOptions
    unit: str
    def __init__(self, options: _Optional[_Union[InformationOptions, _Mapping]] = ..., unit: _Optional[str] = ...) -> None: ...

class EntropyRequest(_message.Message):
    __slots__ = ("items", "base", "smoothing", "dimension", "analyzer")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    SMOOTHING_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_FIELD_NUMBER: _ClassVar[int]
    ANALYZER_FIELD_NUMBER: _ClassVar[int]
    items: _items_pb2.Items
    base: float
    smoothing: _measure_pb2.Smoothing
    dimension: int
    analyzer: _items_pb2.Analyzer
    def __init__(self, items: _Optional[_Union[_items_pb2.Items, _Mapping]] = ..., base: _Optional[float] = ..., smoothing: _Optional[_Union[_measure_pb2.Smoothing, _Mapping]] = ..., dimension: _Optional[int] = ..., analyzer: _Optional[_Union[_items_pb2.Analyzer, _Mapping]] = ...) -> None: ...

class EntropyResponse(_message.Message):
    __slots__ = ("values", "conventions")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    CONVENTIONS_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    conventions: Conventions
    def __init__(self, values: _Optional[_Iterable[float]] = ..., conventions: _Optional[_Union[Conventions, _Mapping]] = ...) -> None: ...

class MutualInformationRequest(_message.Message):
    __slots__ = ("table", "x", "y", "options", "with_p_value")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    WITH_P_VALUE_FIELD_NUMBER: _ClassVar[int]
    table: _items_pb2.DenseRows
    x: _items_pb2.Sample
    y: _items_pb2.Sample
    options: InformationOptions
    with_p_value: bool
    def __init__(self, table: _Optional[_Union[_items_pb2.DenseRows, _Mapping]] = ..., x: _Optional[_Union[_items_pb2.Sample, _Mapping]] = ..., y: _Optional[_Union[_items_pb2.Sample, _Mapping]] = ..., options: _Optional[_Union[InformationOptions, _Mapping]] = ..., with_p_value: bool = ...) -> None: ...

class MutualInformationResponse(_message.Message):
    __slots__ = ("value", "conventions", "p_value")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    CONVENTIONS_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    value: float
    conventions: Conventions
    p_value: float
    def __init__(self, value: _Optional[float] = ..., conventions: _Optional[_Union[Conventions, _Mapping]] = ..., p_value: _Optional[float] = ...) -> None: ...

class MutualInformationMatrixRequest(_message.Message):
    __slots__ = ("table", "options")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    table: _values_pb2.Table
    options: InformationOptions
    def __init__(self, table: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., options: _Optional[_Union[InformationOptions, _Mapping]] = ...) -> None: ...

class MutualInformationMatrixResponse(_message.Message):
    __slots__ = ("values", "names", "conventions")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    CONVENTIONS_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    names: _containers.RepeatedScalarFieldContainer[str]
    conventions: Conventions
    def __init__(self, values: _Optional[_Iterable[float]] = ..., names: _Optional[_Iterable[str]] = ..., conventions: _Optional[_Union[Conventions, _Mapping]] = ...) -> None: ...
