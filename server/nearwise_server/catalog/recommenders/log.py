"""A recommender's log. It holds results, so replaying it is keeping each pair's last entry.

This is the stored format, from version 2:

    settings     min_rating, or null
    events       users and items, which list distinct keys; user_codes and item_codes, which point
                 into those; times unless no event has one; and liked (0 or 1) unless all are 1.
                 A time of 1e300 stands for none, and infinity removes the pair's event
    listed       listed ids, and metadata as an Arrow stream if there is any
    unlisted     unlisted ids
    parameters   parameters, as JSON, and time_type: "timestamp" for microseconds since 1970,
                 "number", or empty
    types        user_type and item_type: empty lists of keys, each once it is fixed
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearwise_server.catalog.replay_batches import in_runs
from nearwise_server.catalog.state import CHUNK_BYTES, Chunk
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.errors import Damaged, InvalidInput, quote
from nearwise_server.core.keys import KeyIndex, Keys, concatenate_keys, factorize
from nearwise_server.core.parallel import spans
from nearwise_server.items import metadata
from nearwise_server.recommender.interactions import NO_TIME, Events, Interactions
from nearwise_server.recommender.listings import Listings

EVENT_BYTES, ITEM_BYTES = 16, 16
_USERS_PER_STEP = 1 << 16
_KEY_FIELDS = {"users", "items", "listed", "unlisted", "user_type", "item_type"}


def event_chunks(data: Interactions, events: Events) -> Iterator[Chunk]:
    for span in spans(len(events.users), CHUNK_BYTES // (2 * EVENT_BYTES)):
        run, chunk = events.at(slice(*span)), Chunk()
        for noun, index, codes in ("user", data.users, run.users), ("item", data.items, run.items):
            used, chunk[f"{noun}_codes"] = factorize(codes.astype(np.int64))
            chunk[f"{noun}s"] = index.keys[used]
        if (run.times != NO_TIME).any():
            chunk["times"] = run.times
        if not run.liked.all():
            chunk["liked"] = run.liked.view(np.uint8)
        yield chunk


def listing_chunks(keys: Keys, frame: pl.DataFrame) -> Iterator[Chunk]:
    for start, stop in cut_by_size(metadata.row_sizes(frame) + ITEM_BYTES, CHUNK_BYTES):
        chunk: Chunk = {"listed": keys[start:stop]}
        if frame.width:
            chunk["metadata"] = metadata.to_bytes(frame.slice(start, stop - start))
        yield chunk


def unlisting_chunks(keys: Keys) -> Iterator[Chunk]:
    for start, stop in spans(len(keys), CHUNK_BYTES // ITEM_BYTES):
        yield {"unlisted": keys[start:stop]}


def checkpoint_chunks(data: Interactions) -> Iterator[Chunk]:
    indexes = {"user_type": data.users, "item_type": data.items}
    yield {name: index.keys[:0] for name, index in indexes.items() if index.is_typed}
    for items in data.listings.snapshot.live_items():
        yield from listing_chunks(data.items.keys[items.ids], items.metadata)
    for span in spans(len(data.users), _USERS_PER_STEP):
        yield from event_chunks(data, data.events_of(np.arange(*span)))


def advance(data: Interactions, log: Iterable[Chunk]) -> Interactions:
    """Events are applied a run at a time. Listings go in one step, or their types could clash."""
    listings: list[Chunk] = []
    for run in in_runs(log):
        data = _advance_events(data, run)
        listings += [chunk for chunk in run if "listed" in chunk or "unlisted" in chunk]
    return replace(data, listings=_advance_listings(data.listings, listings))


def _advance_events(data: Interactions, chunks: list[dict[str, Any]]) -> Interactions:
    for chunk in chunks:
        keys = [np.asarray(chunk[name]) for name in _KEY_FIELDS & set(chunk)]
        if any(each.dtype not in (np.int64, object) for each in keys):
            raise Damaged("a chunk has ids that are neither integers nor strings")
        data = _with_types(data, chunk)
    if not (runs := [chunk for chunk in chunks if "users" in chunk]):
        return data
    user_keys = concatenate_keys([run["users"] for run in runs], "user")
    item_keys = concatenate_keys([run["items"] for run in runs], "item")
    data, users, items = data.numbering(user_keys, item_keys)
    columns = []
    for run in runs:
        count = len(run["user_codes"])
        own_users, users = np.split(users, [len(run["users"])])
        own_items, items = np.split(items, [len(run["items"])])
        times = np.asarray(run.get("times", np.full(count, NO_TIME)), np.float64)
        liked = np.asarray(run.get("liked", np.ones(count)), np.bool_)
        columns.append((own_users[run["user_codes"]], own_items[run["item_codes"]], times, liked))
        if len(set(map(len, columns[-1]))) > 1 or not (times > -NO_TIME).all():
            raise Damaged("a chunk of events has columns of unequal length, or a bad time")
    events = Events(*map(np.concatenate, zip(*columns, strict=True)))
    return data.with_events(events.last_of_each_pair())


def check_listing(keys: Keys, frame: pl.DataFrame) -> None:
    if len(keys) != frame.height:
        raise InvalidInput(f"there are {len(keys)} items but {frame.height} rows of metadata")
    distinct, codes = factorize(keys)
    if len(distinct) < len(keys):
        raise InvalidInput(f"item {quote(distinct[np.bincount(codes).argmax()])} is listed twice")


def _advance_listings(listings: Listings, changes: list[dict[str, Any]]) -> Listings:
    if not changes:
        return listings
    keys = [chunk["listed" if "listed" in chunk else "unlisted"] for chunk in changes]
    distinct, codes = factorize(concatenate_keys(keys, "item"))
    listings, is_settled = listings.without(distinct), np.zeros(len(distinct), np.bool_)
    kept_keys, frames = [], []
    for chunk, ids in zip(reversed(changes), reversed(keys), strict=True):
        codes, own = np.split(codes, [len(codes) - len(ids)])
        rows = (~is_settled[own]).nonzero()[0]
        is_settled[own] = True
        if "listed" in chunk and len(rows):
            is_blank = "metadata" not in chunk
            frame = metadata.blank(len(ids)) if is_blank else metadata.from_bytes(chunk["metadata"])
            check_listing(ids, frame)
            kept_keys.append(ids[rows])
            frames.append(metadata.take(frame, rows))
    if not frames:
        return listings
    return listings.with_items(np.concatenate(kept_keys), metadata.stack(frames))


def _with_types(data: Interactions, chunk: dict[str, Any]) -> Interactions:
    """Types stay fixed even when the users and items that fixed them are gone."""
    if "user_type" in chunk and not data.users.is_typed:
        users = KeyIndex.of_type("user", chunk["user_type"])
        data = replace(data, tastes=replace(data.tastes, ids=users))
    if "item_type" in chunk and not data.items.is_typed:
        items = KeyIndex.of_type("item", chunk["item_type"])
        data = replace(data, listings=Listings(replace(data.listings.snapshot, ids=items)))
    return data
