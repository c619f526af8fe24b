"""Arguments that several commands take, and how their text becomes the library's values."""

import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Annotated, Any

import typer

import nearwise as nw
from nearwise_cli.failure import CommandError
from nearwise_cli.time_text import likely_orders, parse_time

Name = Annotated[str, typer.Argument(metavar="NAME", help="The collection or graph.")]
IsGraph = Annotated[
    bool | None,
    typer.Option("--graph/--collection", help="Which is meant, if both have the name."),
]
Measure = Annotated[
    str | None, typer.Option("--measure", "-m", metavar="NAME", help="See `nearwise measures`.")
]
Parameters = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        "-p",
        metavar="NAME=VALUE",
        help="A parameter of the measure, such as shrink=10 or smoothing=additive:1.",
    ),
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="TEST", help="Keep items by metadata: lang=en, 'year>=2000', or JSON."),
]
Threshold = Annotated[
    float | None, typer.Option(metavar="SCORE", help="The worst score that still counts.")
]
Hops = Annotated[bool, typer.Option("--hops", help="Count edges and ignore their weights.")]

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_TEST = re.compile(r"(.+?)\s*(!=|>=|<=|=|>|<)\s*(.*)")
_OPERATORS = {"=": "eq", "!=": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
_SMOOTHINGS: dict[str, Callable[[float], object]] = {
    "additive": nw.Additive,
    "dirichlet": nw.Dirichlet,
    "jelinek_mercer": nw.JelinekMercer,
}


def find(client: nw.Client, name: str, is_graph: bool | None) -> nw.Collection[Any] | nw.Graph[Any]:
    if is_graph is not None:
        return client.graph(name) if is_graph else client.collection(name)
    found: list[nw.Collection[Any] | nw.Graph[Any]] = []
    for look_up in client.collection, client.graph:
        try:
            found.append(look_up(name))
        except nw.NotFound:
            continue
    if len(found) == 2:
        raise CommandError(f"{name!r} is a collection and a graph; pass --collection or --graph")
    if not found:
        raise CommandError(f"no collection or graph is named {name!r}; see `nearwise list`")
    return found[0]


def as_key(text: str, key_type: str | None) -> str | int:
    """Returns an id, feature or node in the type that its collection or graph uses."""
    if key_type != "integer":
        return text
    if not _INTEGER.fullmatch(text):
        raise CommandError(f"{text!r} is not an integer, as the stored ones are")
    return int(text)


def as_item(text: str, feature_type: str | None = None) -> Any:
    """Reads `{a,b}` as a set, JSON as weights, tokens or a vector, and anything else as text."""
    is_set = text.startswith("{") and text.endswith("}") and '":' not in text.replace(" ", "")
    if is_set:
        members = filter(None, (each.strip(" \"'") for each in text[1:-1].split(",")))
        return {as_key(member, feature_type) for member in members}
    if not text.startswith(("{", "[")):
        return text
    item = _json(text)
    if isinstance(item, dict):
        return {as_key(feature, feature_type): weight for feature, weight in item.items()}
    return item


def as_pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts or ()]
    for name, equals, _ in pairs:
        if not (name and equals):
            raise CommandError(f"{option} takes NAME=VALUE, not {name + equals!r}")
    named = {name: value for name, _, value in pairs}
    for name, _, value in pairs:
        if named[name] != value:
            raise CommandError(f"{option} gives {name!r} two values")
    return named


def as_parameters(client: nw.Client, texts: list[str] | None) -> dict[str, Any]:
    pairs = as_pairs("--param", texts)
    known = {name for each in client.measures() for name in each.parameters} if pairs else set()
    for name in pairs.keys() - known:
        raise CommandError(f"no measure takes {name!r}; see `nearwise measures`")
    return {name: _parameter(value) for name, value in pairs.items()}


def _parameter(text: str) -> Any:
    method, colon, strength = text.partition(":")
    if colon and method in _SMOOTHINGS:
        return _SMOOTHINGS[method](_json(strength))
    try:
        return json.loads({"inf": "Infinity"}.get(text, text))
    except ValueError:
        return text


def as_filter(
    tests: list[str] | None,
    field_types: Mapping[str, str],
    stored: nw.Collection[Any] | None = None,
) -> dict[str, Any] | None:
    """Given the `stored` collection, refuses a range that would silently miss some of its text."""
    return {"and": [_test(test, field_types, stored) for test in tests]} if tests else None


def _check_readable(stored: nw.Collection[Any], field: str, bound: Any) -> None:
    noun, lowest = ("ISO dates", date.min) if isinstance(bound, date) else ("numbers", -math.inf)
    if count := stored.count({field: {"exists": True, "not": {"gte": lowest}}}):
        raise CommandError(
            f"{field!r} holds text, and {count:,} of its values are not {noun}; load them as "
            f"{noun}, or give the test as JSON to pass over them or to compare by letters"
        )


def _test(text: str, field_types: Mapping[str, str], stored: nw.Collection[Any] | None) -> Any:
    if text.startswith("{"):
        return _json(text)
    if not (match := _TEST.fullmatch(text)):
        raise CommandError(f"--where takes a test such as lang=en or 'year>=2000', not {text!r}")
    field, operator, value = match.groups()
    alike = [name for name in field_types if name.casefold() == field.casefold()]
    field = alike[0] if len(alike) == 1 else field
    field_type = field_types.get(field, "text").removesuffix("_list")
    if field_type == "text":
        operand = value if operator in ("=", "!=") else _bound(value)
        if stored is not None and field_types.get(field) == "text" and operand is not value:
            _check_readable(stored, field, operand)
        return {field: {_OPERATORS[operator]: operand}}
    return {field: {_OPERATORS[operator]: as_value(field, value, field_type)}}


def as_value(field: str, value: str, field_type: str | None) -> Any:
    """Reads a value as its field's type. In a new field, it is whatever it looks like."""
    if field_type is None:
        return next(each for each in (_scalar(value), _time(value), value) if each is not None)
    if field_type == "text" or field_type.endswith("_list"):
        return value if field_type == "text" else _json(value)
    typed = _time(value) if field_type in ("date", "timestamp") else _scalar(value)
    if typed is None or isinstance(typed, bool) != (field_type == "flag"):
        example = ", such as 2024-03-14" if field_type in ("date", "timestamp") else ""
        raise CommandError(f"{field!r} holds {field_type}s{example}, and {value!r} is not one")
    return typed


def _bound(text: str) -> Any:
    """A number or a date is sent as one, so that no text is put in order with it by its letters."""
    if _NUMBER.fullmatch(text):
        return _scalar(text)
    return _time(text) or text


def _scalar(text: str) -> bool | float | None:
    if _NUMBER.fullmatch(text):
        return int(text) if _INTEGER.fullmatch(text) else float(text)
    return {"true": True, "false": False}.get(text.lower())


def _time(text: str) -> date | None:
    """Returns None for what is no time, or could be two."""
    readings = {parse_time(text, order) for order in likely_orders(text)} - {None}
    return readings.pop() if len(readings) == 1 else None


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise CommandError(f"{text!r} is not valid JSON: {error.msg}") from None
