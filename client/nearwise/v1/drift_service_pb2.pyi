from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERDICT_UNSPECIFIED: _ClassVar[Verdict]
    VERDICT_STABLE: _ClassVar[Verdict]
    VERDICT_NEGLIGIBLE: _ClassVar[Verdict]
    VERDICT_DRIFTED: _ClassVar[Verdict]
    VERDICT_ADDED: _ClassVar[Verdict]
    VERDICT_REMOVED: _ClassVar[Verdict]
    VERDICT_RETYPED: _ClassVar[Verdict]

class ColumnKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COLUMN_KIND_UNSPECIFIED: _ClassVar[ColumnKind]
    COLUMN_KIND_EMPTY: _ClassVar[ColumnKind]
    COLUMN_KIND_NUMBER: _ClassVar[ColumnKind]
    COLUMN_KIND_TIMESTAMP: _ClassVar[ColumnKind]
    COLUMN_KIND_DATE: _ClassVar[ColumnKind]
    COLUMN_KIND_TEXT: _ClassVar[ColumnKind]
    COLUMN_KIND_FLAG: _ClassVar[ColumnKind]
    COLUMN_KIND_LIST: _ClassVar[ColumnKind]
VERDICT_UNSPECIFIED: Verdict
VERDICT_STABLE: Verdict
VERDICT_NEGLIGIBLE: Verdict
VERDICT_DRIFTED: Verdict
VERDICT_ADDED: Verdict
VERDICT_REMOVED: Verdict
VERDICT_RETYPED: Verdict
COLUMN_KIND_UNSPECIFIED: ColumnKind
COLUMN_KIND_EMPTY: ColumnKind
COLUMN_KIND_NUMBER: ColumnKind
COLUMN_KIND_TIMESTAMP: ColumnKind
COLUMN_KIND_DATE: ColumnKind
COLUMN_KIND_TEXT: ColumnKind
COLUMN_KIND_FLAG: ColumnKind
COLUMN_KIND_LIST: ColumnKind

class Observations(_message.Message):
    __slots__ = ("rows", "columns")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    rows: _values_pb2.Table
    columns: _containers.RepeatedCompositeFieldContainer[CountedValues]
    def __init__(self, rows: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., columns: _Optional[_Iterable[_Union[CountedValues, _Mapping]]] = ...) -> None: ...

class CountedValues(_message.Message):
    __slots__ = ("values", "counts")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    values: _values_pb2.Column
    counts: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, values: _Optional[_Union[_values_pb2.Column, _Mapping]] = ..., counts: _Optional[_Iterable[int]] = ...) -> None: ...

