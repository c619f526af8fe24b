"""Which calls are small, which of them go together, and what answers them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from google.protobuf.message import Message

from nearwise.v1 import (
    collection_service_pb2,
    compare_service_pb2,
    graph_service_pb2,
    recommender_service_pb2,
    search_service_pb2,
)
from nearwise_server.api.batching import pairs, writes
from nearwise_server.api.handlers import recommenders, search
from nearwise_server.api.refusals import refusal_for
from nearwise_server.api.services import METHODS, Method
from nearwise_server.core.event_loop import NeedsThread

# For each request: its reply, its streamed replies, or why it failed.
Results = Sequence[Any]

_FEW_IDS, _FEW_HITS = 100, 1000


@dataclass(frozen=True, slots=True)
class Rule:
    # Requests of one key go together if this gives equal values. None means a thread of its own.
    group: Callable[[Any], Hashable | None]
    # Takes the handler and the requests. If it raises, each half of them is tried apart.
    answer: Callable[[Any, list[Any]], Results]
    # Only for reads that call `require_thread` before anything slow.
    may_run_on_loop: bool = False
    is_serial: bool = False  # Whether batches would only wait for each other, as writes do.

    def answer_each(self, handler: object, requests: list[Any]) -> Results:
        """A bad request fails alone, with the message that it would get alone."""
        try:
            return self.answer(handler, requests) if requests else []
        except NeedsThread:
            raise
        except BaseException as error:  # A panic in polars is no `Exception`.
            if len(requests) == 1:
                return [refusal_for(_METHODS[type(requests[0])], error)]
        halves = requests[: len(requests) // 2], requests[len(requests) // 2 :]
        return [result for half in halves for result in self.answer_each(handler, half)]


def _in_turn(method: Method, handler: object, requests: list[Message]) -> Results:
    """For calls that share a message and a thread, but no computing."""
    handle = getattr(handler, method.handler_name)
    results: list[Any] = []
    for request in requests:
        try:
            results.append(list(handle(request)) if method.streams_replies else handle(request))
        except Exception as error:
            results.append(refusal_for(method, error))
    return results


def _has_few_hits(options: search_service_pb2.SearchOptions) -> bool:
    return options.k <= _FEW_HITS and (options.HasField("k") or not options.HasField("threshold"))


def _search_group(request: search_service_pb2.SearchRequest) -> Hashable | None:
    options = request.options
    form = request.item.WhichOneof("form") or request.WhichOneof("query")
    if not _has_few_hits(options) or options.HasField("within") or form in pairs.UNMERGED_FORMS:
        return None
    return request.collection, options.measure.SerializeToString(), form


def _recommend_group(request: search_service_pb2.RecommendRequest) -> Hashable | None:
    is_small = len(request.tastes) == 1 and _has_few_hits(request.options)
    return request.collection if is_small else None


def _recommender_group(
    request: recommender_service_pb2.RecommenderServiceRecommendRequest,
) -> Hashable | None:
    return request.recommender if _has_few_hits(request.options) else None


def _get_group(request: collection_service_pb2.GetItemsRequest) -> Hashable | None:
    return request.collection if pairs.count_keys(request.ids) <= _FEW_IDS else None


_METHODS = {method.request_type: method for method in METHODS}


def _rule_in_turn(request_type: type[Message], group: Callable[[Any], Hashable | None]) -> Rule:
    return Rule(group, partial(_in_turn, _METHODS[request_type]))


RULES: dict[type[Message], Rule] = {
    search_service_pb2.SearchRequest: Rule(_search_group, search.Handler.search_each, True),
    search_service_pb2.RecommendRequest: _rule_in_turn(
        search_service_pb2.RecommendRequest, _recommend_group
    ),
    collection_service_pb2.GetItemsRequest: _rule_in_turn(
        collection_service_pb2.GetItemsRequest, _get_group
    ),
    compare_service_pb2.CompareRequest: Rule(pairs.compare_group, pairs.compare_each, True),
    graph_service_pb2.DistancesRequest: Rule(pairs.route_group, pairs.distances_each),
    graph_service_pb2.PathsRequest: Rule(pairs.route_group, pairs.paths_each),
    recommender_service_pb2.RecommenderServiceRecommendRequest: Rule(
        _recommender_group, recommenders.Handler.recommend_each
    ),
    **dict.fromkeys(
        writes.REPLY_TYPES, Rule(writes.write_group, writes.write_each, is_serial=True)
    ),
}
