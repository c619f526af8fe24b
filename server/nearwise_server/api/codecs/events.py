"""A recommender's events on the wire, and the writes that carry them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from nearwise.v1 import recommender_service_pb2 as pb
from nearwise.wire import get_array, put_array
from nearwise_server.api.codecs.columns import decode_column, encode_column
from nearwise_server.api.codecs.keys import decode_keys, encode_keys, encoded_sizes_at
from nearwise_server.api.codecs.tables import decode_table, encode_table
from nearwise_server.catalog.recommenders import edits
from nearwise_server.catalog.recommenders.edits import NewEvents
from nearwise_server.catalog.recommenders.recommender import Recommender
from nearwise_server.catalog.state import Edit
from nearwise_server.core.arrays import Floats, cut_by_size
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import Keys, concatenate_keys
from nearwise_server.core.limits import REPLY_PART_BYTES
from nearwise_server.core.parallel import spans
from nearwise_server.items import columns, metadata
from nearwise_server.recommender.interactions import NO_TIME, Events

WritePart = (
    pb.CreateRecommenderRequest
    | pb.AddEventsRequest
    | pb.RemoveEventsRequest
    | pb.SetItemMetadataRequest
    | pb.RemoveItemsRequest
)
Write = Callable[[Recommender], Edit[Recommender]]

_TIME_TYPES: dict[pl.DataType, str] = {
    columns.TIMESTAMP: "timestamp",
    columns.DATE: "timestamp",
    columns.INTEGER: "number",
    columns.NUMBER: "number",
}
_EVENTS_PER_LOOKUP, _TIME_AND_FLAG_BYTES = 1 << 15, 17


def decode_write(first: WritePart, rest: Iterable[WritePart] = ()) -> Write:
    """Decodes all the parts of one write, before the recommender's write lock is taken."""
    parts: Iterator[WritePart] = chain([first], _checked_parts(first, rest))
    if isinstance(first, pb.RemoveEventsRequest):
        pairs = [_decode_removal(part, first.forget) for part in parts]  # type: ignore[arg-type]
        users = concatenate_keys([users for users, _ in pairs], "user")
        items = None if first.forget else concatenate_keys([items for _, items in pairs], "item")
        return partial(edits.remove_events, users=users, items=items)
    if isinstance(first, pb.RemoveItemsRequest):
        listed = [decode_keys(part.items, "`items`") for part in parts]  # type: ignore[union-attr]
        return partial(edits.remove_items, items=concatenate_keys(listed, "item"))
    events, listings = [], []
    for part in parts:
        if isinstance(part, pb.CreateRecommenderRequest | pb.AddEventsRequest):
            events.append(_decode_events(part.events))
        if isinstance(part, pb.CreateRecommenderRequest | pb.SetItemMetadataRequest):
            listings.append(_decode_listing(part))
    writes: list[Write] = []
    if listings:
        keys, frame = _joined_listings(listings)
        writes.append(partial(edits.set_metadata, items=keys, frame=frame))
    if events:
        writes.append(partial(edits.add_events, given=_joined_events(events)))
    return partial(_in_turn, writes)


def _checked_parts(first: WritePart, rest: Iterable[WritePart]) -> Iterator[WritePart]:
    is_creation = isinstance(first, pb.CreateRecommenderRequest)
    allowed = (pb.AddEventsRequest, pb.SetItemMetadataRequest) if is_creation else (type(first),)
    for part in rest:
        if type(part) not in allowed:
            raise InvalidInput("the parts of a write must be of one operation")
        if part.recommender not in ("", first.recommender):
            raise InvalidInput("the parts of a write must name one recommender")
        yield part


def _in_turn(writes: list[Write], state: Recommender) -> Edit[Recommender]:
    done = Edit(state, (), 0)
    for write in writes:
        edit = write(done.state)
        done = Edit(edit.state, chain(done.chunks, edit.chunks), edit.count)
    return done


def _decode_removal(part: pb.RemoveEventsRequest, forget: bool) -> tuple[Keys, Keys]:
    users, items = decode_keys(part.users, "`users`"), decode_keys(part.items, "`items`")
    if part.forget != forget or (forget and len(items)):
        raise InvalidInput("`forget` takes no `items`, and must be the same in every part")
    if not forget:
        _check_count(users, len(items), "items")
    return users, items


