"""Reads replies into plain Python values."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearwise._inputs.fields import SMOOTHINGS, enum_numbers
from nearwise._inputs.options import Analyzer
from nearwise._inputs.records import Attribute, Binary, Nominal, Numeric, Ordinal
from nearwise._types import Floats, KeyArray
from nearwise.v1 import items_pb2, keys_pb2, measure_pb2, schema_pb2
from nearwise.wire import get_array

T = TypeVar("T")


def read_keys(message: keys_pb2.Keys) -> KeyArray:
    if message.strings:
        return np.fromiter(message.strings, object, len(message.strings))
    return get_array(message.integers, np.int64)


def read_floats(field: Sequence[float]) -> Floats:
    return get_array(field, np.float64)


def joined(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """Concatenates the arrays of one or more replies, without a copy if there is one."""
    arrays = list(parts)
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def key_series(name: str, keys: KeyArray) -> Any:
    import polars as pl

    return (
        pl.Series(name, keys.tolist(), pl.String) if keys.dtype == object else pl.Series(name, keys)
    )


def read_set_fields(message: Any) -> dict[str, Any]:
    """Returns the fields that are set, in the form that calls take them."""
    return {field.name: _plain(field, value) for field, value in message.ListFields()}


def read_into(kind: type[T], message: Any, /, **others: Any) -> T:
    """Builds a dataclass from the message's fields of the same names, and from `others`."""
    described = message.DESCRIPTOR.fields_by_name
    names = (field.name for field in dataclasses.fields(kind) if field.name not in others)  # type: ignore[arg-type]
    return kind(
        **{name: _plain(described[name], getattr(message, name)) for name in names}, **others
    )


def read_measure(message: measure_pb2.Measure) -> tuple[str | None, dict[str, Any]]:
    """Returns a measure's name and its parameters."""
    parameters = read_set_fields(message)
    return parameters.pop("name", None), parameters


def _plain(field: Any, value: Any) -> Any:
    if field.enum_type is not None:
        names = enum_numbers(field.enum_type)
        return next((name for name, number in names.items() if number == value), None)
    if field.message_type is None:
        return list(value) if hasattr(value, "extend") else value
    if field.message_type.GetOptions().map_entry:
        entry = field.message_type.fields_by_name["value"]
        return {key: _plain(entry, value[key]) for key in sorted(value)}
    return _READERS.get(field.message_type.name, read_set_fields)(value)


def _read_smoothing(message: measure_pb2.Smoothing) -> Any:
    method = message.WhichOneof("method")
    for kind, name in SMOOTHINGS.items():
        if name == method:
            background = [_read_item(message.background)] if message.HasField("background") else []
            return kind(getattr(message, name), *background)
    return "none"


def _read_item(message: items_pb2.Item) -> Any:
    match message.WhichOneof("form"):
        case "set":
            return set(read_keys(message.set).tolist())
        case "tokens":
            return read_keys(message.tokens).tolist()
        case "weights":
            return _read_weights(message.weights)
        case "vector":
            return read_floats(message.vector.values)
    return message.text


def _read_weights(message: items_pb2.Weights) -> Any:
    features = read_keys(message.features).tolist()
    return dict(zip(features, message.values, strict=True)) if features else list(message.values)


def _read_attribute(message: schema_pb2.Attribute) -> Attribute:
    weight = message.weight
    match message.kind:
        case schema_pb2.ATTRIBUTE_KIND_NOMINAL:
            return Nominal(weight=weight)
        case schema_pb2.ATTRIBUTE_KIND_BINARY | schema_pb2.ATTRIBUTE_KIND_ASYMMETRIC_BINARY:
            return Binary(message.kind != schema_pb2.ATTRIBUTE_KIND_BINARY, weight=weight)
        case schema_pb2.ATTRIBUTE_KIND_ORDINAL:
            column = message.levels
            levels = [*column.strings, *column.integers, *column.numbers, *column.flags]
            placed = dict(zip(levels, message.positions, strict=False))
            return Ordinal(placed or levels or None, weight=weight)
        case schema_pb2.ATTRIBUTE_KIND_NUMERIC:
            return Numeric(message.range or None, weight=weight)
    return None


_READERS: dict[str, Any] = {
    "Analyzer": lambda message: Analyzer(**read_set_fields(message)),
    "Bins": lambda message: message.count or list(message.edges),
    "Schema": lambda message: {each.name: _read_attribute(each) for each in message.attributes},
    "Smoothing": _read_smoothing,
    "Weights": _read_weights,
}
