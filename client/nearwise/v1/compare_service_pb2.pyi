from nearwise.v1 import items_pb2 as _items_pb2
from nearwise.v1 import keys_pb2 as _keys_pb2
from nearwise.v1 import measure_pb2 as _measure_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CompareRequest(_message.Message):
    __slots__ = ("collection", "left", "right", "measure", "analyzer", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    ANALYZER_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    left: _items_pb2.Operand
    right: _items_pb2.Operand
    measure: _measure_pb2.Measure
    analyzer: _items_pb2.Analyzer
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., left: _Optional[_Union[_items_pb2.Operand, _Mapping]] = ..., right: _Optional[_Union[_items_pb2.Operand, _Mapping]] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., analyzer: _Optional[_Union[_items_pb2.Analyzer, _Mapping]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class CompareResponse(_message.Message):
    __slots__ = ("scores", "computed")
    SCORES_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    scores: _containers.RepeatedScalarFieldContainer[float]
    computed: _measure_pb2.Computed
    def __init__(self, scores: _Optional[_Iterable[float]] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class MatrixRequest(_message.Message):
    __slots__ = ("collection", "rows", "columns", "measure", "analyzer", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    ANALYZER_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    rows: _items_pb2.Operand
    columns: _items_pb2.Operand
    measure: _measure_pb2.Measure
    analyzer: _items_pb2.Analyzer
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., rows: _Optional[_Union[_items_pb2.Operand, _Mapping]] = ..., columns: _Optional[_Union[_items_pb2.Operand, _Mapping]] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., analyzer: _Optional[_Union[_items_pb2.Analyzer, _Mapping]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class MatrixResponse(_message.Message):
    __slots__ = ("scores", "row_count", "column_count", "computed")
    SCORES_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    COLUMN_COUNT_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    scores: _containers.RepeatedScalarFieldContainer[float]
    row_count: int
    column_count: int
    computed: _measure_pb2.Computed
    def __init__(self, scores: _Optional[_Iterable[float]] = ..., row_count: _Optional[int] = ..., column_count: _Optional[int] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("collection", "left", "right", "measure", "analyzer", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    ANALYZER_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    left: _items_pb2.Operand
    right: _items_pb2.Operand
    measure: _measure_pb2.Measure
    analyzer: _items_pb2.Analyzer
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., left: _Optional[_Union[_items_pb2.Operand, _Mapping]] = ..., right: _Optional[_Union[_items_pb2.Operand, _Mapping]] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., analyzer: _Optional[_Union[_items_pb2.Analyzer, _Mapping]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class ExplainResponse(_message.Message):
    __slots__ = ("score", "features", "contributions", "left", "right", "rest", "computed")
    SCORE_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTIONS_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    REST_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    score: float
    features: _keys_pb2.Keys
    contributions: _containers.RepeatedScalarFieldContainer[float]
    left: _containers.RepeatedScalarFieldContainer[float]
    right: _containers.RepeatedScalarFieldContainer[float]
    rest: float
    computed: _measure_pb2.Computed
    def __init__(self, score: _Optional[float] = ..., features: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., contributions: _Optional[_Iterable[float]] = ..., left: _Optional[_Iterable[float]] = ..., right: _Optional[_Iterable[float]] = ..., rest: _Optional[float] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...

class ListMeasuresRequest(_message.Message):
    __slots__ = ("measure",)
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    measure: _measure_pb2.Measure
    def __init__(self, measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ...) -> None: ...

class ListMeasuresResponse(_message.Message):
    __slots__ = ("measures",)
    MEASURES_FIELD_NUMBER: _ClassVar[int]
    measures: _containers.RepeatedCompositeFieldContainer[MeasureInfo]
    def __init__(self, measures: _Optional[_Iterable[_Union[MeasureInfo, _Mapping]]] = ...) -> None: ...

class MeasureInfo(_message.Message):
    __slots__ = ("name", "formula", "larger_is_nearer", "lowest", "highest", "unit", "symmetric", "identity", "metric", "parameters")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    LARGER_IS_NEARER_FIELD_NUMBER: _ClassVar[int]
    LOWEST_FIELD_NUMBER: _ClassVar[int]
    HIGHEST_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    SYMMETRIC_FIELD_NUMBER: _ClassVar[int]
    IDENTITY_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    name: _measure_pb2.MeasureName
    formula: str
    larger_is_nearer: bool
    lowest: float
    highest: float
    unit: str
    symmetric: bool
    identity: bool
    metric: bool
    parameters: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[_Union[_measure_pb2.MeasureName, str]] = ..., formula: _Optional[str] = ..., larger_is_nearer: bool = ..., lowest: _Optional[float] = ..., highest: _Optional[float] = ..., unit: _Optional[str] = ..., symmetric: bool = ..., identity: bool = ..., metric: bool = ..., parameters: _Optional[_Iterable[str]] = ...) -> None: ...