def _decode_events(message: pb.Events) -> NewEvents:
    users, items = decode_keys(message.users, "`users`"), decode_keys(message.items, "`items`")
    ratings = get_array(message.ratings, np.float64) if message.ratings else None
    times, time_type = _decode_times(message, len(users))
    given = NewEvents(
        users, items, times, np.full(len(users), np.nan) if ratings is None else ratings, time_type
    )
    for name in "items", "times", "ratings":
        _check_count(users, len(getattr(given, name)), name)
    return given


def _decode_times(message: pb.Events, count: int) -> tuple[Floats, str]:
    column = decode_column(message.times, "`times`") if message.HasField("times") else None
    if column is None or column.dtype == columns.NOTHING:
        return np.full(count, NO_TIME), ""
    if column.dtype not in _TIME_TYPES:
        noun = columns.noun(column.dtype)
        raise InvalidInput(f"a time must be a timestamp, a date or a number, but these are {noun}")
    exact = column.cast(columns.TIMESTAMP) if column.dtype == columns.DATE else column
    times = columns.raw_values(exact).astype(np.float64)
    for row in (np.abs(times) >= NO_TIME).nonzero()[0]:
        raise InvalidInput(f"event {row} has the time {times[row]:g}; it must be below {NO_TIME:g}")
    return np.where(columns.present(column), times, NO_TIME), _TIME_TYPES[column.dtype]


def _check_count(users: Keys, count: int, what: str) -> None:
    if len(users) != count:
        raise InvalidInput(f"there are {len(users)} users but {count} {what}")


def _joined_events(parts: list[NewEvents]) -> NewEvents:
    users, items, times, ratings, time_types = map(list, zip(*parts, strict=True))
    if len(set(time_types) - {""}) > 1:
        raise InvalidInput("some times are timestamps and others are numbers; use one type")
    keys = concatenate_keys(users, "user"), concatenate_keys(items, "item")
    return NewEvents(*keys, np.concatenate(times), np.concatenate(ratings), max(time_types))


def _decode_listing(
    part: pb.CreateRecommenderRequest | pb.SetItemMetadataRequest,
) -> tuple[Keys, pl.DataFrame]:
    items = decode_keys(part.items, "`items`")
    if not part.HasField("metadata"):
        return items, metadata.blank(len(items))
    frame = decode_table(part.metadata, "metadata")
    if frame.height != len(items):
        raise InvalidInput(f"there are {len(items)} items but {frame.height} rows of metadata")
    return items, frame


def _joined_listings(parts: list[tuple[Keys, pl.DataFrame]]) -> tuple[Keys, pl.DataFrame]:
    schema: metadata.Schema = {}
    for items, frame in parts:
        # Stacking would quietly convert between types that conflict.
        schema = metadata.merged_schema(schema, frame, partial(_describe_item, items))
    frames = [frame for _, frame in parts if frame.height] or [metadata.blank(0)]
    return concatenate_keys([items for items, _ in parts], "item"), metadata.stack(frames)


def _describe_item(items: Keys, row: int) -> str:
    return f"item {quote(items[row])}"


def encode_events(
    state: Recommender, events: Events, with_metadata: bool = False
) -> Iterator[pb.StoredEvents]:
    """Yields parts that any client accepts."""
    data = state.data
    for first, last in spans(len(events.users), _EVENTS_PER_LOOKUP):
        run = events.at(slice(first, last))
        frame = metadata.blank(last - first)
        if with_metadata:
            frame = data.listings.snapshot.metadata_of(run.items)
        sizes = encoded_sizes_at(data.users, run.users) + encoded_sizes_at(data.items, run.items)
        sizes += metadata.row_sizes(frame) + _TIME_AND_FLAG_BYTES
        for start, stop in cut_by_size(sizes, REPLY_PART_BYTES):
            part, some = pb.StoredEvents(), run.at(slice(start, stop))
            encode_keys(part.users, data.users.keys[some.users])
            encode_keys(part.items, data.items.keys[some.items])
            encode_column(part.times, _time_column(some.times, state.time_type))
            put_array(part, "liked", some.liked)
            encode_table(part.metadata, frame.slice(start, stop - start))
            yield part


def _time_column(times: Floats, time_type: str) -> pl.Series:
    column = pl.Series("time", np.where(times < NO_TIME, times, np.nan), nan_to_null=True)
    if time_type == "timestamp":
        return column.cast(columns.INTEGER, strict=False).cast(columns.TIMESTAMP)
    return column
