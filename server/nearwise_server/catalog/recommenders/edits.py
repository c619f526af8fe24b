"""The writes to a recommender. Each returns the next state, and the chunks that lead to it."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from nearwise_server.catalog.recommenders.log import (
    check_listing,
    event_chunks,
    listing_chunks,
    unlisting_chunks,
)
from nearwise_server.catalog.recommenders.recommender import Recommender
from nearwise_server.catalog.state import Edit
from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.hashing import ABSENT
from nearwise_server.core.keys import Keys
from nearwise_server.core.limits import RECOMMENDER_EVENTS, check_limit
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.recommender.interactions import NO_TIME, REMOVED, Events, Interactions
from nearwise_server.recommender.parameters import Parameters


class NewEvents(NamedTuple):
    """Events as a caller gives them."""

    users: Keys
    items: Keys
    times: Floats  # NO_TIME where there is none.
    ratings: Floats  # NaN where there is none.
    time_type: str  # Empty if no event has a time.


def add_events(state: Recommender, given: NewEvents) -> Edit[Recommender]:
    """Of a user's events on one item the latest is kept, or of equal times the last written."""
    if state.time_type and given.time_type not in ("", state.time_type):
        raise InvalidInput(f"these times are {given.time_type}s, but the stored ones are not")
    held = state.data.like_count + state.data.dislike_count
    check_limit("the number of events", held + len(given.users), RECOMMENDER_EVENTS)
    data, users, items = state.data.numbering(given.users, given.items)
    liked = ~(given.ratings < (-np.inf if state.min_rating is None else state.min_rating))
    events = Events(users, items, given.times, liked)
    if given.time_type:
        events = events.at(events.times.argsort(kind="stable"))
    check_cancelled()
    events = events.last_of_each_pair()
    stored = data.times_of(events)
    check_cancelled()
    edit = _with_events(state, data, events.at((stored <= events.times) | (stored >= NO_TIME)))
    if state.time_type or not given.time_type:
        return replace(edit, count=len(users))
    timed = replace(edit.state, time_type=given.time_type)
    return Edit(timed, chain([timed.settings_chunk()], edit.chunks), len(users))


def remove_events(state: Recommender, users: Keys, items: Keys | None) -> Edit[Recommender]:
    """Removes the events of some pairs or, without `items`, all the events of some users."""
    data, codes = state.data, state.data.users.find(users)
    if items is None:
        return _with_events(state, data, data.events_of(np.unique(codes)).removed())
    count = len(codes)
    pairs = Events(codes, data.items.find(items), np.full(count, REMOVED), np.ones(count, np.bool_))
    pairs = pairs.at((pairs.users != ABSENT) & (pairs.items != ABSENT)).last_of_each_pair()
    return _with_events(state, data, pairs.at(data.times_of(pairs) != REMOVED))


def set_metadata(state: Recommender, items: Keys, frame: pl.DataFrame) -> Edit[Recommender]:
    check_listing(items, frame)
    data = replace(state.data, listings=state.data.listings.with_items(items, frame))
    return Edit(state.holding(data), listing_chunks(items, frame), len(items))


def remove_items(state: Recommender, items: Keys) -> Edit[Recommender]:
    """Removes items with their metadata and all their events."""
    before, codes = state.data, state.data.items.find(items)
    listed = np.intersect1d(codes, before.listings.snapshot.live_ids())
    events = before.events()
    events = events.at(np.isin(events.items, codes)).removed()
    edit = _with_events(state, replace(before, listings=before.listings.without(items)), events)
    chunks = chain(unlisting_chunks(before.items.keys[listed]), edit.chunks)
    return Edit(edit.state, chunks, len(np.union1d(listed, events.items)))


def configure(state: Recommender, parameters: Parameters) -> Edit[Recommender]:
    after = replace(state, parameters=parameters)
    return Edit(after, [after.settings_chunk()], 0)


def _with_events(state: Recommender, data: Interactions, events: Events) -> Edit[Recommender]:
    after = state.holding(data.with_events(events))
    return Edit(after, event_chunks(data, events), len(events.users))