class CheckDriftRequest(_message.Message):
    __slots__ = ("before", "after", "baseline", "alpha", "min_score", "ignore", "min_revision")
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    before: Observations
    after: Observations
    baseline: str
    alpha: float
    min_score: float
    ignore: _containers.RepeatedScalarFieldContainer[str]
    min_revision: int
    def __init__(self, before: _Optional[_Union[Observations, _Mapping]] = ..., after: _Optional[_Union[Observations, _Mapping]] = ..., baseline: _Optional[str] = ..., alpha: _Optional[float] = ..., min_score: _Optional[float] = ..., ignore: _Optional[_Iterable[str]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class CheckDriftResponse(_message.Message):
    __slots__ = ("columns", "drifted", "alpha", "min_score")
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DRIFTED_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[ColumnDrift]
    drifted: bool
    alpha: float
    min_score: float
    def __init__(self, columns: _Optional[_Iterable[_Union[ColumnDrift, _Mapping]]] = ..., drifted: bool = ..., alpha: _Optional[float] = ..., min_score: _Optional[float] = ...) -> None: ...

class ColumnSummary(_message.Message):
    __slots__ = ("name", "kind", "row_count", "missing_count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    MISSING_COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: ColumnKind
    row_count: int
    missing_count: int
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[ColumnKind, str]] = ..., row_count: _Optional[int] = ..., missing_count: _Optional[int] = ...) -> None: ...

class ColumnDrift(_message.Message):
    __slots__ = ("name", "verdict", "drifted", "score", "p_value", "adjusted_p_value", "before", "after", "histogram", "moved", "new_labels", "new_label_count", "lost_labels", "lost_label_count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    DRIFTED_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    ADJUSTED_P_VALUE_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    HISTOGRAM_FIELD_NUMBER: _ClassVar[int]
    MOVED_FIELD_NUMBER: _ClassVar[int]
    NEW_LABELS_FIELD_NUMBER: _ClassVar[int]
    NEW_LABEL_COUNT_FIELD_NUMBER: _ClassVar[int]
    LOST_LABELS_FIELD_NUMBER: _ClassVar[int]
    LOST_LABEL_COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    verdict: Verdict
    drifted: bool
    score: float
    p_value: float
    adjusted_p_value: float
    before: ColumnSummary
    after: ColumnSummary
    histogram: DriftHistogram
    moved: _containers.RepeatedScalarFieldContainer[int]
    new_labels: _containers.RepeatedScalarFieldContainer[str]
    new_label_count: int
    lost_labels: _containers.RepeatedScalarFieldContainer[str]
    lost_label_count: int
    def __init__(self, name: _Optional[str] = ..., verdict: _Optional[_Union[Verdict, str]] = ..., drifted: bool = ..., score: _Optional[float] = ..., p_value: _Optional[float] = ..., adjusted_p_value: _Optional[float] = ..., before: _Optional[_Union[ColumnSummary, _Mapping]] = ..., after: _Optional[_Union[ColumnSummary, _Mapping]] = ..., histogram: _Optional[_Union[DriftHistogram, _Mapping]] = ..., moved: _Optional[_Iterable[int]] = ..., new_labels: _Optional[_Iterable[str]] = ..., new_label_count: _Optional[int] = ..., lost_labels: _Optional[_Iterable[str]] = ..., lost_label_count: _Optional[int] = ...) -> None: ...

class DriftHistogram(_message.Message):
    __slots__ = ("bins", "before", "after", "lows", "highs", "of_lengths")
    BINS_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    LOWS_FIELD_NUMBER: _ClassVar[int]
    HIGHS_FIELD_NUMBER: _ClassVar[int]
    OF_LENGTHS_FIELD_NUMBER: _ClassVar[int]
    bins: _containers.RepeatedScalarFieldContainer[str]
    before: _containers.RepeatedScalarFieldContainer[int]
    after: _containers.RepeatedScalarFieldContainer[int]
    lows: _containers.RepeatedScalarFieldContainer[float]
    highs: _containers.RepeatedScalarFieldContainer[float]
    of_lengths: bool
    def __init__(self, bins: _Optional[_Iterable[str]] = ..., before: _Optional[_Iterable[int]] = ..., after: _Optional[_Iterable[int]] = ..., lows: _Optional[_Iterable[float]] = ..., highs: _Optional[_Iterable[float]] = ..., of_lengths: bool = ...) -> None: ...

class CreateBaselineRequest(_message.Message):
    __slots__ = ("baseline", "table", "replace", "request_id", "last")
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    baseline: str
    table: Observations
    replace: bool
    request_id: str
    last: bool
    def __init__(self, baseline: _Optional[str] = ..., table: _Optional[_Union[Observations, _Mapping]] = ..., replace: bool = ..., request_id: _Optional[str] = ..., last: bool = ...) -> None: ...

class CreateBaselineResponse(_message.Message):
    __slots__ = ("info",)
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: BaselineInfo
    def __init__(self, info: _Optional[_Union[BaselineInfo, _Mapping]] = ...) -> None: ...

class BaselineInfo(_message.Message):
    __slots__ = ("name", "columns", "stored_bytes", "revision")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    STORED_BYTES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    name: str
    columns: _containers.RepeatedCompositeFieldContainer[ColumnSummary]
    stored_bytes: int
    revision: int
    def __init__(self, name: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[ColumnSummary, _Mapping]]] = ..., stored_bytes: _Optional[int] = ..., revision: _Optional[int] = ...) -> None: ...

class GetBaselineRequest(_message.Message):
    __slots__ = ("baseline", "min_revision")
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    baseline: str
    min_revision: int
    def __init__(self, baseline: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class GetBaselineResponse(_message.Message):
    __slots__ = ("info",)
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: BaselineInfo
    def __init__(self, info: _Optional[_Union[BaselineInfo, _Mapping]] = ...) -> None: ...

class ListBaselinesRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "min_revision")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    min_revision: int
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., min_revision: _Optional[int] = ...) -> None: ...

class ListBaselinesResponse(_message.Message):
    __slots__ = ("names", "next_page_token")
    NAMES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(self, names: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DropBaselineRequest(_message.Message):
    __slots__ = ("baseline", "request_id")
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    baseline: str
    request_id: str
    def __init__(self, baseline: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DropBaselineResponse(_message.Message):
    __slots__ = ("revision",)
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: int
    def __init__(self, revision: _Optional[int] = ...) -> None: ...
