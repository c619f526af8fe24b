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

class Names(_message.Message):
    __slots__ = ("texts", "metadata", "analyzer")
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    ANALYZER_FIELD_NUMBER: _ClassVar[int]
    texts: _containers.RepeatedScalarFieldContainer[str]
    metadata: _values_pb2.Table
    analyzer: _items_pb2.Analyzer
    def __init__(self, texts: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., analyzer: _Optional[_Union[_items_pb2.Analyzer, _Mapping]] = ...) -> None: ...

class FindDuplicatesRequest(_message.Message):
    __slots__ = ("collection", "names", "measure", "threshold", "where", "same", "min_revision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    SAME_FIELD_NUMBER: _ClassVar[int]
    MIN_REVISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    names: Names
    measure: _measure_pb2.Measure
    threshold: float
    where: _filter_pb2.Filter
    same: _containers.RepeatedScalarFieldContainer[str]
    min_revision: int
    def __init__(self, collection: _Optional[str] = ..., names: _Optional[_Union[Names, _Mapping]] = ..., measure: _Optional[_Union[_measure_pb2.Measure, _Mapping]] = ..., threshold: _Optional[float] = ..., where: _Optional[_Union[_filter_pb2.Filter, _Mapping]] = ..., same: _Optional[_Iterable[str]] = ..., min_revision: _Optional[int] = ...) -> None: ...

class FindDuplicatesResponse(_message.Message):
    __slots__ = ("ids", "groups", "scores", "threshold", "computed")
    IDS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    COMPUTED_FIELD_NUMBER: _ClassVar[int]
    ids: _keys_pb2.Keys
    groups: _containers.RepeatedScalarFieldContainer[int]
    scores: _containers.RepeatedScalarFieldContainer[float]
    threshold: float
    computed: _measure_pb2.Computed
    def __init__(self, ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., groups: _Optional[_Iterable[int]] = ..., scores: _Optional[_Iterable[float]] = ..., threshold: _Optional[float] = ..., computed: _Optional[_Union[_measure_pb2.Computed, _Mapping]] = ...) -> None: ...
