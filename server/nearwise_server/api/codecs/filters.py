"""Filters on the wire. Whether one is valid depends on the message alone, never on stored items."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import polars as pl

from nearwise.v1 import filter_pb2, measure_pb2
from nearwise_server.api.codecs.columns import check_years
from nearwise_server.api.codecs.tables import check_names, decode_column, decode_value
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import FILTER_DEPTH, FILTER_PARTS, FILTER_VALUES, check_limit
from nearwise_server.items import columns
from nearwise_server.items.filters import AllOf, Beyond, Exists, Not, OneOf, Where, any_of, family
from nearwise_server.items.long_list import VALUES_A_STEP, LongList
from nearwise_server.items.metadata import Schema


def decode_filter(message: filter_pb2.Filter) -> Where:
    """Returns the filter. An empty message passes every item."""
    if not message.WhichOneof("test"):
        return AllOf(frozenset())
    return _filter(message, 1, count(1))


def report_fields(message: measure_pb2.Computed, where: Where | None, schema: Schema) -> None:
    """Names the fields of a filter that may be slips, as such a filter is not refused."""
    if where:
        tests = list(where.conditions())
        message.absent_fields[:] = sorted({t.field for t in tests if t.is_absent(schema)})
        message.mismatched_fields[:] = sorted({t.field for t in tests if t.is_mismatched(schema)})


def _filter(message: filter_pb2.Filter, depth: int, parts: Iterator[int]) -> Where:
    check_limit("the depth of where", depth, FILTER_DEPTH)
    check_limit("the number of parts of where", next(parts), FILTER_PARTS)
    match message.WhichOneof("test"):
        case "condition":
            return _condition(message.condition)
        case "negation":
            return Not(_filter(message.negation, depth + 1, parts))
        case "all_of" | "any_of" as test:
            members = getattr(message, test).filters
            decoded = frozenset(_filter(member, depth + 1, parts) for member in members)
            return AllOf(decoded) if test == "all_of" else any_of(decoded)
    raise InvalidInput("where has a part without a test")


def _condition(message: filter_pb2.Condition) -> Where:
    name, test = message.field, message.WhichOneof("test")
    check_names([name], "where")
    place = f"where: field {quote(name)}"
    if test is None:
        raise InvalidInput(f"{place} has no test")
    if test == "exists":
        return Exists(name) if message.exists else Not(Exists(name))
    if test == "one_of":
        return _one_of(message, place)
    given, value = decode_value(getattr(message, test), place)
    _check_operand(given, place)
    if given in (columns.DATE, columns.TIMESTAMP):
        check_years(np.array([value]), given, place)
    if test in ("eq", "ne"):
        equal = OneOf(name, family(given), frozenset([value]))
        return equal if test == "eq" else Not(equal)
    if given == columns.FLAG:
        raise InvalidInput(f"{place} is compared with true or false, which has no order for {test}")
    return Beyond(name, family(given), frozenset([value]), test)


def _one_of(message: filter_pb2.Condition, place: str) -> Where:
    wanted = decode_column(message.one_of, place)
    check_limit(f"{place}: the number of values", len(wanted), FILTER_VALUES)
    if not len(wanted):
        return any_of(frozenset())
    _check_operand(columns.NOTHING if wanted.null_count() else wanted.dtype, place)
    listed = wanted.to_physical()
    values = LongList(listed) if len(listed) > VALUES_A_STEP else frozenset(listed.to_list())
    return OneOf(message.field, family(wanted.dtype), values)


def _check_operand(given: pl.DataType, place: str) -> None:
    if given == columns.NOTHING:
        raise InvalidInput(f"{place} is compared with a missing value; test for that with exists")
    if columns.is_list(given):
        raise InvalidInput(f"{place} is compared with a list; give one value, or test for any of")
