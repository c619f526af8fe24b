"""Moves arrays in and out of messages without a Python object per number.

Both the client and the server use it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from numpy.typing import ArrayLike, DTypeLike, NDArray

_PACKED_TYPES = {
    FieldDescriptor.TYPE_BOOL: "?",
    FieldDescriptor.TYPE_DOUBLE: "<f8",
    FieldDescriptor.TYPE_SFIXED32: "<i4",
    FieldDescriptor.TYPE_SFIXED64: "<i8",
}
_LENGTH_DELIMITED = 2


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
