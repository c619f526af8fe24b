"""What runs on a shard. Its share of a collection is an ordinary snapshot.

A share numbers its own ids, so that it can break ties. Its features are the front's codes.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nearwise_server.catalog.collections.log import last_entries
from nearwise_server.collection.segments import Items, concatenate_items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Ints
from nearwise_server.core.keys import Keys
from nearwise_server.core.memory import MemoryGuard
from nearwise_server.items.filters import Where
from nearwise_server.items.rows import NO_ROWS, Rows
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.ranking.hits import Hits
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.nearest import Queries, search_planned
from nearwise_server.search.plan import Plan, QueryStats

# Past either, a search returns the queries that it has done. That bounds a reply, and the work
# that a cancelled call leaves behind.
MOST_SECONDS, MOST_HITS = 1.0, 1 << 20

# Items that were put, or the ids that were deleted.
Change = Items | Codes


class NewKeys(NamedTuple):
    """What a share must know before it takes items."""

    new_ids: Keys
    feature_count: int
    width: int


def added(share: Snapshot, news: NewKeys, items: Items, memory_limit: int | None) -> Snapshot:
    MemoryGuard(memory_limit).require()
    return _informed(share, news).with_items(items)


def removed(share: Snapshot, ids: Codes) -> Snapshot:
    return share.without(ids).tidied()


def loaded(dense: bool, news: NewKeys, batches: list[list[Change]]) -> Snapshot:
    """Keeps each id's last change. Applied one by one, changes could clash in their metadata."""
    changes = [change for batch in batches for change in batch]
    ids = [change.ids if isinstance(change, Items) else change for change in changes]
    last = last_entries([codes.astype(np.int64) for codes in ids])
    runs = [
        change if len(rows) == len(change) else change.take(rows)
        for change, rows in zip(changes, last, strict=True)
        if isinstance(change, Items) and len(rows)
    ]
    return _informed(Snapshot(dense), news).with_items(concatenate_items(runs))


def _informed(share: Snapshot, news: NewKeys) -> Snapshot:
    vocabulary = share.vocabulary.extended(np.arange(len(share.vocabulary), news.feature_count))
    ids = share.ids.extended(news.new_ids)
    return replace(share, ids=ids, vocabulary=vocabulary, width=news.width)


def fetch(share: Snapshot, ids: Codes, with_rows: bool) -> tuple[Items, Ints]:
    """Returns an item for each id, and the positions of those that are of use."""
    positions = np.arange(len(ids))
    if not with_rows:
        return Items(ids, NO_ROWS, share.metadata_of(ids)), positions
    items, missing = share.gather(ids)
    return items, np.delete(positions, missing)


def live_ids(share: Snapshot, where: Where | None, skip_empty: bool) -> Codes:
    return share.live_ids(where, skip_empty=skip_empty)


def over_parts(share: Snapshot, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return task(share.parts, *arguments)


class _Checked(Snapshot):
    def check(self, scorer: Scorer) -> None:
        """The front has checked the whole collection."""


def planned(
    share: Snapshot, traits: Counter[int], scorer: Scorer, wanted: SearchOptions, load: QueryStats
) -> Plan:
    """What counts as a hit depends on the `traits` of the whole collection."""
    tally = replace(share.tally, traits=traits)
    view = _Checked(share.dense, share.width, share.ids, share.vocabulary, share.parts, tally)
    return Plan(view, scorer, wanted, load)


def search(plan: Plan, rows: Rows, own_ids: Codes) -> Hits:
    """Returns the hits of the first queries, which are at least one and mostly all."""
    side, deadline = Side(rows, str), time.monotonic() + MOST_SECONDS

    def read(start: int, stop: int) -> Queries:
        return Queries(side.between(start, stop), own_ids[start:stop])

    found, count = [], 0
    for hits in search_planned(plan, len(side), read):
        found.append(hits)
        count += len(hits.ids)
        if count > MOST_HITS or time.monotonic() > deadline:
            break
    return Hits(*map(np.concatenate, zip(*found, strict=True)))
