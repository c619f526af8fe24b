"""Calls about one pair each, merged into one call about many pairs, whose reply is cut up again."""

from collections.abc import Hashable
from itertools import accumulate, pairwise
from typing import Any, TypeVar

from nearwise.v1.compare_service_pb2 import CompareRequest, CompareResponse
from nearwise.v1.graph_service_pb2 import (
    DistancesRequest,
    DistancesResponse,
    PathsRequest,
    PathsResponse,
)
from nearwise.v1.items_pb2 import Operand
from nearwise.v1.keys_pb2 import Keys
from nearwise_server.api.handlers import compare, graphs
from nearwise_server.core.event_loop import require_thread

_Request = TypeVar("_Request", CompareRequest, DistancesRequest, PathsRequest)

# Their bins and types depend on the other items of a call.
UNMERGED_FORMS = ("sample", "record")
# Longer ones hold a matrix or a word list, which takes a while to prepare.
_SETTINGS_BYTES = 256


def count_keys(keys: Keys) -> int:
    return len(keys.strings) + len(keys.integers)


def _merged(requests: list[_Request]) -> _Request:
    """Merging protobuf messages joins their lists, and keeps the last of each other field."""
    if len(requests) == 1:
        return requests[0]
    merged = type(requests[0])()
    for request in requests:
        merged.MergeFrom(request)
    merged.min_revision = max(request.min_revision for request in requests)
    return merged


def _shape(operand: Operand) -> Hashable | None:
    """Describes an operand of one item. Only items of one form and length are read alike."""
    if operand.HasField("ids"):
        return "id" if count_keys(operand.ids) == 1 else None
    plain = operand.items.plain
    if len(plain) != 1 or len(operand.items.ListFields()) != 1:
        return None
    form = plain[0].WhichOneof("form")
    return None if form in UNMERGED_FORMS else (form, len(plain[0].vector.values))


def compare_group(request: CompareRequest) -> Hashable | None:
    left, right = _shape(request.left), _shape(request.right)
    if not (left and right):
        return None
    settings = request.measure.SerializeToString(), request.analyzer.SerializeToString()
    is_short = sum(map(len, settings)) <= _SETTINGS_BYTES
    return (request.collection, settings, left, right) if is_short else None


def compare_each(handler: compare.Handler, requests: list[CompareRequest]) -> list[CompareResponse]:
    first = requests[0]
    if first.collection:
        require_thread()  # Its statistics may have to be computed.
    merged = _merged(requests)
    if merged is first:
        return [handler.compare(first)]
    for field in ("measure", "analyzer"):
        getattr(merged, field).CopyFrom(getattr(first, field))
    reply = handler.compare(merged)
    return [CompareResponse(scores=[score], computed=reply.computed) for score in reply.scores]


def route_group(request: DistancesRequest | PathsRequest) -> Hashable | None:
    is_one_pair = count_keys(request.sources) == count_keys(request.targets) == 1
    return (request.graph, request.hops) if is_one_pair else None


def distances_each(
    handler: graphs.Handler, requests: list[DistancesRequest]
) -> list[DistancesResponse]:
    reply = handler.distances(_merged(requests))
    return [DistancesResponse(distances=[each], routed=reply.routed) for each in reply.distances]


def paths_each(handler: graphs.Handler, requests: list[PathsRequest]) -> list[list[PathsResponse]]:
    """A long path may come in several parts, and stays in as many."""
    replies: list[list[PathsResponse]] = [[] for _ in requests]
    for part in handler.paths(_merged(requests)):
        rows = part.paths
        field = "strings" if rows.ids.strings else "integers"
        spans = pairwise(accumulate(rows.counts, initial=0))
        for query, (start, stop) in enumerate(spans, rows.first_query):
            path: Any = {
                "counts": [stop - start],
                "ids": {field: getattr(rows.ids, field)[start:stop]},
                "scores": rows.scores[start:stop],
            }
            replies[query].append(PathsResponse(paths=path, routed=part.routed))
    return replies
