"""Takes back as they were the values that results write as strings.

A date, a wide integer and the key of an object are all strings in JSON. Where a resource's stored
types would refuse a string, it is read as the type that is stored. Filters need none of this, as
the server compares strings with numbers and times.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from nearwise_server.api.http.routes import Route
from nearwise_server.api.http.values import NON_FINITE, TAGS

_SPELT_NUMBER = re.compile(rb'"-?(?:[0-9]{16,19}"|[0-9]{1,19}"\s*:|Infinity")')
_SPELT_DATE = re.compile(rb'"[0-9]{4}-[0-9]{2}-[0-9]{2}[T "]')
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_WIDE_DIGITS = 16


def may_hold_spelt_values(body: bytes, members: Mapping[str, Any]) -> bool:
    """Says whether the stored types are worth a call to look up."""
    return bool(_SPELT_NUMBER.search(body) or ("metadata" in members and _SPELT_DATE.search(body)))


def _integer(text: str) -> int | str:
    return int(text) if _INTEGER.fullmatch(text) else text


def _wide_integer(text: str) -> int | str:
    return _integer(text) if len(text) >= _WIDE_DIGITS else text


def _number(text: str) -> float | str:
    return NON_FINITE.get(text, text)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "integer": _wide_integer,
    "integer_list": _wide_integer,
    "number": _number,
    "date": TAGS["$date"],
    "timestamp": TAGS["$timestamp"],
}


def with_stored_types(route: Route, members: dict[str, Any], info: Any) -> dict[str, Any]:
    """`info` describes the collection, graph or recommender that the call is on."""
    fields = getattr(info, "metadata_fields", {})
    typed = dict(members)
    for name, value in members.items():
        role = route.forms[name].role if name in route.forms else None
        if name == "metadata":
            typed[name] = _fields(value, fields)
        elif role and _key_type(route, name, role, info) == "integer":
            typed[name] = {"key": _keys, "item": _features, "edges": _ends}[role](value)
    return typed


def _key_type(route: Route, name: str, role: str, info: Any) -> Any:
    if route.owner == "graphs":
        return info.node_type
    if route.owner == "recommenders":
        return info.user_type if name.startswith("user") else info.item_type
    return info.feature_type if role == "item" else info.id_type


def _parsed(value: Any, parse: Callable[[str], Any]) -> Any:
    """Parses the strings of a value. One that does not parse is left for the server to refuse."""
    if isinstance(value, list):
        return [_parsed(each, parse) for each in value]
    if isinstance(value, dict):
        return {key: _parsed(each, parse) for key, each in value.items()}
    try:
        return parse(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _ends(edges: Any) -> Any:
    return _parsed(edges, _wide_integer)


def _keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_integer(key): _keys(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_keys(each) for each in value]
    return _wide_integer(value) if isinstance(value, str) else value


def _features(items: Any) -> Any:
    if isinstance(items, list):
        return [_features(item) for item in items]
    return _keys(items) if isinstance(items, dict) else items


def _fields(value: Any, fields: Mapping[str, str], path: str = "") -> Any:
    """Reads rows or columns, whose nested objects spell dotted names."""
    if isinstance(value, list):
        return [_fields(each, fields, path) for each in value]
    if isinstance(value, dict):
        prefix = f"{path}." if path else ""
        return {key: _fields(each, fields, prefix + key) for key, each in value.items()}
    parse = _PARSERS.get(fields.get(path, ""))
    return _parsed(value, parse) if parse else value
