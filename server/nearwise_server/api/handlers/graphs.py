"""GraphService."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from nearwise.v1 import graph_service_pb2 as pb
from nearwise.wire import put_array
from nearwise_server.api.codecs.edges import WritePart, decode_write, export_parts
from nearwise_server.api.codecs.enums import enum_name
from nearwise_server.api.codecs.graph_info import computed_by, graph_info
from nearwise_server.api.codecs.hits import hit_rows
from nearwise_server.api.codecs.keys import decode_keys
from nearwise_server.api.codecs.measures import decode_parameters
from nearwise_server.api.codecs.writes import read_parts
from nearwise_server.api.handlers.paging import page_of_names
from nearwise_server.catalog.catalog import Catalog, Receipt
from nearwise_server.catalog.graphs.indexer import Indexer
from nearwise_server.catalog.graphs.stored_graph import DEFAULT_INDEX_BUDGET, GRAPH, StoredGraph
from nearwise_server.catalog.state import Edit, Settings
from nearwise_server.core.errors import AlreadyExists, InvalidInput, NotFound, quote
from nearwise_server.core.hashing import ABSENT
from nearwise_server.core.limits import MATRIX_CELLS, PAIRS_PER_CALL, REPLY_PART_BYTES, check_limit
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import spans
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.queries import Router
from nearwise_server.graphs.similar import SUGGESTING, NeighborMeasure, similar, suggest
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.items.text import Analyzer
from nearwise_server.ranking.options import DEFAULT_K, SearchOptions

_CELLS_A_PART = REPLY_PART_BYTES // 8

_PairsRequest = pb.DistancesRequest | pb.PathsRequest
_SourcesRequest = pb.NearestNodesRequest | pb.SimilarNodesRequest


class Handler:
    def __init__(self, catalog: Catalog, indexer: Indexer) -> None:
        self._catalog = catalog
        self._indexer = indexer

    def create_graph(self, request: pb.CreateGraphRequest) -> pb.CreateGraphResponse:
        self._write(request)
        return pb.CreateGraphResponse(info=self._describe(request.graph, 0))

    def get_graph(self, request: pb.GetGraphRequest) -> pb.GetGraphResponse:
        return pb.GetGraphResponse(info=self._describe(request.graph, request.min_revision))

    def list_graphs(self, request: pb.ListGraphsRequest) -> pb.ListGraphsResponse:
        names, token = page_of_names(self._catalog, GRAPH, request)
        return pb.ListGraphsResponse(names=names, next_page_token=token)

    def drop_graph(self, request: pb.DropGraphRequest) -> pb.DropGraphResponse:
        receipt = self._catalog.drop(GRAPH, request.graph, request.request_id)
        self._indexer.forget(request.graph)
        return pb.DropGraphResponse(revision=receipt.revision)

    def add_edges(self, request: pb.AddEdgesRequest) -> pb.AddEdgesResponse:
        receipt = self._write(request)
        return pb.AddEdgesResponse(revision=receipt.revision, count=receipt.count)

    def set_edges(self, request: pb.SetEdgesRequest) -> pb.SetEdgesResponse:
        receipt = self._write(request)
        return pb.SetEdgesResponse(revision=receipt.revision, count=receipt.count)

    def update_edges(self, request: pb.UpdateEdgesRequest) -> pb.UpdateEdgesResponse:
        receipt = self._write(request)
        return pb.UpdateEdgesResponse(revision=receipt.revision, count=receipt.count)

    def remove_nodes(self, request: pb.RemoveNodesRequest) -> pb.RemoveNodesResponse:
        receipt = self._write(request)
        return pb.RemoveNodesResponse(revision=receipt.revision, count=receipt.count)

    def remove_edges(self, request: pb.RemoveEdgesRequest) -> pb.RemoveEdgesResponse:
        receipt = self._write(request)
        return pb.RemoveEdgesResponse(revision=receipt.revision, count=receipt.count)

    def bulk_write_graph(self, requests: Iterator[Any]) -> pb.BulkWriteGraphResponse:
        parts: Iterator[Any] = read_parts(requests)
        receipt = self._write(next(parts), parts)
        return pb.BulkWriteGraphResponse(revision=receipt.revision, count=receipt.count)

    def export_graph(self, request: pb.ExportGraphRequest) -> Iterator[pb.ExportGraphResponse]:
        graph, revision = self._read(request.graph, request.min_revision)
        for reply in export_parts(graph):
            reply.directed, reply.revision = graph.directed, revision
            yield reply

    def distances(self, request: pb.DistancesRequest) -> pb.DistancesResponse:
        router, routed = self._router(request)
        reply = pb.DistancesResponse(routed=routed)
        put_array(reply, "distances", router.distances(*_pairs(router.graph, request)))
        return reply

    def distance_matrix(
        self, request: pb.DistanceMatrixRequest
    ) -> Iterator[pb.DistanceMatrixResponse]:
        router, routed = self._router(request)
        rows = _nodes(router.graph, request, "sources")
        columns = _nodes(router.graph, request, "targets") if request.HasField("targets") else rows
        check_limit("the number of matrix cells", len(rows) * len(columns), MATRIX_CELLS)
        for block in router.matrix_blocks(rows, columns):
            cells = block.ravel()
            for start, stop in spans(max(len(cells), 1), _CELLS_A_PART):
                reply = pb.DistanceMatrixResponse(
                    row_count=len(rows), column_count=len(columns), routed=routed
                )
                put_array(reply, "distances", cells[start:stop])
                yield reply

    def paths(self, request: pb.PathsRequest) -> Iterator[pb.PathsResponse]:
        router, routed = self._router(request)
        routed.indexed = router.paths_are_indexed
        for rows in hit_rows(router.graph.nodes, router.paths(*_pairs(router.graph, request))):
            yield pb.PathsResponse(paths=rows, routed=routed)

    def nearest_nodes(self, request: pb.NearestNodesRequest) -> Iterator[pb.NearestNodesResponse]:
        router, routed = self._router(request)
        graph, k = router.graph, _wanted(request, "radius").k
        k = len(graph.nodes) if k is None else k
        among = _nodes(graph, request, "among") if request.HasField("among") else None
        routed.indexed = router.nearest_is_indexed(k, among)
        hits = router.nearest(
            _nodes(graph, request, "sources"),
            k,
            request.radius if request.HasField("radius") else math.inf,
            among,
            _is_reverse(request),
        )
        for rows in hit_rows(graph.nodes, hits):
            yield pb.NearestNodesResponse(hits=rows, routed=routed)

    def similar_nodes(self, request: pb.SimilarNodesRequest) -> Iterator[pb.SimilarNodesResponse]:
        graph, revision = self._read(request.graph, request.min_revision)
        measure = NeighborMeasure.of(decode_parameters(request.measure, Analyzer()))
        sources, wanted = _nodes(graph, request, "sources"), _wanted(request, "threshold")
        hits = similar(
            graph, sources, measure, wanted, request.exclude_neighbors, _is_reverse(request)
        )
        for rows in hit_rows(graph.nodes, hits):
            yield pb.SimilarNodesResponse(hits=rows, computed=computed_by(measure, revision))

    def suggest_nodes(self, request: pb.SuggestNodesRequest) -> Iterator[pb.SuggestNodesResponse]:
        graph, revision = self._read(request.graph, request.min_revision)
        wanted = SearchOptions(request.k if request.HasField("k") else DEFAULT_K)
        excluded = graph.codes_of(decode_keys(request.exclude, "`exclude`"))
        excluded_nodes = excluded[excluded != ABSENT].view(np.uint32)
        hits = suggest(graph, _nodes(graph, request, "sources"), wanted, excluded_nodes)
        for rows in hit_rows(graph.nodes, hits):
            yield pb.SuggestNodesResponse(hits=rows, computed=computed_by(SUGGESTING, revision))

    def _read(self, name: str, min_revision: int) -> tuple[Graph, int]:
        version = self._catalog.read(GRAPH, name, min_revision)
        self._indexer.notice(name, version.state.graph)
        return version.state.graph, version.revision

    def _router(
        self, request: _PairsRequest | pb.DistanceMatrixRequest | pb.NearestNodesRequest
    ) -> tuple[Router, pb.Routed]:
        graph, revision = self._read(request.graph, request.min_revision)
        router = Router.of(graph, request.hops)
        return router, pb.Routed(hops=request.hops, indexed=bool(router.labels), revision=revision)

    def _write(self, first: WritePart, rest: Iterable[WritePart] = ()) -> Receipt:
        with budget.insisting(isinstance(first, pb.RemoveEdgesRequest | pb.RemoveNodesRequest)):
            return self._decode_and_write(first, rest)

    def _decode_and_write(self, first: WritePart, rest: Iterable[WritePart]) -> Receipt:
        """Decodes and checks the edges before taking the graph's write lock."""
        operation, given = decode_write(first, rest)

        def edit(stored: StoredGraph) -> Edit[StoredGraph]:
            return stored.edit(operation, given)

        if isinstance(first, pb.CreateGraphRequest):
            receipt = self._catalog.create(
                GRAPH,
                first.graph,
                _settings(first),
                edit,
                exist_ok=first.exist_ok,
                replace=first.replace,
                request_id=first.request_id,
            )
            if first.exist_ok:
                _check_agrees(first, self._catalog.read(GRAPH, first.graph).settings)
            else:
                self._indexer.forget(first.graph)
        else:
            receipt = self._catalog.write(GRAPH, first.graph, edit, first.request_id)
        with suppress(NotFound):  # The write stands even if the graph has been dropped since.
            self._read(first.graph, 0)
        return receipt

    def _describe(self, name: str, min_revision: int) -> pb.GraphInfo:
        return graph_info(name, *self._read(name, min_revision))


