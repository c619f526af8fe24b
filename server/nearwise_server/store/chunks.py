"""Chunks as bytes, in the store and in backups.

The bytes are a header's length (4 bytes, little-endian), the header, and the fields back to back.
The header is a JSON list of [name, type, length in bytes]. A type is "bytes", "strings" (a JSON
list in UTF-8), or the numpy code of a little-endian number such as "<f8".
"""

import json
import zlib
from collections.abc import Mapping

import numpy as np

from nearwise_server.core.arrays import Array

Field = Array | bytes

_LENGTH_BYTES = 4


def checksum(*labels: object, data: bytes = b"") -> int:
    """Returns the CRC-32 of some labels and data, so that data in the wrong place fails too."""
    return zlib.crc32(data, zlib.crc32("\0".join(map(str, labels)).encode()))


def encode_chunk(chunk: Mapping[str, Field]) -> bytes:
    fields = {name: _encode_field(value) for name, value in chunk.items()}
    layout = [(name, code, len(data)) for name, (code, data) in fields.items()]
    header = json.dumps(layout, separators=(",", ":")).encode()
    bodies = (data for _, data in fields.values())
    return b"".join((len(header).to_bytes(_LENGTH_BYTES, "little"), header, *bodies))


def decode_chunk(data: bytes) -> dict[str, Field]:
    """Returns fields whose arrays are aligned and writable, as kernels expect."""
    start = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    view, chunk = memoryview(data), {}
    for name, code, length in json.loads(data[_LENGTH_BYTES:start].decode()):
        chunk[name] = _decode_field(code, view[start : start + length])
        start += length
    return chunk


def _encode_field(value: Field) -> tuple[str, bytes | memoryview]:
    if isinstance(value, bytes):
        return "bytes", value
    if value.dtype == object:
        text = json.dumps(value.tolist(), ensure_ascii=False, separators=(",", ":"))
        return "strings", text.encode()
    array = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
    return array.dtype.str, array.reshape(-1).view(np.uint8).data


def _decode_field(code: str, data: memoryview) -> Field:
    if code == "bytes":
        return bytes(data)
    if code == "strings":
        return np.array(json.loads(str(data, "utf-8")), dtype=object)
    return np.frombuffer(data, code).copy()
