"""A whole graph, read back."""

from typing import TYPE_CHECKING, Any

from nearwise._results.messages import joined, key_series, read_floats, read_keys
from nearwise._types import Floats, KeyArray
from nearwise.v1 import graph_service_pb2

if TYPE_CHECKING:
    import polars as pl


class GraphData:
    """Every node and edge of one revision, as arrays. An undirected edge is listed once."""

    def __init__(self, replies: list[graph_service_pb2.ExportGraphResponse]) -> None:
        self.directed: bool = replies[0].directed
        self.nodes: KeyArray = joined(read_keys(each.nodes) for each in replies)
        self.sources: KeyArray = joined(read_keys(each.edges.sources) for each in replies)
        self.targets: KeyArray = joined(read_keys(each.edges.targets) for each in replies)
        self.weights: Floats = joined(read_floats(each.edges.weights) for each in replies)

    def to_polars(self) -> "pl.DataFrame":
        """Returns the edges, in the columns `source`, `target` and `weight`."""
        import polars as pl

        ends = [key_series("source", self.sources), key_series("target", self.targets)]
        return pl.DataFrame([*ends, pl.Series("weight", self.weights)])

    def to_networkx(self) -> Any:
        """Returns a networkx `Graph` or `DiGraph` whose edges have a `weight`."""
        import networkx as nx

        graph = nx.DiGraph() if self.directed else nx.Graph()
        graph.add_nodes_from(self.nodes.tolist())
        columns = (self.sources.tolist(), self.targets.tolist(), self.weights.tolist())
        graph.add_weighted_edges_from(zip(*columns, strict=True))
        return graph
