"""Enum values by the lower-case names that the rest of the server uses."""

from functools import cache

from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.message import Message

from nearwise_server.core.errors import InvalidInput


@cache
def _names(enum: EnumDescriptor) -> dict[int, str]:
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {value.number: value.name.removeprefix(prefix).lower() for value in enum.values}


def enum_name(message: Message, field: str, default: str = "") -> str:
    """Returns the name of a field's value, or the default if it is unspecified."""
    number = getattr(message, field)
    name = _names(message.DESCRIPTOR.fields_by_name[field].enum_type).get(number)
    if name is None:
        raise InvalidInput(f"`{field}` has the unknown value {number}")
    return name if number else default


def set_enum(message: Message, field: str, name: str) -> None:
    names = _names(message.DESCRIPTOR.fields_by_name[field].enum_type)
    setattr(message, field, next(number for number in names if names[number] == name))
