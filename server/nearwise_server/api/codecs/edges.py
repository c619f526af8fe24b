"""Edges, and writes of them, on the wire."""

from collections.abc import Iterable, Iterator

import numpy as np

from nearwise.v1 import graph_service_pb2 as pb
from nearwise.wire import get_array, put_array
from nearwise_server.api.codecs.keys import decode_key, decode_keys, encode_keys, encoded_sizes_at
from nearwise_server.core.arrays import cut_by_size
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import NO_KEYS, concatenate_keys
from nearwise_server.core.limits import REPLY_PART_BYTES
from nearwise_server.graphs.edits import EdgeList, Operation, check_weights, concatenate_lists
from nearwise_server.graphs.graph import Graph

WritePart = (
    pb.CreateGraphRequest
    | pb.AddEdgesRequest
    | pb.SetEdgesRequest
    | pb.UpdateEdgesRequest
    | pb.RemoveEdgesRequest
    | pb.RemoveNodesRequest
)

_OPERATIONS: dict[type, Operation] = {
    pb.CreateGraphRequest: Operation.ADD,
    pb.AddEdgesRequest: Operation.ADD,
    pb.SetEdgesRequest: Operation.SET,
    pb.UpdateEdgesRequest: Operation.UPDATE,
    pb.RemoveEdgesRequest: Operation.REMOVE,
    pb.RemoveNodesRequest: Operation.REMOVE_NODES,
}
_WEIGHT_BYTES = 8


def decode_write(first: WritePart, rest: Iterable[WritePart]) -> tuple[Operation, EdgeList]:
    """Returns the checked edges and nodes of all the parts of one write."""
    operation, lists = _OPERATIONS[type(first)], [_decode_part(first, 0)]
    position = len(lists[0].sources)
    for part in rest:
        if isinstance(part, pb.CreateGraphRequest) or _OPERATIONS[type(part)] is not operation:
            raise InvalidInput("the parts of a write must be of one operation")
        if part.graph not in ("", first.graph):
            raise InvalidInput("the parts of a write must name one graph")
        lists.append(_decode_part(part, position))
        position += len(lists[-1].sources)
    return operation, concatenate_lists(lists)


def _decode_part(part: WritePart, position: int) -> EdgeList:
    if isinstance(part, pb.RemoveNodesRequest):
        return EdgeList(NO_KEYS, NO_KEYS, np.empty(0), decode_keys(part.nodes, "`nodes`"))
    edges = part.edges
    if isinstance(part, pb.RemoveEdgesRequest) and (
        edges.weights or any(edge.HasField("weight") for edge in edges.list)
    ):
        raise InvalidInput("edges to remove take no weights: an edge goes whatever it weighs")
    given = _decode_plain(edges, position) if edges.list else _decode_columns(edges)
    check_weights(given, position)
    if isinstance(part, pb.CreateGraphRequest | pb.AddEdgesRequest):
        return given._replace(nodes=decode_keys(part.nodes, "`nodes`"))
    return given


def _decode_plain(edges: pb.Edges, position: int) -> EdgeList:
    if len(edges.ListFields()) > 1:
        raise InvalidInput("`edges` has both `list` and columns; use one form")
    sources, targets, weights = [], [], []
    for at, edge in enumerate(edges.list, position):
        sources.append(decode_key(edge.source, f"the `source` of edge {at}"))
        targets.append(decode_key(edge.target, f"the `target` of edge {at}"))
        weights.append(edge.weight if edge.HasField("weight") else 1.0)
    ends = concatenate_keys(sources, "node"), concatenate_keys(targets, "node")
    return EdgeList(*ends, np.array(weights), NO_KEYS)


def _decode_columns(edges: pb.Edges) -> EdgeList:
    sources = decode_keys(edges.sources, "`sources`")
    targets = decode_keys(edges.targets, "`targets`")
    weights = get_array(edges.weights, np.float64) if edges.weights else np.ones(len(sources))
    for column, field in ((targets, "targets"), (weights, "weights")):
        if len(column) != len(sources):
            raise InvalidInput(f"`edges` has {len(sources)} sources but {len(column)} {field}")
    return EdgeList(sources, targets, weights, NO_KEYS)


def export_parts(graph: Graph) -> Iterator[pb.ExportGraphResponse]:
    """Yields the nodes and then the edges, in at least one part."""
    keys, sizes = graph.nodes.keys, encoded_sizes_at(graph.nodes, np.arange(len(graph.nodes)))
    live = graph.live_nodes()
    for start, stop in list(cut_by_size(sizes[live], REPLY_PART_BYTES)) or [(0, 0)]:
        part = pb.ExportGraphResponse()
        encode_keys(part.nodes, keys[live[start:stop]])
        yield part
    edges = graph.network.edges()
    sizes = sizes[edges.sources] + sizes[edges.targets] + _WEIGHT_BYTES
    for span in cut_by_size(sizes, REPLY_PART_BYTES):
        part, run = pb.ExportGraphResponse(), edges.at(slice(*span))
        encode_keys(part.edges.sources, keys[run.sources])
        encode_keys(part.edges.targets, keys[run.targets])
        put_array(part.edges, "weights", run.weights)
        yield part
