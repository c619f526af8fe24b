"""Creating, editing and dropping graphs."""

import math
import time
from typing import Any

from nearwise._errors import DeadlineExceeded
from nearwise._inputs import split
from nearwise._inputs.edges import EdgeOptions, Edges, as_edges, depends_on_direction
from nearwise._inputs.fields import fill
from nearwise._inputs.keys import as_key_set
from nearwise._inputs.scalars import check_text
from nearwise._operation import D, Handle, operation
from nearwise._results.graph_data import GraphData
from nearwise._results.info import GraphInfo, IndexInfo
from nearwise._results.messages import read_into
from nearwise._services.analysis import GraphAnalysis
from nearwise._services.common import list_names, write
from nearwise._services.graph_queries import GraphQueries
from nearwise._transport.steps import Pause, Steps
from nearwise._types import EdgesLike, KeysLike
from nearwise.v1 import graph_service_pb2 as pb

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.005, 0.05


def _edge_requests(kind: type[Any], graph: str, edges: Edges) -> list[Any]:
    requests = []
    for span in split.spans(edges=edges):
        requests.append(kind(graph=graph))
        edges.write(requests[-1].edges, span)
    return requests


def _additions(graph: str, edges: Edges, nodes: KeysLike | None) -> list[Any]:
    requests = _edge_requests(pb.AddEdgesRequest, graph, edges)
    for listed in (edges.nodes, as_key_set(() if nodes is None else nodes, "nodes")):
        for span in split.spans(nodes=listed):
            if listed.nbytes > split.PART_BYTES:
                requests.append(pb.AddEdgesRequest())
            listed.write(requests[-1].nodes, span)
    return requests


