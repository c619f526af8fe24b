"""What runs on a shard. Its share of a collection is an ordinary snapshot.

A share numbers its own ids, so that it can break ties. Its features are the front's codes.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nearwise_server.collection.changes import Changes
from nearwise_server.collection.excerpt import Excerpt
from nearwise_server.collection.items import Items
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Ints
from nearwise_server.core.keys import Keys
from nearwise_server.core.memory import budget
from nearwise_server.items.filters import Where
from nearwise_server.items.rows import Rows
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.ranking.exclusions import Exclusions
from nearwise_server.ranking.hits import Hits
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.nearest import search_planned
from nearwise_server.search.plan import Plan, QueryStats
from nearwise_server.search.queries import Queries

# Past either, a search returns the queries that it has done. That bounds a reply, and the work
# that a cancelled call leaves behind.
MOST_SECONDS, MOST_HITS = 1.0, 1 << 20


class NewKeys(NamedTuple):
    """What a share must know before it takes items."""

    new_ids: Keys
    feature_count: int
    width: int


def added(share: Snapshot, news: NewKeys, items: Items) -> Snapshot:
    if len(items):
        budget.check_data_room()
    return _informed(share, news).with_items(items)


def removed(share: Snapshot, ids: Codes) -> Snapshot:
    return share.without(ids).tidied()


def loaded(dense: bool, news: NewKeys, changes: Changes) -> Snapshot:
    return changes.applied_to(_informed(Snapshot(dense), news))


def _informed(share: Snapshot, news: NewKeys) -> Snapshot:
    vocabulary = share.vocabulary.extended(np.arange(len(share.vocabulary), news.feature_count))
    ids = share.ids.extended(news.new_ids)
    return replace(share, ids=ids, vocabulary=vocabulary, width=news.width)


def fetch(share: Snapshot, ids: Codes, with_rows: bool) -> tuple[Items, Ints]:
    """Returns an item for each id, and the positions of those that are of use."""
    items, missing = share.gather(ids, with_rows=with_rows)
    return items, np.delete(np.arange(len(ids)), missing)


def live_ids(share: Snapshot, where: Where | None, skip_empty: bool) -> Codes:
    return share.live_ids(where, skip_empty=skip_empty)


def over_parts(share: Snapshot, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return task(share.parts, *arguments)


def planned(
    share: Snapshot, traits: Counter[int], scorer: Scorer, wanted: SearchOptions, load: QueryStats
) -> Plan:
    """What counts as a hit depends on the `traits` of the whole collection."""
    tally = replace(share.tally, traits=traits)
    view = Excerpt(share.dense, share.width, share.ids, share.vocabulary, share.parts, tally)
    return Plan(view, scorer, wanted, load)


def search(plan: Plan, rows: Rows, own_ids: Codes, excluded: Exclusions) -> Hits:
    """Returns the hits of the first queries, which are at least one and mostly all."""
    queries, deadline = Queries(Side(rows, str), own_ids, excluded), time.monotonic() + MOST_SECONDS
    found, count = [], 0
    for hits in search_planned(plan, rows.height, queries.between):
        found.append(hits)
        count += len(hits.ids)
        if count > MOST_HITS or time.monotonic() > deadline:
            break
    return Hits(*map(np.concatenate, zip(*found, strict=True)))
