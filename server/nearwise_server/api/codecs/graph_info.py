"""Descriptions of a graph, and of the scores of its nodes, on the wire."""

from nearwise.v1 import graph_service_pb2 as pb
from nearwise.v1.measure_pb2 import Computed, Measure
from nearwise_server.api.codecs.enums import set_enum
from nearwise_server.api.codecs.keys import key_type
from nearwise_server.api.codecs.measures import encode_computed
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.index.build_state import IndexSlot
from nearwise_server.graphs.index.tree_index import TreeIndex
from nearwise_server.graphs.similar import NeighborMeasure


def graph_info(name: str, graph: Graph, revision: int) -> pb.GraphInfo:
    return pb.GraphInfo(
        name=name,
        directed=graph.directed,
        node_count=graph.node_count,
        edge_count=graph.network.edge_count,
        node_type=key_type(graph.nodes),
        weighted=graph.network.weighted_count > 0,
        memory_bytes=graph.memory_bytes,
        index=_index_info(graph.index),
        revision=revision,
    )


def _index_info(slot: IndexSlot) -> pb.IndexInfo:
    info = pb.IndexInfo(budget_bytes=slot.budget)
    set_enum(info, "state", slot.state)
    info.reason = slot.reason
    if index := slot.current:
        set_enum(info, "method", index.method)
        info.memory_bytes, info.build_seconds = index.memory_bytes, slot.builds.last_seconds
    if isinstance(index, TreeIndex):
        info.new_edge_count = len(index.new_edges.sources)
    return info


def computed_by(by: NeighborMeasure, revision: int) -> Computed:
    encode_computed(computed := Computed(), by.measure, revision)
    if by.name != by.measure.name:
        computed.measure.CopyFrom(Measure(transform=computed.measure.transform))
        set_enum(computed.measure, "name", by.name)
    return computed
