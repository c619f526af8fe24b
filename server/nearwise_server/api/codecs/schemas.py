"""The schemas of records on the wire."""

import polars as pl

from nearwise.v1 import schema_pb2 as pb
from nearwise_server.api.codecs.columns import decode_column, encode_column
from nearwise_server.api.codecs.enums import enum_name, set_enum
from nearwise_server.api.codecs.tables import check_names
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import check_limit
from nearwise_server.items.attributes import (
    RECORD_COLUMNS,
    Attribute,
    Attributes,
)

# A schema is repeated in descriptions, which must fit one reply.
SCHEMA_BYTES = 1 << 20


def decode_schema(message: pb.Schema) -> Attributes:
    check_limit("the number of columns of a schema", len(message.attributes), RECORD_COLUMNS)
    check_limit("the size in bytes of a schema", message.ByteSize(), SCHEMA_BYTES)
    check_names([attribute.name for attribute in message.attributes], "the schema")
    return tuple(map(_decode_attribute, message.attributes))


def _decode_attribute(message: pb.Attribute) -> Attribute:
    levels = None
    if message.HasField("levels"):
        field = f"the `levels` of column {quote(message.name)}"
        column = decode_column(message.levels, field)
        if column.dtype.is_nested() or column.dtype.is_temporal():
            raise InvalidInput(f"{field} must be text, numbers, or true and false")
        levels = column.to_list()
    attribute = Attribute(
        message.name,
        enum_name(message, "kind"),
        message.weight if message.HasField("weight") else 1.0,
        message.range if message.HasField("range") else None,
        levels,
        list(message.positions) or None,
    )
    attribute.check()
    return attribute


def encode_schema(message: pb.Schema, attributes: Attributes) -> None:
    for attribute in attributes:
        added = message.attributes.add(
            name=attribute.name,
            weight=attribute.weight,
            range=attribute.range,
            positions=attribute.positions,
        )
        set_enum(added, "kind", attribute.kind or "unspecified")
        if attribute.levels is not None:
            encode_column(added.levels, pl.Series(attribute.levels))
