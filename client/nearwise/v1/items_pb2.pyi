from nearwise.v1 import keys_pb2 as _keys_pb2
from nearwise.v1 import schema_pb2 as _schema_pb2
from nearwise.v1 import values_pb2 as _values_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SparseForm(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SPARSE_FORM_UNSPECIFIED: _ClassVar[SparseForm]
    SPARSE_FORM_SET: _ClassVar[SparseForm]
    SPARSE_FORM_TOKENS: _ClassVar[SparseForm]
    SPARSE_FORM_WEIGHTS: _ClassVar[SparseForm]

class TokenUnit(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TOKEN_UNIT_UNSPECIFIED: _ClassVar[TokenUnit]
    TOKEN_UNIT_WORD: _ClassVar[TokenUnit]
    TOKEN_UNIT_CHARACTER: _ClassVar[TokenUnit]
SPARSE_FORM_UNSPECIFIED: SparseForm
SPARSE_FORM_SET: SparseForm
SPARSE_FORM_TOKENS: SparseForm
SPARSE_FORM_WEIGHTS: SparseForm
TOKEN_UNIT_UNSPECIFIED: TokenUnit
TOKEN_UNIT_WORD: TokenUnit
TOKEN_UNIT_CHARACTER: TokenUnit

class Item(_message.Message):
    __slots__ = ("text", "set", "tokens", "weights", "vector", "sample", "record")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    text: str
    set: _keys_pb2.Keys
    tokens: _keys_pb2.Keys
    weights: Weights
    vector: Vector
    sample: Sample
    record: _values_pb2.Record
    def __init__(self, text: _Optional[str] = ..., set: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., tokens: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., weights: _Optional[_Union[Weights, _Mapping]] = ..., vector: _Optional[_Union[Vector, _Mapping]] = ..., sample: _Optional[_Union[Sample, _Mapping]] = ..., record: _Optional[_Union[_values_pb2.Record, _Mapping]] = ...) -> None: ...

class Weights(_message.Message):
    __slots__ = ("features", "values")
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    features: _keys_pb2.Keys
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, features: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class Vector(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ...) -> None: ...

class Sample(_message.Message):
    __slots__ = ("values", "bins")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    BINS_FIELD_NUMBER: _ClassVar[int]
    values: _values_pb2.Column
    bins: Bins
    def __init__(self, values: _Optional[_Union[_values_pb2.Column, _Mapping]] = ..., bins: _Optional[_Union[Bins, _Mapping]] = ...) -> None: ...

class Bins(_message.Message):
    __slots__ = ("count", "edges")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    count: int
    edges: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, count: _Optional[int] = ..., edges: _Optional[_Iterable[float]] = ...) -> None: ...

class Items(_message.Message):
    __slots__ = ("plain", "texts", "sparse", "dense", "first_position", "records")
    PLAIN_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    SPARSE_FIELD_NUMBER: _ClassVar[int]
    DENSE_FIELD_NUMBER: _ClassVar[int]
    FIRST_POSITION_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    plain: _containers.RepeatedCompositeFieldContainer[Item]
    texts: _containers.RepeatedScalarFieldContainer[str]
    sparse: SparseRows
    dense: DenseRows
    first_position: int
    records: RecordRows
    def __init__(self, plain: _Optional[_Iterable[_Union[Item, _Mapping]]] = ..., texts: _Optional[_Iterable[str]] = ..., sparse: _Optional[_Union[SparseRows, _Mapping]] = ..., dense: _Optional[_Union[DenseRows, _Mapping]] = ..., first_position: _Optional[int] = ..., records: _Optional[_Union[RecordRows, _Mapping]] = ...) -> None: ...

class SparseRows(_message.Message):
    __slots__ = ("form", "offsets", "features", "codes", "weights", "width")
    FORM_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    form: SparseForm
    offsets: _containers.RepeatedScalarFieldContainer[int]
    features: _keys_pb2.Keys
    codes: _containers.RepeatedScalarFieldContainer[int]
    weights: _containers.RepeatedScalarFieldContainer[float]
    width: int
    def __init__(self, form: _Optional[_Union[SparseForm, str]] = ..., offsets: _Optional[_Iterable[int]] = ..., features: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ..., codes: _Optional[_Iterable[int]] = ..., weights: _Optional[_Iterable[float]] = ..., width: _Optional[int] = ...) -> None: ...

class DenseRows(_message.Message):
    __slots__ = ("width", "values", "columns")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    width: int
    values: _containers.RepeatedScalarFieldContainer[float]
    columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, width: _Optional[int] = ..., values: _Optional[_Iterable[float]] = ..., columns: _Optional[_Iterable[str]] = ...) -> None: ...

class RecordRows(_message.Message):
    __slots__ = ("table", "suggested")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    SUGGESTED_FIELD_NUMBER: _ClassVar[int]
    table: _values_pb2.Table
    suggested: _schema_pb2.Schema
    def __init__(self, table: _Optional[_Union[_values_pb2.Table, _Mapping]] = ..., suggested: _Optional[_Union[_schema_pb2.Schema, _Mapping]] = ...) -> None: ...

class Operand(_message.Message):
    __slots__ = ("items", "ids")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    items: Items
    ids: _keys_pb2.Keys
    def __init__(self, items: _Optional[_Union[Items, _Mapping]] = ..., ids: _Optional[_Union[_keys_pb2.Keys, _Mapping]] = ...) -> None: ...

class Analyzer(_message.Message):
    __slots__ = ("unit", "min_n", "max_n", "stop_words", "stem", "fold_accents", "rules")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    MIN_N_FIELD_NUMBER: _ClassVar[int]
    MAX_N_FIELD_NUMBER: _ClassVar[int]
    STOP_WORDS_FIELD_NUMBER: _ClassVar[int]
    STEM_FIELD_NUMBER: _ClassVar[int]
    FOLD_ACCENTS_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    unit: TokenUnit
    min_n: int
    max_n: int
    stop_words: _containers.RepeatedScalarFieldContainer[str]
    stem: str
    fold_accents: bool
    rules: int
    def __init__(self, unit: _Optional[_Union[TokenUnit, str]] = ..., min_n: _Optional[int] = ..., max_n: _Optional[int] = ..., stop_words: _Optional[_Iterable[str]] = ..., stem: _Optional[str] = ..., fold_accents: bool = ..., rules: _Optional[int] = ...) -> None: ...
