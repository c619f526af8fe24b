"""Filters on the wire, checked against the fields that a collection's items have."""

from collections.abc import Iterator
from itertools import count

import polars as pl

from nearwise.v1 import filter_pb2
from nearwise_server.api.codecs.tables import decode_column, decode_value
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import FILTER_DEPTH, check_limit
from nearwise_server.items import columns
from nearwise_server.items.filters import AllOf, Beyond, Exists, Not, OneOf, Where, any_of, family
from nearwise_server.items.metadata import Schema

FILTER_PARTS = 1024
FILTER_VALUES = 1_000_000

_FIELDS_SHOWN = 10


def decode_filter(message: filter_pb2.Filter, schema: Schema) -> Where:
    """Returns the filter. An empty message passes every item."""
    if not message.WhichOneof("test"):
        return AllOf(frozenset())
    return _filter(message, schema, 1, count(1))


def _filter(message: filter_pb2.Filter, schema: Schema, depth: int, parts: Iterator[int]) -> Where:
    check_limit("the depth of where", depth, FILTER_DEPTH)
    check_limit("the number of parts of where", next(parts), FILTER_PARTS)
    match message.WhichOneof("test"):
        case "condition":
            return _condition(message.condition, schema)
        case "negation":
            return Not(_filter(message.negation, schema, depth + 1, parts))
        case "all_of" | "any_of" as test:
            members = getattr(message, test).filters
            decoded = frozenset(_filter(member, schema, depth + 1, parts) for member in members)
            return AllOf(decoded) if test == "all_of" else any_of(decoded)
    raise InvalidInput("where has a part without a test")


def _condition(message: filter_pb2.Condition, schema: Schema) -> Where:
    name, test = message.field, message.WhichOneof("test")
    place = f"where: field {quote(name)}"
    if name not in schema:
        known = ", ".join(map(quote, sorted(schema)[:_FIELDS_SHOWN])) or "none"
        more = " and more" if len(schema) > _FIELDS_SHOWN else ""
        raise InvalidInput(
            f"{place} is one that no item has; the metadata fields are {known}{more}"
        )
    held = schema[name]
    if test is None:
        raise InvalidInput(f"{place} has no test")
    if test == "exists":
        return Exists(name) if message.exists else Not(Exists(name))
    if test == "one_of":
        return _one_of(message, held, place)
    given, value = decode_value(getattr(message, test), place)
    _check_comparable(held, given, place)
    if test in ("eq", "ne"):
        equal = OneOf(name, family(given), frozenset([value]))
        return equal if test == "eq" else Not(equal)
    if columns.is_list(held) or held == columns.FLAG:
        raise InvalidInput(f"{place} is {columns.noun(held)}, which has no order for {test}")
    return Beyond(name, family(given), test, value)


def _one_of(message: filter_pb2.Condition, held: pl.DataType, place: str) -> Where:
    wanted = decode_column(message.one_of, place)
    check_limit(f"{place}: the number of values", len(wanted), FILTER_VALUES)
    if not len(wanted):
        return any_of(frozenset())
    _check_comparable(held, columns.NOTHING if wanted.null_count() else wanted.dtype, place)
    return OneOf(message.field, family(wanted.dtype), frozenset(wanted.to_physical().to_list()))


def _check_comparable(held: pl.DataType, given: pl.DataType, place: str) -> None:
    if given == columns.NOTHING:
        raise InvalidInput(f"{place} is compared with a missing value; test for that with exists")
    if columns.is_list(given):
        raise InvalidInput(f"{place} is compared with a list; give one value, or test for any of")
    if held != columns.EMPTY_LIST and family(given) != family(held):
        raise InvalidInput(
            f"{place} is {columns.noun(held)}, but is compared with {columns.noun(given)}"
        )
