"""Values that JSON lacks, or that JavaScript would round: wide integers, NaN, infinity, dates."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

import msgspec
import numpy as np

import nearwise as nw
from nearwise._inputs.fields import SMOOTHINGS
from nearwise_server.api.http.failures import BadArgument
from nearwise_server.core.errors import InvalidInput, quote

LARGEST_EXACT_INTEGER = 2**53 - 1
NON_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
ATTRIBUTES = {
    kind.__name__.lower(): kind for kind in (nw.Nominal, nw.Binary, nw.Ordinal, nw.Numeric)
}
# An object whose only key is one of these stands for the value that its string spells.
TAGS: dict[str, Callable[[str], Any]] = {
    "$integer": int,
    "$number": float,
    "$date": date.fromisoformat,
    "$timestamp": datetime.fromisoformat,
}

encode = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder().decode


def decode_object(data: bytes, what: str = "the body") -> dict[str, Any]:
    try:
        members = _decode(data)
        if not isinstance(members, dict):
            raise InvalidInput(f"{what} must be a JSON object")
        if b'"$' in data or b'"\\u0024' in data:
            return {name: _untagged(value, name) for name, value in members.items()}
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidInput(f"{what} is not valid JSON: {error}") from None
    except RecursionError:
        raise InvalidInput(f"{what} is nested too deeply") from None
    return members


def _untagged(value: Any, field: str) -> Any:
    if isinstance(value, list):
        return [_untagged(each, field) for each in value]
    if not isinstance(value, dict):
        return value
    if len(value) != 1 or (tag := next(iter(value))) not in TAGS:
        return {key: _untagged(each, field) for key, each in value.items()}
    try:
        if isinstance(value[tag], str):
            return TAGS[tag](value[tag])
    except ValueError:
        pass
    raise BadArgument(f"{field} has {quote(value)}, which spells no {tag[1:]} in a string", field)


def plain(value: Any) -> Any:
    """Returns a result as values that any reader of JSON gets back exactly."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        return value if abs(value) <= LARGEST_EXACT_INTEGER else str(value)
    if kind is float:
        return value if math.isfinite(value) else _spelt(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if _is_exact(value) else plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, Mapping):
        return _plain_mapping(value)
    return value.isoformat() if isinstance(value, date) else _plain_object(value)


def _spelt(number: float) -> str:
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def _is_exact(array: Any) -> bool:
    if array.dtype.kind == "f":
        return bool(np.isfinite(array).all())
    if array.dtype.kind not in "iu" or not array.size:
        return False
    return max(int(array.max()), -int(array.min())) <= LARGEST_EXACT_INTEGER


def _plain_mapping(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    if all(type(key) is str for key in mapping):
        return {key: plain(value) for key, value in mapping.items()}
    return {"features": plain(list(mapping)), "weights": plain(list(mapping.values()))}


def _plain_object(value: Any) -> dict[str, Any]:
    """Writes an option as a request would give it, and any other object by its attributes."""
    kind = type(value)
    if isinstance(value, set | frozenset):
        return {"set": plain(sorted(value))}
    members = {name: plain(getattr(value, name)) for name in attribute_names(kind, value)}
    if kind in SMOOTHINGS:
        strength = members.pop(next(iter(members)))
        given = {name: member for name, member in members.items() if member is not None}
        return {SMOOTHINGS[kind]: strength, **given}
    if kind in ATTRIBUTES.values():
        return {"kind": kind.__name__.lower(), **members}
    return members


def attribute_names(kind: type, value: object = None) -> list[str]:
    """Returns the public fields and properties of a result."""
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    else:
        names = list(getattr(value, "__dict__", ()))
    names += [name for name, member in vars(kind).items() if isinstance(member, property)]
    return [name for name in names if not name.startswith("_")]
