"""A search for every item of a collection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes, Floats, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items.batch import Batch, Records, check_in_place
from nearwise_server.items.coding import FeatureSpace, recoded
from nearwise_server.items.records import record_rows, records_of
from nearwise_server.items.rows import Describe, Rows
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Scorer, Side
from nearwise_server.prefilter.best_first import NO_ID
from nearwise_server.ranking.hits import Hits
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.ranking.pages import only, page
from nearwise_server.search.blocking import NO_BLOCK, blocks_of, packs, plan_among
from nearwise_server.search.nearest import check_queries, search_planned
from nearwise_server.search.plan import Plan, QueryStats
from nearwise_server.search.queries import Queries

# Small blocks share an index, up to this many items. With a `k`, all their pairs are scored.
_PACK_ITEMS, _PACK_ITEMS_FOR_TOP_K = 2048, 192


@dataclass(frozen=True)
class Pairs:
    """The next pairs of a join, by the id codes of their collections."""

    left: Codes
    right: Codes
    scores: Floats
    done: int
    total: int


def join(
    left: Snapshot,
    right: Snapshot,
    measure: Measure,
    wanted: SearchOptions,
    same: Sequence[str] = (),
) -> Iterator[Pairs]:
    """Yields pairs by the values of the fields in `same`, and then in ascending order of left id.

    Pass one snapshot twice for a self-join.
    """
    is_self = left is right
    _check_alike(left, right)
    recodes = not (is_self or left.dense)
    new_codes, unknown = right.vocabulary.assign(left.vocabulary.keys[: None if recodes else 0])
    scorer = right.scorer(measure, FeatureSpace(right.vocabulary, unknown), left.width)
    is_plain = not (wanted.offset or wanted.boost or wanted.group_by)
    once = is_self and wanted.k is None and measure.symmetric and is_plain

    def read(ids: Codes, start: int, stop: int) -> Queries:
        items, _ = left.gather(ids[start:stop])
        rows = recoded(items.rows, new_codes) if len(new_codes) else items.rows
        if left.attributes and not is_self:
            rows = _as_records_of(right, left, rows, left.describer(items.ids))
        side = Side(rows, left.describer(items.ids))
        check_queries(scorer, side)
        return Queries(side, items.ids if is_self else np.full(len(items), NO_ID, np.int32))

    def search(plan: Plan, ids: Codes) -> Iterator[Hits]:
        return search_planned(plan, len(ids), partial(read, ids), only_later=once)

    ids = _chosen_ids(left, wanted if is_self else SearchOptions())
    stats = QueryStats(len(ids), left.traits)
    if same:
        candidates = ids if is_self else _chosen_ids(right, wanted)
        own, theirs = blocks_of(same, (left, ids), (right, candidates))
        queries = _Blocked.of(ids, own, among=theirs)
        others = _Blocked.of(candidates, theirs, among=own)
        ids, chunks = queries.ids, _in_blocks(right, scorer, wanted, stats, queries, others, search)
    else:
        chunks = search(Plan(right, scorer, wanted, stats), ids)
    done = 0
    for hits in chunks:
        lefts = ids[done : done + len(hits.counts)].repeat(hits.counts)
        done += len(hits.counts)
        yield Pairs(lefts, hits.ids, hits.scores, done, len(ids))
    if not done:
        yield Pairs(ids, ids, np.empty(0), 0, 0)


class _Blocked(NamedTuple):
    """Items in order of block."""

    ids: Codes
    blocks: Ints

    @staticmethod
    def of(ids: Codes, blocks: Ints, among: Ints) -> "_Blocked":
        kept = np.flatnonzero((blocks != NO_BLOCK) & np.isin(blocks, among))
        kept = kept[blocks[kept].argsort(kind="stable")]
        return _Blocked(ids[kept], blocks[kept])


def _in_blocks(
    snapshot: Snapshot,
    scorer: Scorer,
    wanted: SearchOptions,
    stats: QueryStats,
    queries: _Blocked,
    candidates: _Blocked,
    search: Callable[[Plan, Codes], Iterator[Hits]],
) -> Iterator[Hits]:
    """Searches each query's own block. Where blocks share an index, it finds all and then sifts."""
    snapshot.check(scorer)
    wanted = replace(wanted, where=None, exclude=None, among=None)
    block_of = np.empty(len(snapshot.ids), np.int64)
    block_of[candidates.ids] = candidates.blocks
    most = _PACK_ITEMS if wanted.k is None else _PACK_ITEMS_FOR_TOP_K
    for pack in packs(candidates.blocks, 1 if wanted.group_by else most):
        check_cancelled()
        first, last = candidates.blocks[pack][[0, -1]]
        done, stop = queries.blocks.searchsorted([first, last + 1])
        asked = wanted if first == last else replace(wanted, k=None, offset=0)
        load = stats._replace(queries=int(stop - done))
        plan = plan_among(snapshot, candidates.ids[pack], scorer, asked, load)
        for hits in search(plan, queries.ids[done:stop]):
            own = queries.blocks[done : done + len(hits.counts)].repeat(hits.counts)
            done += len(hits.counts)
            if first != last:
                hits = page(only(hits, block_of[hits.ids] == own), wanted.offset, wanted.k)
            yield hits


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


def _chosen_ids(snapshot: Snapshot, wanted: SearchOptions) -> Codes:
    """Returns the items that may be hits, by ascending id. An empty item pairs with nothing."""
    ids = snapshot.live_ids(wanted.where, skip_empty=True)
    if wanted.among is not None:
        ids = ids[np.isin(ids, snapshot.ids.find(wanted.among))]
    if wanted.exclude is not None:
        ids = ids[~np.isin(ids, snapshot.ids.find(wanted.exclude))]
    return ids[snapshot.ids.keys[ids].argsort(kind="stable")]
