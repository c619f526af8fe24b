"""Searches of one query each, answered together though their options differ.

They share one reading of the queries. Most also share a plan and a run of the kernel, at the
largest of their k, each with its own filter and exclusions.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from nearwise.v1 import search_service_pb2 as pb
from nearwise_server.api.codecs.filters import report_fields
from nearwise_server.api.codecs.hits import encode_hits
from nearwise_server.api.codecs.items import decode_plain
from nearwise_server.api.codecs.keys import decode_key, decode_keys
from nearwise_server.api.codecs.measures import decode_measure, encode_computed
from nearwise_server.api.codecs.search_options import decode_search_options
from nearwise_server.catalog.catalog import Version
from nearwise_server.catalog.collections.collection import Collection
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.event_loop import require_thread
from nearwise_server.core.keys import Keys, concatenate_keys
from nearwise_server.prefilter.best_first import NO_ID
from nearwise_server.ranking.exclusions import NO_EXCLUSIONS, Exclusions
from nearwise_server.ranking.hits import Hits
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.search.kept_plans import KeptPlans
from nearwise_server.search.nearest import check_queries, search_planned
from nearwise_server.search.operands import Operand, bind
from nearwise_server.search.plan import QueryStats
from nearwise_server.search.queries import Queries

_LONGEST_CACHED_BYTES = 1024
# Few enough for one reply, whatever the length of the ids.
_MOST_COLUMNAR_HITS = 200
_SMALL_K = 16

_plans: WeakKeyDictionary[Collection, KeptPlans] = WeakKeyDictionary()


class _Options(NamedTuple):
    decoded: SearchOptions  # Without exclusions.

    # Equal for options that differ only in exclusions and k, if the k are of about one size.
    likeness: Hashable
    unfiltered_likeness: Hashable  # The same, if their filters may differ too.


def answer_searches(
    version: Version[Collection],
    requests: list[pb.SearchRequest],
    among: Callable[[pb.SearchRequest], Keys | None],
) -> list[pb.SearchResponse]:
    """`among` gives the ids that a request's `within` allows. Such a request comes alone."""
    collection, snapshot = version.state, version.state.snapshot
    measure = decode_measure(requests[0].options.measure, collection.config)
    if (plans := _plans.get(collection)) is None:
        plans = _plans[collection] = KeptPlans(snapshot)
    if not plans.is_fitted(measure):
        require_thread()
    options = [_options_of(request.options) for request in requests]
    groups: dict[tuple[bool, Hashable], list[int]] = {}
    for position, each in enumerate(options):
        shares = plans.may_share_plan(each.decoded)
        likeness = each.unfiltered_likeness if shares else each.likeness
        groups.setdefault((shares, likeness), []).append(position)
    ordered = [requests[position] for group in groups.values() for position in group]
    bound = bind(snapshot, measure, [_operand(ordered, collection)])
    [side], [own_ids] = bound.sides, bound.ids
    check_queries(bound.scorer, side)
    own_ids = np.full(len(side), NO_ID, np.int32) if own_ids is None else own_ids
    queries = Queries(side, own_ids, _exclusions(ordered, snapshot))
    replies: list[Any] = [None] * len(requests)
    start, blank = 0, pb.SearchResponse()
    encode_computed(blank.computed, measure, version.revision)
    for (shares, likeness), group in groups.items():
        asked = max((options[i].decoded for i in group), key=lambda each: each.k or 0)
        asked, key = replace(asked, where=None) if shares else asked, (likeness, asked.k)
        if (ids := among(requests[group[0]])) is not None:
            asked = replace(asked, among=ids)
        load = QueryStats(len(group), side.any_traits)
        plan = plans.plan(bound.scorer, asked, key if ids is None else None, load)
        own = queries.between(start, start + len(group))
        if shares:
            numbers: dict[Any, int] = {}
            filters = [numbers.setdefault(options[i].decoded.where, len(numbers)) for i in group]
            plan = plan.with_filters(list(numbers))
            own = own._replace(filters=np.array(filters, np.int32))
        hits = _joined(list(search_planned(plan, len(group), own.between)))
        members = [(requests[i], options[i].decoded.k) for i in group]
        for position, reply in zip(group, _replies(blank, snapshot, hits, members), strict=True):
            if where := options[position].decoded.where:
                report_fields(reply.computed, where, snapshot.schema)
            replies[position] = reply
        start += len(group)
    return replies


def _options_of(message: pb.SearchOptions) -> _Options:
    if message.HasField("exclude"):
        given, message = message, pb.SearchOptions()
        message.CopyFrom(given)
        message.ClearField("exclude")
    wire = message.SerializeToString()
    return (_cached_options if len(wire) <= _LONGEST_CACHED_BYTES else _decode_options)(wire)


def _decode_options(wire: bytes) -> _Options:
    message = pb.SearchOptions.FromString(wire)
    decoded = decode_search_options(message)
    message.ClearField("k")
    size = None if decoded.k is None else max(decoded.k, _SMALL_K).bit_length()
    likeness = message.SerializeToString(), size
    message.ClearField("where")
    return _Options(decoded, likeness, (message.SerializeToString(), size))


_cached_options = lru_cache(4096)(_decode_options)


def _operand(requests: list[pb.SearchRequest], collection: Collection) -> Operand:
    match requests[0].WhichOneof("query"):
        case "item":
            items = [request.item for request in requests]
            return Operand("query", decode_plain(items, collection.config.analyzer, "query"))
        case "id":
            ids = [decode_key(request.id, "`id`") for request in requests]
            return Operand("query", concatenate_keys(ids, "id"))
    raise InvalidInput("the query is missing; set `item` or `id`")


def _exclusions(requests: list[pb.SearchRequest], snapshot: Snapshot) -> Exclusions:
    if not any(request.options.HasField("exclude") for request in requests):
        return NO_EXCLUSIONS
    lists = (decode_keys(request.options.exclude, "`exclude`") for request in requests)
    return Exclusions.of([snapshot.ids.find(ids) for ids in lists])


def _joined(chunks: list[Hits]) -> Hits:
    return chunks[0] if len(chunks) == 1 else Hits(*map(np.concatenate, zip(*chunks, strict=True)))


def _replies(
    blank: pb.SearchResponse,
    snapshot: Snapshot,
    hits: Hits,
    members: list[tuple[pb.SearchRequest, int | None]],
) -> list[pb.SearchResponse]:
    """Gives each request its own hits, cut to its own k. All ask for the same fields."""
    options, counts = members[0][0].options, hits.counts.tolist()
    is_bare = not (options.with_metadata or options.metadata_fields or options.with_text)
    in_columns = [
        is_bare and request.columnar and k is not None and k <= _MOST_COLUMNAR_HITS
        for request, k in members
    ]
    plain = pb.SearchResponse()
    if not all(in_columns):
        encode_hits(plain, snapshot, hits, options)
    if any(in_columns):
        ids, scores = snapshot.ids.keys[hits.ids].tolist(), hits.scores.tolist()
        field = "strings" if snapshot.ids.order.are_strings else "integers"
    replies, starts = [], accumulate(counts, initial=0)
    for (_, k), start, count, is_columnar in zip(members, starts, counts, in_columns, strict=False):
        stop, reply = start + (count if k is None else min(k, count)), pb.SearchResponse()
        reply.CopyFrom(blank)
        if not is_columnar:
            reply.hits.extend(plain.hits[start:stop])
        elif stop > start:
            getattr(reply.ids, field).extend(ids[start:stop])
            reply.scores.extend(scores[start:stop])
        replies.append(reply)
    return replies
