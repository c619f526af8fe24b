"""A search for every item of a collection."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Floats
from nearwise_server.core.errors import InvalidInput
from nearwise_server.items.batch import Batch, Records, check_in_place
from nearwise_server.items.coding import FeatureSpace, recoded
from nearwise_server.items.records import record_rows, records_of
from nearwise_server.items.rows import Describe, Rows
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Side
from nearwise_server.prefilter.best_first import NO_ID
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.nearest import Queries, check_queries, search_planned
from nearwise_server.search.plan import Plan, QueryStats


@dataclass(frozen=True)
class Pairs:
    """The next pairs of a join, by the id codes of their collections."""

    left: Codes
    right: Codes
    scores: Floats
    done: int
    total: int


def join(
    left: Snapshot, right: Snapshot, measure: Measure, wanted: SearchOptions
) -> Iterator[Pairs]:
    """Yields pairs in ascending order of left id. Pass one snapshot twice for a self-join."""
    is_self = left is right
    _check_alike(left, right)
    recodes = not (is_self or left.dense)
    new_codes, unknown = right.vocabulary.assign(left.vocabulary.keys[: None if recodes else 0])
    scorer = right.scorer(measure, FeatureSpace(right.vocabulary, unknown), left.width)
    ids = _left_ids(left, wanted if is_self else SearchOptions())
    plan = Plan(right, scorer, wanted, QueryStats(len(ids), left.traits))

    def read(start: int, stop: int) -> Queries:
        items, _ = left.gather(ids[start:stop])
        rows = recoded(items.rows, new_codes) if len(new_codes) else items.rows
        if left.attributes and not is_self:
            rows = _as_records_of(right, left, rows, left.describer(items.ids))
        side = Side(rows, left.describer(items.ids))
        check_queries(scorer, side)
        return Queries(side, items.ids if is_self else np.full(len(items), NO_ID, np.int32))

    once = is_self and wanted.k is None and measure.symmetric
    done = 0
    for hits in search_planned(plan, len(ids), read, only_later=once):
        lefts = ids[done : done + len(hits.counts)].repeat(hits.counts)
        done += len(hits.counts)
        yield Pairs(lefts, hits.ids, hits.scores, done, len(ids))
    if not done:
        yield Pairs(ids, ids, np.empty(0), 0, 0)


def _check_alike(left: Snapshot, right: Snapshot) -> None:
    if (left.attributes is None) != (right.attributes is None):
        raise InvalidInput("records can be joined only with records")
    lengths_differ = left.attributes is None and len({left.width, right.width} - {0}) > 1
    if left.dense != right.dense or lengths_differ:
        raise InvalidInput("a join needs two sparse collections, or two dense ones of one length")
    check_in_place(left.names, right.names)


def _as_records_of(right: Snapshot, left: Snapshot, rows: Rows, describe: Describe) -> Rows:
    """Reads the left collection's records under the right one's schema, as queries would be."""
    batch = Batch.of_records(Records(records_of(rows, left.attributes or (), left.vocabulary)))
    return record_rows([(batch, describe)], right.attributes or (), right.vocabulary)[0][0]


def _left_ids(snapshot: Snapshot, wanted: SearchOptions) -> Codes:
    """Returns the ids of the items that pass the filter. An empty item pairs with nothing."""
    ids = snapshot.live_ids(wanted.where, skip_empty=True)
    return ids[snapshot.ids.keys[ids].argsort(kind="stable")]
