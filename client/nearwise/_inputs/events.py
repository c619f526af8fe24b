"""A recommender's events, the metadata of its items, and the options of its visitors."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput
from nearwise._inputs import foreign, split
from nearwise._inputs.keys import KEY_TYPES, Keys, as_keys
from nearwise._inputs.metadata import typed_metadata
from nearwise._inputs.scalars import at
from nearwise._inputs.tables import Column, Table, as_column, raw_columns
from nearwise._types import Ints, TableLike
from nearwise.v1 import recommender_service_pb2 as pb
from nearwise.v1 import values_pb2
from nearwise.wire import put_array

_NUMERIC = values_pb2.VALUE_TYPE_INTEGER, values_pb2.VALUE_TYPE_NUMBER


def is_several(values: Any) -> bool:
    """Tells a list, a set, an array or a column from a single value."""
    is_scalar_array = isinstance(values, np.ndarray) and not values.ndim
    is_single = isinstance(values, str | bytes | Mapping) or is_scalar_array
    return hasattr(values, "__iter__") and not is_single


def as_pairs(users: Any, items: Any, names: tuple[str, str]) -> tuple[Keys, Keys]:
    """Reads users and their items. One bare user, or one bare item, goes with all of the other."""
    is_one_user, is_one_item = isinstance(users, KEY_TYPES), isinstance(items, KEY_TYPES)
    left = as_keys(foreign.in_any_order(users) if is_one_item else users, names[0])
    right = as_keys(foreign.in_any_order(items) if is_one_user else items, names[1])
    if is_one_user:
        return left.take(np.zeros(len(right), np.int64)), right
    return left, right.take(np.zeros(len(left), np.int64)) if is_one_item else right


def event_requests(
    columns: list[Any], names: tuple[str, str, str, str]
) -> Iterator[pb.AddEventsRequest]:
    """`columns` has the users, items, times and ratings. The last two may be None."""
    users, items = as_pairs(columns[0], columns[1], names[:2])
    times = _as_times(_column(columns[2], names[2], len(users)), names[2])
    ratings = _column(columns[3], names[3], len(users))
    if ratings is not None and ratings.type not in (*_NUMERIC, values_pb2.VALUE_TYPE_UNSPECIFIED):
        raise InvalidInput(f"{names[3]} must hold numbers")
    for span in split.spans(users=users, items=items, times=times, ratings=ratings):
        request = pb.AddEventsRequest()
        users.write(request.events.users, span)
        items.write(request.events.items, span)
        if times is not None:
            times.write(request.events.times, span)
        if ratings is not None:
            numbers = ratings.values.values if isinstance(ratings.values, Keys) else ratings.values
            given = np.where(ratings.missing[span], np.nan, np.asarray(numbers)[span])
            put_array(request.events, "ratings", given)
        yield request


def _column(values: Any, name: str, count: int) -> Column | None:
    if values is None:
        return None
    return as_column(values if is_several(values) else [values] * count, name, at(name))


def _as_times(column: Column | None, name: str) -> Column | None:
    """Reads text as ISO 8601."""
    if column is None or column.type != values_pb2.VALUE_TYPE_TEXT:
        return column
    assert isinstance(column.values, Keys)
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns as it converts to UTC.
            instants = np.array(column.values.to_list(), "datetime64[us]")
    except ValueError as error:
        raise InvalidInput(f"{name} must hold numbers, dates or ISO 8601 times: {error}") from None
    return as_column(instants, name, at(name))


def events_of_table(
    table: TableLike, user: str, item: str, time: str | None, rating: str | None
) -> Iterator[pb.AddEventsRequest]:
    """Reads a frame, a dict of columns, a list of dicts, or a list of (user, item) pairs."""
    if isinstance(table, list | tuple) and table and isinstance(table[0], list | tuple):
        if time or rating or any(len(pair) != 2 for pair in table):
            raise InvalidInput("events must be (user, item) pairs, or have named columns")
        table = {user: [pair[0] for pair in table], item: [pair[1] for pair in table]}
    named, count = raw_columns(table, "events")
    if not named and not count:
        return iter(())
    names = user, item, time, rating
    columns = [None if name is None else foreign.pick(named, name, "events") for name in names]
    return event_requests(columns, (user, item, time or "", rating or ""))


def keyed_metadata(metadata: TableLike, id_column: str) -> tuple[Keys, Table]:
    """Reads a dict from id to dict, or a table whose ids are in `id_column` or else in "id"."""
    if isinstance(metadata, Mapping) and not any(map(is_several, metadata.values())):
        columns, count = raw_columns(list(metadata.values()), "metadata")
        return as_keys(list(metadata), "metadata"), typed_metadata(columns, count)
    columns, count = raw_columns(metadata, "metadata")
    name = "id" if id_column not in columns and "id" in columns else id_column
    ids = as_keys(foreign.pick(columns, name, "metadata") if count else [], f"metadata[{name!r}]")
    columns.pop(name, None)
    return ids, typed_metadata(columns, count)


def metadata_requests(items: Keys, table: Table | None) -> Iterator[pb.SetItemMetadataRequest]:
    for span in split.spans(items=items, metadata=table):
        request = pb.SetItemMetadataRequest()
        items.write(request.items, span)
        if table is not None:
            table.write(request.metadata, span)
        yield request


def varying_options(options: dict[str, Any], users: Keys | None, count: int) -> dict[str, Any]:
    """Takes from `options` those that differ by visitor, as lists with one value a visitor."""
    varying: dict[str, Any] = {}
    if isinstance(exclude := options.get("exclude"), Mapping) and users is not None:
        options["exclude"] = [exclude.get(user, ()) for user in users.to_list()]
    for name, value in list(options.items()):
        if name == "with_metadata" or not is_several(value):
            continue
        values = foreign.values_of(foreign.in_any_order(value), name)
        options[name] = values  # An iterator can be read only once.
        if name == "exclude" and not (len(values) and (values[0] is None or is_several(values[0]))):
            continue
        if len(values) != count:
            raise InvalidInput(
                f"there are {count:,} visitors, but {name} has {len(values):,} values"
            )
        varying[name] = options.pop(name)
    return varying


class Messages:
    """A message for each visitor, which a request takes a span of."""

    def __init__(self, messages: list[Any]) -> None:
        self.messages = messages
        self._sizes = np.array([message.ByteSize() + 5 for message in messages], np.int64)
        self.nbytes = int(self._sizes.sum())

    def __len__(self) -> int:
        return len(self.messages)

    def sizes(self) -> Ints:
        return self._sizes