class Graph(GraphQueries[D], GraphAnalysis[D]):
    """A named graph on a server. It holds no data, and is safe to share between threads."""

    def __init__(self, parent: Handle[D], name: str) -> None:
        super().__init__(parent._driver, parent._timeout)
        self.name = name

    def __repr__(self) -> str:
        return f"<Graph {self.name!r} at {self._driver.settings.address}>"

    def _read_edges(self, edges: EdgesLike, options: EdgeOptions) -> Steps[Edges]:
        directed = depends_on_direction(edges) and (yield from self._info()).directed
        return as_edges(edges, directed, options)

    def _write(self, requests: list[Any]) -> Steps[int]:
        return int((yield from write(self._driver, pb.BulkWriteGraphRequest, requests)).count)

    def _info(self) -> Steps[GraphInfo]:
        info = (yield pb.GetGraphRequest(graph=self.name)).info
        return read_into(GraphInfo, info, index=read_into(IndexInfo, info.index))

    @operation
    def add_edges(
        self,
        edges: EdgesLike = (),
        nodes: KeysLike | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        weight: str | None = None,
        default_weight: float | None = None,
    ) -> Steps[int]:
        """Adds edges and nodes, and returns the number of distinct edges given.

        Of parallel edges, new or stored, the lightest counts. The keywords are `create_graph`'s.
        """
        options = EdgeOptions(source, target, weight, default_weight)
        read = yield from self._read_edges(edges, options)
        return (yield from self._write(_additions(self.name, read, nodes)))

    @operation
    def set_edges(
        self,
        edges: EdgesLike,
        *,
        source: str | None = None,
        target: str | None = None,
        weight: str | None = None,
        default_weight: float | None = None,
    ) -> Steps[int]:
        """Adds edges in place of any between the same nodes, and returns how many are distinct."""
        options = EdgeOptions(source, target, weight, default_weight)
        read = yield from self._read_edges(edges, options)
        return (yield from self._write(_edge_requests(pb.SetEdgesRequest, self.name, read)))

    @operation
    def update_edges(
        self,
        edges: EdgesLike,
        *,
        source: str | None = None,
        target: str | None = None,
        weight: str | None = None,
        default_weight: float | None = None,
    ) -> Steps[int]:
        """Changes the weights of stored edges, and returns how many of those given are stored.

        Unlike `set_edges` it adds no edge, so a traffic feed cannot reopen a closed road.
        """
        options = EdgeOptions(source, target, weight, default_weight)
        read = yield from self._read_edges(edges, options)
        return (yield from self._write(_edge_requests(pb.UpdateEdgesRequest, self.name, read)))

    @operation
    def remove_nodes(self, nodes: KeysLike) -> Steps[int]:
        """Removes nodes with all their edges, and returns how many were stored."""
        listed, requests = as_key_set(nodes, "nodes"), []
        for span in split.spans(nodes=listed):
            requests.append(pb.RemoveNodesRequest(graph=self.name))
            listed.write(requests[-1].nodes, span)
        return (yield from self._write(requests))

    @operation
    def remove_edges(self, pairs: EdgesLike) -> Steps[int]:
        """Removes the edges between pairs of nodes, and returns how many were stored."""
        read = yield from self._read_edges(pairs, EdgeOptions(weight="none"))
        read.weights = None
        return (yield from self._write(_edge_requests(pb.RemoveEdgesRequest, self.name, read)))

    @operation
    def info(self) -> Steps[GraphInfo]:
        """Returns the graph's settings and size, and the state of its distance index."""
        return (yield from self._info())

    @operation
    def wait_indexed(self, timeout: float | None = None) -> Steps[bool]:
        """Waits while the distance index is pending or building, and returns whether it is ready.

        Queries never need this: until then, plain search gives the same answers more slowly.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        pause = _FIRST_POLL_SECONDS
        while (state := (yield from self._info()).index.state) in ("pending", "building"):
            if time.monotonic() >= deadline:
                raise DeadlineExceeded(f"the index of {self.name!r} is still {state}")
            yield Pause(pause)
            pause = min(1.25 * pause, _LONGEST_POLL_SECONDS)
        return state == "ready"

    @operation
    def export(self) -> Steps[GraphData]:
        """Reads every node and edge, as arrays."""
        return GraphData((yield pb.ExportGraphRequest(graph=self.name)))

    @operation
    def to_networkx(self) -> Steps[Any]:
        """Reads the graph into a networkx `Graph` or `DiGraph`."""
        return GraphData((yield pb.ExportGraphRequest(graph=self.name))).to_networkx()


class Graphs(Handle[D]):
    @operation
    def create_graph(
        self,
        name: str,
        edges: EdgesLike = (),
        directed: bool | None = None,
        *,
        nodes: KeysLike | None = None,
        source: str | None = None,
        target: str | None = None,
        weight: str | None = None,
        default_weight: float | None = None,
        index_budget_bytes: int | None = None,
        exist_ok: bool = False,
        replace: bool = False,
    ) -> Steps[Graph[D]]:
        """Creates a graph: undirected, unless `directed` or the edges themselves say otherwise.

        `edges` is (source, target[, weight]) tuples, an array of those, a table, a scipy adjacency
        matrix, or a networkx graph or view. `source`, `target` and `weight` name columns or
        attributes that lack the usual names, and `default_weight` is for edges that have none.
        `nodes` adds nodes that no edge names. If the name is taken, `exist_ok` keeps that graph as
        it is and `replace` swaps it out.
        """
        read = as_edges(edges, directed, EdgeOptions(source, target, weight, default_weight))
        directed = read.directed if directed is None else directed
        request = pb.CreateGraphRequest(graph=check_text(name, "name"))
        fill(request, directed=directed, index_budget_bytes=index_budget_bytes)
        fill(request, exist_ok=exist_ok, replace=replace)
        additions = _additions(name, read, nodes)
        if len(additions) == 1:
            only = additions.pop()
            request.edges.CopyFrom(only.edges)
            request.nodes.CopyFrom(only.nodes)
        yield from write(self._driver, pb.BulkWriteGraphRequest, [request, *additions])
        return Graph(self, name)

    @operation
    def graph(self, name: str) -> Steps[Graph[D]]:
        """Returns the graph of this name, or raises `NotFound`."""
        yield pb.GetGraphRequest(graph=check_text(name, "name"))
        return Graph(self, name)

    @operation
    def graphs(self) -> Steps[list[str]]:
        """Returns the names of the graphs, in order."""
        return (yield from list_names(pb.ListGraphsRequest()))

    @operation
    def drop_graph(self, name: str) -> Steps[None]:
        """Removes a graph, or raises `NotFound`."""
        request = pb.DropGraphRequest(graph=check_text(name, "name"))
        yield from write(self._driver, pb.BulkWriteGraphRequest, [request])
