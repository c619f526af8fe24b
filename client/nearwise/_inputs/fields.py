"""Fills a message from keywords, guided by its descriptor.

A new scalar, enum or repeated field of `Measure` therefore needs no change here. A field of a new
message type needs one entry in `_WRITERS`.
"""

import dataclasses
import difflib
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor

from nearwise._errors import InvalidInput, show
from nearwise._inputs.filters import write_filter
from nearwise._inputs.foreign import in_any_order, is_pandas_column, values_of
from nearwise._inputs.item import write_bins, write_item
from nearwise._inputs.keys import as_key_set, as_keys, write_key
from nearwise._inputs.options import Additive, Analyzer, Dirichlet, JelinekMercer, Within
from nearwise._inputs.records import write_schema
from nearwise._inputs.scalars import Strings, as_numbers, at, check_text
from nearwise.v1 import items_pb2, measure_pb2
from nearwise.wire import put_array

SMOOTHINGS: dict[type, str] = {
    Additive: "additive",
    Dirichlet: "dirichlet",
    JelinekMercer: "jelinek_mercer",
}
_MEASURE_PARAMETERS = [
    name for name in measure_pb2.Measure.DESCRIPTOR.fields_by_name if name != "name"
]
# What other libraries call the commonest options.
_OUR_NAMES = {
    "top_k": "k",
    "limit": "k",
    "n_neighbors": "k",
    "filter": "where",
    "metric": "measure",
}
_EXPECTED = {
    FieldDescriptor.CPPTYPE_BOOL: "True or False",
    FieldDescriptor.CPPTYPE_DOUBLE: "a number",
    FieldDescriptor.CPPTYPE_INT32: "a 32-bit integer",
    FieldDescriptor.CPPTYPE_INT64: "a 64-bit integer",
}


def fill(message: Any, /, **values: Any) -> Any:
    """Sets the fields that are not None, and returns the message."""
    fields = message.DESCRIPTOR.fields_by_name
    for name, value in values.items():
        if name not in fields:
            raise InvalidInput(f"there is no parameter {_unknown(name, fields)}")
        if value is not None:
            _set(message, fields[name], value, name)
    return message


def write_measure(
    message: measure_pb2.Measure, name: str | None, parameters: Mapping[str, Any]
) -> None:
    if name is not None:
        _set(message, message.DESCRIPTOR.fields_by_name["name"], name, "measure")
    for unknown in parameters.keys() - _MEASURE_PARAMETERS:
        if unknown in _OUR_NAMES:
            raise InvalidInput(f"there is no parameter {unknown!r}; use {_OUR_NAMES[unknown]!r}")
        raise InvalidInput(f"there is no parameter {_unknown(unknown, _MEASURE_PARAMETERS)}")
    if parameters:
        fill(message, **parameters)


@functools.cache
def enum_numbers(enum: Any) -> dict[str, int]:
    """Returns an enum's values by their short, lower-case names, without the unspecified one."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {value.name.removeprefix(prefix).lower(): value.number for value in enum.values[1:]}


def _unknown(value: object, known: Iterable[str]) -> str:
    if close := difflib.get_close_matches(str(value).lower(), known, 1, 0.7):
        return f"{show(value)}; did you mean {close[0]!r}?"
    return f"{show(value)}; the choices are {', '.join(known)}"


def _set(message: Any, field: Any, value: Any, name: str) -> None:
    if field.message_type is not None:
        _WRITERS[field.message_type.name](getattr(message, field.name), value, name)
    elif field.enum_type is not None:
        numbers = enum_numbers(field.enum_type)
        if not isinstance(value, str) or value not in numbers:
            raise InvalidInput(f"there is no {name} {_unknown(value, numbers)}")
        setattr(message, field.name, numbers[value])
    elif hasattr(getattr(message, field.name), "extend"):
        _extend(message, field, value, name)
    elif field.type == FieldDescriptor.TYPE_STRING:
        setattr(message, field.name, check_text(value, name))
    else:
        _set_scalar(message, field, value.item() if isinstance(value, np.generic) else value, name)


def _set_scalar(message: Any, field: Any, value: Any, name: str) -> None:
    try:
        if isinstance(value, bool) == (field.type == FieldDescriptor.TYPE_BOOL):
            setattr(message, field.name, value)
            return
    except (TypeError, ValueError, OverflowError):
        pass
    raise InvalidInput(f"{name} is {show(value)}, not {_EXPECTED[field.cpp_type]}")


def _extend(message: Any, field: Any, values: Any, name: str) -> None:
    """Fills a repeated field. A matrix of numbers goes in row-major order."""
    if field.type == FieldDescriptor.TYPE_STRING:
        strings = list(values_of(in_any_order(values), name))
        getattr(message, field.name).extend(Strings(strings, at(name)).values)
        return
    values = values_of(values, name)
    if isinstance(values, list) and values and isinstance(values[0], list | tuple | np.ndarray):
        values = [number for row in values for number in values_of(row, f"a row of {name}")]
    put_array(message, field.name, as_numbers(values, at(name)))


def _write_smoothing(message: measure_pb2.Smoothing, smoothing: Any, name: str) -> None:
    if isinstance(smoothing, str) and smoothing == "none":
        message.none = True
        return
    if type(smoothing) not in SMOOTHINGS:
        choices = "nw.Additive(alpha), nw.Dirichlet(mu), nw.JelinekMercer(weight) or 'none'"
        raise InvalidInput(f"{name} is {show(smoothing)}; use {choices}")
    strength = dataclasses.fields(smoothing)[0].name
    method = message.DESCRIPTOR.fields_by_name[SMOOTHINGS[type(smoothing)]]
    _set(message, method, getattr(smoothing, strength), strength)
    fill(message, background=getattr(smoothing, "background", None))


def _write_weights(message: items_pb2.Weights, weights: Any, name: str) -> None:
    """Writes a dict by feature, or numbers by position."""
    if is_pandas_column(weights) and weights.index.dtype.kind not in "iu":
        weights = weights.to_dict()
    if isinstance(weights, Mapping):
        as_keys(list(weights), name).write(message.features)
        weights = list(weights.values())
    put_array(message, "values", as_numbers(values_of(weights, name), at(name)))
    message.SetInParent()


def _write_where(message: Any, where: Any, _: str) -> None:
    if not isinstance(where, Mapping) or where:
        write_filter(message, where)


def _writer_of(kind: type) -> Callable[[Any, Any, str], None]:
    """Makes the writer of a dataclass whose fields are those of its message."""

    def write(message: Any, value: Any, name: str) -> None:
        if not isinstance(value, kind):
            raise InvalidInput(f"{name} is {show(value)}; use nw.{kind.__name__}(...)")
        fill(message, **vars(value))

    return write


_WRITERS: dict[str, Callable[[Any, Any, str], None]] = {
    "Analyzer": _writer_of(Analyzer),
    "Bins": lambda message, bins, _: write_bins(message, bins),
    "Filter": _write_where,
    "Item": write_item,
    "Key": write_key,
    "Keys": lambda message, keys, name: as_key_set(keys, name).write(message),
    "Schema": write_schema,
    "Smoothing": _write_smoothing,
    "Weights": _write_weights,
    "Within": _writer_of(Within),
}
