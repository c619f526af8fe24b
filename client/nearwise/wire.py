"""Moves arrays in and out of messages without a Python object per number.

Both the client and the server use it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from numpy.typing import ArrayLike, DTypeLike, NDArray

from nearwise.v1 import values_pb2

_PACKED_TYPES = {
    FieldDescriptor.TYPE_BOOL: "?",
    FieldDescriptor.TYPE_DOUBLE: "<f8",
    FieldDescriptor.TYPE_SFIXED32: "<i4",
    FieldDescriptor.TYPE_SFIXED64: "<i8",
}
_LENGTH_DELIMITED = 2

# For each type of value, the field that holds one in a `Value`, and many in a `Column`.
VALUE_FIELDS: dict[int, tuple[str, str]] = {
    values_pb2.VALUE_TYPE_TEXT: ("text", "strings"),
    values_pb2.VALUE_TYPE_INTEGER: ("integer", "integers"),
    values_pb2.VALUE_TYPE_NUMBER: ("number", "numbers"),
    values_pb2.VALUE_TYPE_FLAG: ("flag", "flags"),
    values_pb2.VALUE_TYPE_TEXT_LIST: ("list", "strings"),
    values_pb2.VALUE_TYPE_INTEGER_LIST: ("list", "integers"),
    values_pb2.VALUE_TYPE_TIMESTAMP: ("timestamp", "integers"),
    values_pb2.VALUE_TYPE_DATE: ("date", "integers"),
}


def _varint(value: int) -> bytes:
    groups = bytearray()
    while value > 0x7F:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    groups.append(value)
    return bytes(groups)


def put_array(message: Message, field: str, values: ArrayLike) -> None:
    """Appends to a repeated fixed-width field, whose packed form is the raw array."""
    descriptor = message.DESCRIPTOR.fields_by_name[field]
    array = np.ascontiguousarray(values, _PACKED_TYPES[descriptor.type])
    header = _varint(descriptor.number << 3 | _LENGTH_DELIMITED) + _varint(array.nbytes)
    message.MergeFromString(b"".join((header, array.reshape(-1).data)))


def get_array(field: Sequence[float], dtype: DTypeLike) -> NDArray[Any]:
    """Returns a repeated numeric field as a writable array."""
    return np.require(np.asarray(field, dtype), requirements="W")