def _settings(request: pb.CreateGraphRequest) -> Settings:
    budget = request.index_budget_bytes
    if budget < 0:
        raise InvalidInput(f"`index_budget_bytes` is {budget}; it must not be negative")
    return {
        "directed": request.directed,
        "index_budget_bytes": (
            budget if request.HasField("index_budget_bytes") else DEFAULT_INDEX_BUDGET
        ),
    }


def _check_agrees(request: pb.CreateGraphRequest, held: Settings) -> None:
    """Refuses an existing graph that contradicts a setting which the request spells out."""
    for field, value in held.items():
        if request.HasField(field) and getattr(request, field) != value:
            raise AlreadyExists(f"graph {quote(request.graph)} exists with `{field}` {value}")


def _nodes(graph: Graph, request: object, field: str) -> Nodes:
    return graph.find(decode_keys(getattr(request, field), f"`{field}`"), f"`{field}`")


def _pairs(graph: Graph, request: _PairsRequest) -> tuple[Nodes, Nodes]:
    sources, targets = _nodes(graph, request, "sources"), _nodes(graph, request, "targets")
    if len(sources) != len(targets):
        raise InvalidInput(f"there are {len(sources)} sources but {len(targets)} targets")
    check_limit("the number of pairs", len(sources), PAIRS_PER_CALL)
    return sources, targets


def _wanted(request: _SourcesRequest, bound: str) -> SearchOptions:
    """`bound` names the field that, without `k`, asks for every hit that it allows."""
    is_bounded = request.HasField(bound)
    k = request.k if request.HasField("k") else None if is_bounded else DEFAULT_K
    return SearchOptions(
        k, getattr(request, bound) if is_bounded and bound == "threshold" else None
    )


def _is_reverse(request: _SourcesRequest) -> bool:
    return enum_name(request, "direction", "out") == "in"
