"""Distances, paths and near nodes in a graph."""

from typing import Any, Literal, TypeAlias

from nearwise._inputs.fields import fill, write_measure
from nearwise._inputs.keys import Keys, as_keys, one_key
from nearwise._inputs.split import PAIRS_PER_CALL, spans
from nearwise._operation import D, Handle, numeric_operation, operation
from nearwise._results.details import Detailed, detached
from nearwise._results.hits import Hits, HitsBatch, Path, Paths
from nearwise._services.common import gather_hits, gather_matrix, gather_values
from nearwise._transport.steps import Steps
from nearwise._types import Floats, Key, KeysLike
from nearwise.v1 import graph_service_pb2 as pb

Direction: TypeAlias = Literal["out", "in"]


class GraphQueries(Handle[D]):
    name: str

    def _request(
        self, kind: type[Any], span: slice, sources: Keys, targets: Keys | None, **fields: Any
    ) -> Any:
        request = fill(kind(graph=self.name), **fields)
        sources.write(request.sources, span)
        if targets is not None:
            targets.write(request.targets, span)
        return request

    @numeric_operation
    def distance(self, source: Key, target: Key, *, hops: bool = False) -> Steps[Detailed[float]]:
        """Returns the length of a shortest path, or infinity. `hops` counts edges instead.

        An unknown node raises `NotFound`.
        """
        ends = one_key(source, "source"), one_key(target, "target")
        reply = yield self._request(pb.DistancesRequest, slice(None), *ends, hops=hops or None)
        return Detailed(reply.distances[0], reply.routed)

    @numeric_operation
    def distances(
        self, sources: KeysLike, targets: KeysLike, *, hops: bool = False
    ) -> Steps[Detailed[Floats]]:
        """Returns the distance from each source to the target in the same position."""
        starts, ends = as_keys(sources, "sources"), as_keys(targets, "targets")
        return (
            yield from gather_values(
                lambda span: self._request(pb.DistancesRequest, span, starts, ends, hops=hops),
                spans(sources=starts, targets=ends, most_rows=PAIRS_PER_CALL),
                "distances",
            )
        )

    @numeric_operation
    def matrix(
        self, sources: KeysLike, targets: KeysLike | None = None, *, hops: bool = False
    ) -> Steps[Detailed[Floats]]:
        """Returns the distance from every source to every target, or to every source."""
        rows = as_keys(sources, "sources")
        columns = None if targets is None else as_keys(targets, "targets")

        def request_for(down: slice, across: slice | None) -> Any:
            request = self._request(pb.DistanceMatrixRequest, down, rows, None, hops=hops)
            if across is not None:
                (rows if columns is None else columns).write(request.targets, across)
            return request

        return (yield from gather_matrix(request_for, rows, columns, "distances"))

    @operation
    def path(self, source: Key, target: Key, *, hops: bool = False) -> Steps[Path]:
        """Returns a shortest path, with `nodes` and `length`."""
        return (yield from self._paths(one_key(source, "source"), one_key(target, "target"), hops))[
            0
        ]

    @operation
    def paths(self, sources: KeysLike, targets: KeysLike, *, hops: bool = False) -> Steps[Paths]:
        """Returns a shortest path from each source to the target in the same position."""
        return (
            yield from self._paths(as_keys(sources, "sources"), as_keys(targets, "targets"), hops)
        )

    def _paths(self, sources: Keys, targets: Keys, hops: bool) -> Steps[Paths]:
        rows = yield from gather_hits(
            lambda span: self._request(pb.PathsRequest, span, sources, targets, hops=hops),
            spans(sources=sources, targets=targets, most_rows=PAIRS_PER_CALL),
            "paths",
        )
        return Paths(rows)

    @operation
    def nearest(
        self,
        source: Key,
        k: int | None = None,
        radius: float | None = None,
        among: KeysLike | None = None,
        direction: Direction = "out",
        *,
        hops: bool = False,
    ) -> Steps[Hits]:
        """Finds the `k` nodes nearest to `source`, by default 10, with distances as scores.

        A `radius` without `k` gives all within it. `among` lists the only nodes that count, and
        `source` is left out unless it is one. Direction "in" measures towards `source`.
        """
        base = self._nearest_request(k, radius, among, direction, hops)
        return (yield from _each_source(base, one_key(source, "source")))[0]

    @operation
    def nearest_many(
        self,
        sources: KeysLike,
        k: int | None = None,
        radius: float | None = None,
        among: KeysLike | None = None,
        direction: Direction = "out",
        *,
        hops: bool = False,
    ) -> Steps[HitsBatch]:
        """Does `nearest` for each of many sources."""
        base = self._nearest_request(k, radius, among, direction, hops)
        return (yield from _each_source(base, as_keys(sources, "sources")))

    def _nearest_request(self, k: Any, radius: Any, among: Any, direction: str, hops: bool) -> Any:
        request = pb.NearestNodesRequest(graph=self.name)
        return fill(request, k=k, radius=radius, among=among, direction=direction, hops=hops)

    @operation
    def similar(
        self,
        /,
        source: Key,
        k: int | None = None,
        measure: str = "jaccard",
        *,
        threshold: float | None = None,
        exclude_neighbors: bool = False,
        direction: Direction = "out",
        **parameters: Any,
    ) -> Steps[Hits]:
        """Finds the nodes whose neighbours are most like those of `source`.

        `measure` is a set measure, "adamic_adar" or "resource_allocation".
        `exclude_neighbors` leaves out the nodes that it already has an edge to.
        """
        parameters.update(
            threshold=threshold, exclude_neighbors=exclude_neighbors, direction=direction
        )
        base = self._similar_request(k, measure, parameters)
        return (yield from _each_source(base, one_key(source, "source")))[0]

    @operation
    def similar_many(
        self, /, sources: KeysLike, k: int | None = None, measure: str = "jaccard", **options: Any
    ) -> Steps[HitsBatch]:
        """Does `similar` for each of many sources, with the same options."""
        base = self._similar_request(k, measure, options)
        return (yield from _each_source(base, as_keys(sources, "sources")))

    @operation
    def suggest(self, source: Key, k: int = 10, exclude: KeysLike | None = None) -> Steps[Hits]:
        """Finds the nodes that `source` is most likely to get an edge to, but for `exclude`.

        They are its neighbours' neighbours, by Adamic-Adar score. If those are fewer than `k`,
        the most popular nodes follow, with a score of 0.
        """
        base = fill(pb.SuggestNodesRequest(graph=self.name), k=k, exclude=exclude)
        return (yield from _each_source(base, one_key(source, "source")))[0]

    @operation
    def suggest_many(
        self, sources: KeysLike, k: int = 10, exclude: KeysLike | None = None
    ) -> Steps[HitsBatch]:
        """Does `suggest` for each of many sources."""
        base = fill(pb.SuggestNodesRequest(graph=self.name), k=k, exclude=exclude)
        return (yield from _each_source(base, as_keys(sources, "sources")))

    def _similar_request(self, k: int | None, measure: str, keywords: dict[str, Any]) -> Any:
        own = ("threshold", "exclude_neighbors", "direction")
        fields = {name: keywords.pop(name, None) for name in own}
        request = fill(pb.SimilarNodesRequest(graph=self.name), k=k, **fields)
        write_measure(request.measure, measure, keywords)
        return request


def _each_source(base: Any, sources: Keys) -> Steps[HitsBatch]:
    def request_for(span: slice) -> Any:
        request = detached(base)
        sources.write(request.sources, span)
        return request

    return gather_hits(request_for, spans(sources=sources, most_rows=PAIRS_PER_CALL))
