from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Filter(_message.Message):
    __slots__ = ("condition", "all_of", "any_of", "negation")
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    ALL_OF_FIELD_NUMBER: _ClassVar[int]
    ANY_OF_FIELD_NUMBER: _ClassVar[int]
    NEGATION_FIELD_NUMBER: _ClassVar[int]
    condition: Condition
    all_of: Filters
    any_of: Filters
    negation: Filter
    def __init__(self, condition: _Optional[_Union[Condition, _Mapping]] = ..., all_of: _Optional[_Union[Filters, _Mapping]] = ..., any_of: _Optional[_Union[Filters, _Mapping]] = ..., negation: _Optional[_Union[Filter, _Mapping]] = ...) -> None: ...

class Filters(_message.Message):
    __slots__ = ("filters",)
    FILTERS_FIELD_NUMBER: _ClassVar[int]
    filters: _containers.RepeatedCompositeFieldContainer[Filter]
    def __init__(self, filters: _Optional[_Iterable[_Union[Filter, _Mapping]]] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("field", "eq", "ne", "one_of", "gt", "gte", "lt", "lte", "exists")
    FIELD_FIELD_NUMBER: _ClassVar[int]
    EQ_FIELD_NUMBER: _ClassVar[int]
    NE_FIELD_NUMBER: _ClassVar[int]
    ONE_OF_FIELD_NUMBER: _ClassVar[int]
    GT_FIELD_NUMBER: _ClassVar[int]
    GTE_FIELD_NUMBER: _ClassVar[int]
    LT_FIELD_NUMBER: _ClassVar[int]
    LTE_FIELD_NUMBER: _ClassVar[int]
    EXISTS_FIELD_NUMBER: _ClassVar[int]
    field: str
    eq: _values_pb2.Value
    ne: _values_pb2.Value
    one_of: _values_pb2.Column
    gt: _values_pb2.Value
    gte: _values_pb2.Value
    lt: _values_pb2.Value
    lte: _values_pb2.Value
    exists: bool
    def __init__(self, field: _Optional[str] = ..., eq: _Optional[_Union[_values_pb2.Value, _Mapping]] = ..., ne: _Optional[_Union[_values_pb2.Value, _Mapping]] = ..., one_of: _Optional[_Union[_values_pb2.Column, _Mapping]] = ..., gt: _Optional[_Union[_values_pb2.Value, _Mapping]] = ..., gte: _Optional[_Union[_values_pb2.Value, _Mapping]] = ..., lt: _Optional[_Union[_values_pb2.Value, _Mapping]] = ..., lte: _Optional[_Union[_values_pb2.Value, _Mapping]] = ..., exists: bool = ...) -> None: ...
