"""The `where` of a search or a join."""

from collections.abc import Mapping
from typing import Any

from nearwise._errors import InvalidInput, LimitExceeded, show
from nearwise._inputs.foreign import in_any_order
from nearwise._inputs.metadata import as_field
from nearwise._inputs.scalars import at, check_text
from nearwise.v1 import filter_pb2, values_pb2
from nearwise.wire import VALUE_FIELDS

_COMPARISONS = ("eq", "ne", "gt", "gte", "lt", "lte")
# Past the server's own limit, and short of the depth at which protobuf stops parsing.
_DEEPEST = 40


def write_filter(
    message: filter_pb2.Filter, where: Any, field: str | None = None, depth: int = 0
) -> None:
    """Writes tests that must all pass. `field` is set below a field's name."""
    if depth > _DEEPEST:
        raise LimitExceeded("where is nested too deeply")
    if not isinstance(where, Mapping):
        if field is None:
            raise InvalidInput(f"where takes dicts such as {{'lang': 'en'}}, not {show(where)}")
        where = {"eq": where}
    if len(where) != 1:
        _write_each(message.all_of, [{key: test} for key, test in where.items()], field, depth)
        return
    ((key, operand),) = where.items()
    if key in ("and", "or"):
        if not isinstance(operand, list | tuple):
            raise InvalidInput(f"in where, {key!r} takes a list of tests, not {show(operand)}")
        _write_each(message.all_of if key == "and" else message.any_of, operand, field, depth)
    elif key == "not":
        write_filter(message.negation, operand, field, depth + 1)
    elif field is None:
        write_filter(message, operand, check_text(key, "a field name in where"), depth)
    else:
        _write_condition(message.condition, field, key, operand)


def _write_each(message: filter_pb2.Filters, tests: Any, field: str | None, depth: int) -> None:
    message.SetInParent()
    for test in tests:
        write_filter(message.filters.add(), test, field, depth + 1)


def _write_condition(
    message: filter_pb2.Condition, field: str, operator: str, operand: Any
) -> None:
    message.field = field
    name = f"where[{field!r}]"
    if operator in _COMPARISONS:
        _write_value(getattr(message, operator), operand, name)
    elif operator == "in":
        listed = f"{name}['in']"
        as_field(in_any_order(operand), listed, at(listed)).write(message.one_of)
        message.one_of.SetInParent()
    elif operator != "exists":
        known = ", ".join((*_COMPARISONS, "in", "exists", "and", "or", "not"))
        raise InvalidInput(
            f"{name} has the unknown operator {show(operator)}; use one of {known}, "
            f"or name a nested field as {show(f'{field}.{operator}')}"
        )
    elif isinstance(operand, bool):
        message.exists = operand
    else:
        raise InvalidInput(f"{name}['exists'] is {show(operand)}, not True or False")


def _write_value(message: values_pb2.Value, value: object, name: str) -> None:
    column = values_pb2.Column()
    as_field([value], name, lambda _: name).write(column)
    if column.missing:
        raise InvalidInput(f"{name} is {show(value)}; for missing values write {{'exists': False}}")
    if column.offsets:
        raise InvalidInput(f"{name} is a list; for any of its values write {{'in': [...]}}")
    target, source = VALUE_FIELDS[column.type]
    setattr(message, target, getattr(column, source)[0])
