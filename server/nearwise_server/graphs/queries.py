"""Distances, paths and nearest nodes for many queries at once: by the index, or else by search."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nearwise_server.core.arrays import Bools, Floats, Ints, offsets_of
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import CORES, in_parallel, spans
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.index.labels import (
    Labels,
    label_sizes,
    write_distances,
)
from nearwise_server.graphs.index.landmark_paths import write_landmark_paths
from nearwise_server.graphs.index.matrix import buckets_of, matrix_rows
from nearwise_server.graphs.index.tree_paths import write_tree_paths
from nearwise_server.graphs.structure.adjacency import places_of
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.traversal.bidirectional import search_pairs
from nearwise_server.graphs.traversal.scratch import Scratch
from nearwise_server.graphs.traversal.single_source import Reach, search_around
from nearwise_server.ranking.hits import Hits

# Work is counted in arcs. Less than this is not worth handing to another thread.
_LEAST_WORK = 1 << 18
# A chunk takes at most about this, even if every search covers the whole graph.
_MOST_WORK = 1 << 25
# What a distance and a path cost in the index, and how much cheaper hops are than weights.
_LOOKUP_WORK, _PATH_WORK = 64, 1 << 13
_HOPS_GAIN = 8
_CELLS_A_BLOCK = 1 << 16
# Sorting the targets' labels by hub pays from this many rows, and takes memory for each entry.
_FEWEST_ROWS_BY_HUB, _MOST_ENTRIES_BY_HUB = 8, 1 << 23
# A matrix's block is so many rows at most, as their labels are listed together.
_ROWS_A_BLOCK = 1024
# So many nodes are looked up faster than any search could tell that some are far away.
_FEW_CANDIDATES = 1024
# A matrix that is searched by column must be held whole.
_MOST_CELLS_BY_COLUMN = 1 << 24

_ALL_NODES: Bools = np.empty(0, np.bool_)
_NO_PATHS: Ints = np.empty(0, np.int64)


def chunks_of(count: int, work_each: int) -> Iterator[tuple[int, int]]:
    """Cuts queries into chunks that keep every core busy and are soon done."""
    size = max(-(-count // (4 * CORES)), _LEAST_WORK // work_each)
    return spans(count, max(min(size, _MOST_WORK // work_each), 1))


def _collect_hits(
    graph: Graph, count: int, work_each: int, search: Callable[[slice, Scratch, Ints], int]
) -> Iterator[Hits]:
    """Runs a kernel that fills `scratch.found` and the counts, and says how many it has done."""

    def task(span: tuple[int, int]) -> list[Hits]:
        (start, stop), parts = span, []
        with graph.scratch() as scratch:
            while start < stop:
                counts = np.empty(stop - start, np.int64)
                counts = counts[: search(slice(start, stop), scratch, counts)]
                (nodes, scores), total = scratch.found, counts.sum()
                parts.append(Hits(counts, nodes[:total].astype(np.int32), scores[:total].copy()))
                start += len(counts)
        return parts

    return chain.from_iterable(in_parallel(task, chunks_of(count, work_each)))


@dataclass(frozen=True)
class Router:
    """Answers on one version of a graph, by weight or by hops."""

    graph: Graph
    hops: bool  # Whether every edge counts as 1, by request or by its weight.
    labels: Labels | None

    @staticmethod
    def of(graph: Graph, hops: bool = False) -> "Router":
        labels = None if hops and graph.network.weighted_count else graph.index.labels
        return Router(graph, hops or not graph.network.weighted_count, labels)

    @property
    def paths_are_indexed(self) -> bool:
        """Without weights, searching from both ends beats a landmark look-up for each neighbour."""
        return self.labels is not None and (self.labels.of_tree is not None or not self.hops)

    def nearest_is_indexed(self, k: int, among: Nodes | None) -> bool:
        """Labels round sums differently from a search, so they serve only where nothing rounds.

        A search passes about k / len(among) of the nodes, each at the cost of a few look-ups.
        """
        if self.labels is None or among is None or not self.graph.network.sums_are_exact:
            return False
        return len(among) <= _FEW_CANDIDATES or len(among) ** 2 <= 4 * k * len(self.graph.nodes)

    @property
    def _search_work(self) -> int:
        work = self.graph.network.arc_count + len(self.graph.nodes)
        return work // (_HOPS_GAIN if self.hops else 1) + _LOOKUP_WORK

    def distances(self, sources: Nodes, targets: Nodes) -> Floats:
        """Returns the distance from each source to the target in the same position."""
        distances = np.empty(len(sources))

        def task(span: tuple[int, int]) -> None:
            own = slice(*span)
            self._write_distances(sources[own], targets[own], distances[own])

        work_each = _LOOKUP_WORK if self.labels else self._search_work
        for _ in in_parallel(task, chunks_of(len(sources), work_each)):
            pass
        return distances

    def paths(self, sources: Nodes, targets: Nodes) -> Iterator[Hits]:
        """Yields each pair's path, scored by the distance along it."""
        both, (of_tree, of_landmarks) = self.graph.network.arcs(), self.labels or Labels()

        def search(own: slice, scratch: Scratch, counts: Ints) -> int:
            ends = sources[own], targets[own]
            if of_tree:
                return write_tree_paths(of_tree, *ends, scratch, counts)
            if of_landmarks and self.paths_are_indexed:
                if done := write_landmark_paths(of_landmarks, both[0], *ends, scratch, counts):
                    return done
                ends = ends[0][:1], ends[1][:1]
            return search_pairs(both, *ends, self.hops, scratch, np.empty(len(counts)), counts)

        work_each = min(_PATH_WORK, self._search_work) if of_tree else self._search_work
        return _collect_hits(self.graph, len(sources), work_each, search)

    def nearest(
        self, sources: Nodes, k: int, radius: float, among: Nodes | None, reverse: bool = False
    ) -> Iterator[Hits]:
        """Yields each source's nearest nodes, ties by ascending key."""
        if self.labels and among is not None and self.nearest_is_indexed(k, among):
            _check_radius(radius)
            among = np.unique(among)
            among = among[self.graph.nodes.keys[among].argsort()]
            blocks = self._looked_up_rows(self.labels, sources, among, reverse)
            return (_least_of_rows(block, among, k, radius) for block in blocks)
        return self._around(sources, self._reach(k, radius, among, ordered=True), reverse)

    def within(self, source: Nodes, radius: float) -> Nodes:
        """Returns the nodes within a distance of one node, itself included."""
        reach = self._reach(len(self.graph.nodes), radius, None, ordered=False)
        [hits] = self._around(source, reach, reverse=False)
        return np.concatenate((source, hits.ids.view(np.uint32)))

    def matrix(self, sources: Nodes, targets: Nodes) -> Floats:
        """Returns the distance from every source to every target."""
        blocks = [np.empty((0, len(targets))), *self.matrix_blocks(sources, targets)]
        return np.concatenate(blocks)

    def matrix_blocks(self, sources: Nodes, targets: Nodes) -> Iterator[Floats]:
        """Yields a matrix a few rows at a time."""
        cells = len(sources) * len(targets)
        if not cells:
            yield np.empty((len(sources), len(targets)))
        elif self.labels:
            yield from self._looked_up_rows(self.labels, sources, targets, reverse=False)
        elif len(targets) < len(sources) and cells <= _MOST_CELLS_BY_COLUMN:
            yield np.concatenate(list(self._searched_rows(targets, sources, reverse=True))).T
        else:
            yield from self._searched_rows(sources, targets, reverse=False)

    def _write_distances(self, sources: Nodes, targets: Nodes, distances: Floats) -> None:
        with self.graph.scratch() as scratch:
            if self.labels:
                table = scratch.frontiers[0].distance
                write_distances(*self.labels, sources, targets, table, distances)
            else:
                both = self.graph.network.arcs()
                search_pairs(both, sources, targets, self.hops, scratch, distances, _NO_PATHS)

    def _reach(self, k: int, radius: float, among: Nodes | None, ordered: bool) -> Reach:
        _check_radius(radius)
        if among is None:
            return Reach(k, radius if k else 0.0, self.hops, _ALL_NODES, ordered)
        wanted = np.zeros(len(self.graph.nodes), np.bool_)
        wanted[among] = True
        k = min(k, int(np.count_nonzero(wanted)))  # Once all are found the search can stop.
        return Reach(k, radius if k else 0.0, self.hops, wanted, ordered)

    def _around(self, sources: Nodes, reach: Reach, reverse: bool) -> Iterator[Hits]:
        arcs, order = self.graph.network.arcs(reverse)[0], self.graph.nodes.order

        def search(own: slice, scratch: Scratch, counts: Ints) -> int:
            return search_around(arcs, sources[own], reach, order, scratch, counts)

        # A chunk's hits are held until it is sent, so many hits count as much work.
        work_each = self._search_work + 16 * min(reach.k, len(self.graph.nodes))
        return _collect_hits(self.graph, len(sources), work_each, search)

    def _searched_rows(self, sources: Nodes, targets: Nodes, reverse: bool) -> Iterator[Floats]:
        distinct, columns = np.unique(targets, return_inverse=True)
        place = np.empty(len(self.graph.nodes), np.int32)
        place[distinct] = np.arange(len(distinct))
        reach = self._reach(len(distinct), np.inf, distinct, ordered=False)
        for hits in self._around(sources, reach, reverse):
            rows = np.arange(len(hits.counts)).repeat(hits.counts)
            block = np.full((len(hits.counts), len(distinct)), np.inf)
            block[rows, place[hits.ids]] = hits.scores
            for start, stop in spans(len(block), max(_CELLS_A_BLOCK // len(targets), 1)):
                yield block[start:stop].take(columns, axis=1)

    def _looked_up_rows(
        self, labels: Labels, sources: Nodes, targets: Nodes, reverse: bool
    ) -> Iterator[Floats]:
        side, node_count, buckets = int(reverse), len(self.graph.nodes), None
        if (
            len(sources) >= _FEWEST_ROWS_BY_HUB
            and len(sources) * len(targets) * _FEWEST_ROWS_BY_HUB >= node_count
            and label_sizes(labels, targets, 1 - side).sum() <= _MOST_ENTRIES_BY_HUB
        ):
            buckets = buckets_of(labels, targets, 1 - side, node_count)

        def task(span: tuple[int, int]) -> Floats:
            rows = sources[slice(*span)]
            if buckets:
                return matrix_rows(labels, rows, side, buckets)
            block = np.empty((len(rows), len(targets)))
            pairs = rows.repeat(len(targets)), np.tile(targets, len(rows))
            self._write_distances(pairs[side], pairs[1 - side], block.reshape(-1))
            return block

        size = min(max(_CELLS_A_BLOCK // max(len(targets), 1), 1), _ROWS_A_BLOCK)
        return in_parallel(task, spans(len(sources), size))


def _check_radius(radius: float) -> None:
    if not radius >= 0:
        raise InvalidInput(f"`radius` is {radius:g}; it must be at least 0")


def _least_of_rows(block: Floats, columns: Nodes, k: int, radius: float) -> Hits:
    """Returns each row's k least distances within the radius. Ties go to the earlier column."""
    is_near = (block <= radius) & (block < np.inf)
    if k < len(columns):
        is_near &= block <= np.partition(block, k, axis=1)[:, k : k + 1]
    rows, places = is_near.nonzero()
    order, counts = np.lexsort((block[is_near], rows)), is_near.sum(axis=1)
    order = order[places_of(offsets_of(counts)[:-1], kept := np.minimum(counts, k))]
    return Hits(kept, columns[places[order]].view(np.int32), block[rows[order], places[order]])
