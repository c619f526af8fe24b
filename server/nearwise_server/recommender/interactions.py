"""Who likes and dislikes what, at one revision. A query holds one of these and takes no lock."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Array, Bools, Codes, Floats, offsets_of
from nearwise_server.core.keys import KeyIndex, Keys
from nearwise_server.core.lazy import lazy
from nearwise_server.graphs.structure.adjacency import Adjacency, places_of
from nearwise_server.graphs.structure.edges import Edges
from nearwise_server.items import metadata
from nearwise_server.items.rows import Rows
from nearwise_server.recommender.listings import Listings

# The time of an event that has none, which counts as the latest; and that of no event at all.
NO_TIME, REMOVED = 1e300, np.inf


class Events(NamedTuple):
    """Events in columns. Users and items are codes, or keys until they are numbered."""

    users: Array
    items: Array
    times: Floats
    liked: Bools

    def at(self, positions: Array | slice) -> Events:
        return Events._make(column[positions] for column in self)

    def removed(self) -> Events:
        return self._replace(times=np.full(len(self.times), REMOVED))

    def pair_codes(self) -> Array:
        return np.asarray(self.users.astype(np.int64) << 32 | self.items)

    def last_of_each_pair(self) -> Events:
        pairs = self.pair_codes()
        order = pairs.argsort(kind="stable")
        return self.at(order[np.diff(pairs[order], append=-1) != 0])

    def edges(self) -> Edges:
        return Edges(self.users.astype(np.uint32), self.items.astype(np.uint32), self.times)


def _no_tastes() -> Snapshot:
    return Snapshot(dense=False, ids=KeyIndex("user"))


@dataclass(frozen=True, eq=False)
class Interactions:
    """Holds one event for each pair of a user and an item.

    Likes are held twice. `likes` finds any user's items in one step, and `tastes` is a collection
    of users as sets of items, whose index finds the users who like an item.
    """

    listings: Listings = field(default_factory=Listings)
    tastes: Snapshot = field(default_factory=_no_tastes)
    likes: Adjacency = field(default_factory=Adjacency.empty)  # Weighted by time.
    dislikes: Adjacency = field(default_factory=Adjacency.empty)
    user_count: int = 0  # Of those who have an event.
    dislike_count: int = 0

    @property
    def users(self) -> KeyIndex:
        return self.tastes.ids

    @property
    def items(self) -> KeyIndex:
        return self.listings.snapshot.ids

    @property
    def like_count(self) -> int:
        return self.tastes.tally.entries

    @property
    def item_count(self) -> int:
        """The number of items that can be recommended: those that are liked or listed."""
        listed = self.listings.listed()[: len(self.items)]
        return int(np.count_nonzero(listed | (self.popularity > 0)))

    @lazy
    def popularity(self) -> Codes:
        """The number of likes of each item."""
        counts = self.tastes.tally.frequencies
        missing = len(self.items) - len(counts)
        return np.concatenate((counts, np.zeros(missing, np.int32))) if missing else counts

    def numbering(self, users: Keys, items: Keys) -> tuple[Interactions, Codes, Codes]:
        """Returns a version that has a code for each user and item, and those codes."""
        user_codes, unknown = self.users.assign(users)
        listings, item_codes = self.listings.numbering(items)
        tastes = replace(self.tastes, ids=self.users.extended(unknown))
        return replace(self, listings=listings, tastes=tastes), user_codes, item_codes

    def events_of(self, users: Array) -> Events:
        """Returns the likes of some users, and then their dislikes."""
        columns = []
        for adjacency in self.likes, self.dislikes:
            rows = rows_of(adjacency, users)
            liked = np.full(len(rows.features), adjacency is self.likes)
            columns.append((users.repeat(rows.lengths), rows.features, rows.weights, liked))
        return Events(*map(np.concatenate, zip(*columns, strict=True)))

    def events(self) -> Events:
        return self.events_of(np.arange(len(self.users), dtype=np.int32))

    def times_of(self, events: Events) -> Floats:
        """Returns the time of the stored event of each pair, or REMOVED."""
        edges = events.edges()
        return np.minimum(self.likes.weights_of(edges), self.dislikes.weights_of(edges))

    def with_events(self, events: Events) -> Interactions:
        """Replaces the events of distinct pairs."""
        edges, users = events.edges(), np.unique(events.users).astype(np.int32)
        likes = _edited(self.likes, len(self.users), edges, events.liked)
        dislikes = _edited(self.dislikes, len(self.users), edges, ~events.liked)
        liked_before, disliked_before, liked, disliked = (
            _bounds(adjacency, users)[1]
            for adjacency in (self.likes, self.dislikes, likes, dislikes)
        )
        arrived = np.count_nonzero(liked + disliked)
        arrived -= np.count_nonzero(liked_before + disliked_before)
        tastes = replace(self.tastes, vocabulary=self.items).without(users).tidied()
        if len(fans := users[liked > 0]):
            rows = rows_of(likes, fans)
            rows = rows._replace(weights=np.ones(len(rows.features)))
            tastes = tastes.with_items(Items(fans, rows, metadata.blank(len(fans))))
        dislike_count = self.dislike_count + int(disliked.sum() - disliked_before.sum())
        return Interactions(
            self.listings, tastes, likes, dislikes, self.user_count + int(arrived), dislike_count
        )

    def with_only(self, events: Events) -> Interactions:
        """Returns the same numbering and listings with other events."""
        return Interactions(self.listings, replace(_no_tastes(), ids=self.users)).with_events(
            events
        )


def rows_of(adjacency: Adjacency, users: Array) -> Rows:
    """Returns each user's items in ascending order, with their times. An unknown user has none."""
    starts, lengths = _bounds(adjacency, users)
    places, arcs = places_of(starts, lengths), adjacency.arcs
    return Rows(offsets_of(lengths), arcs.heads[places].view(np.int32), arcs.weights[places])


def _bounds(adjacency: Adjacency, users: Array) -> tuple[Array, Array]:
    is_known = (users >= 0) & (users < adjacency.node_count)
    starts, lengths = np.zeros((2, len(users)), np.int64)
    starts[is_known], lengths[is_known] = adjacency.bounds_of(users[is_known].astype(np.uint32))
    return starts, lengths


def _edited(adjacency: Adjacency, user_count: int, edges: Edges, belongs: Bools) -> Adjacency:
    """Sets the edges that belong in an adjacency, and removes the others from it."""
    times = np.where(belongs, edges.weights, REMOVED)
    changed = (times != adjacency.weights_of(edges)).nonzero()[0]
    return adjacency.edited(user_count, edges._replace(weights=times).at(changed))
