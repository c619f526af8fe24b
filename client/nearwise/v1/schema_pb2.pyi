from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AttributeKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ATTRIBUTE_KIND_UNSPECIFIED: _ClassVar[AttributeKind]
    ATTRIBUTE_KIND_NOMINAL: _ClassVar[AttributeKind]
    ATTRIBUTE_KIND_BINARY: _ClassVar[AttributeKind]
    ATTRIBUTE_KIND_ASYMMETRIC_BINARY: _ClassVar[AttributeKind]
    ATTRIBUTE_KIND_ORDINAL: _ClassVar[AttributeKind]
    ATTRIBUTE_KIND_NUMERIC: _ClassVar[AttributeKind]
ATTRIBUTE_KIND_UNSPECIFIED: AttributeKind
ATTRIBUTE_KIND_NOMINAL: AttributeKind
ATTRIBUTE_KIND_BINARY: AttributeKind
ATTRIBUTE_KIND_ASYMMETRIC_BINARY: AttributeKind
ATTRIBUTE_KIND_ORDINAL: AttributeKind
ATTRIBUTE_KIND_NUMERIC: AttributeKind

class Schema(_message.Message):
    __slots__ = ("attributes",)
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    attributes: _containers.RepeatedCompositeFieldContainer[Attribute]
    def __init__(self, attributes: _Optional[_Iterable[_Union[Attribute, _Mapping]]] = ...) -> None: ...

class Attribute(_message.Message):
    __slots__ = ("name", "kind", "weight", "range", "levels", "positions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: AttributeKind
    weight: float
    range: float
    levels: _values_pb2.Column
    positions: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[AttributeKind, str]] = ..., weight: _Optional[float] = ..., range: _Optional[float] = ..., levels: _Optional[_Union[_values_pb2.Column, _Mapping]] = ..., positions: _Optional[_Iterable[float]] = ...) -> None: ...
