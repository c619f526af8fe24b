"""The index of a graph whose shortest paths pass a few busy nodes, as in a social network.

It follows edits that add nodes or edges, or lower weights. No bounded repair is known for the
others, but on such a graph a search from both ends is nearly as fast as the labels.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nearwise_server.core import memory
from nearwise_server.core.parallel import spans
from nearwise_server.graphs.index.errors import Outdated, OverBudget, check_size
from nearwise_server.graphs.index.labels import Labels
from nearwise_server.graphs.index.landmark_lists import ROUNDED, Lists, lists_of_sizes
from nearwise_server.graphs.index.landmark_searches import (
    Ranking,
    Searches,
    run_searches,
    searches_across,
    searches_from_hubs,
)
from nearwise_server.graphs.structure.edges import Edges
from nearwise_server.graphs.structure.network import Network
from nearwise_server.graphs.traversal.scratch import Scratch, ScratchPool

# Building takes time in the square of a label's length, and longer ones are no faster than search.
_LONGEST_MEAN_LABEL = 512
# The bytes of an entry's narrowest final form, and the working memory beside the labels, roughly.
_PACKED_ENTRY_BYTES, _BYTES_A_LIST = 8, 96
_FIRST_FORECAST = 32
_EDGES_A_STEP = 1000
# Edits leave entries that a build would not make. Past this growth the index is built again.
_MOST_GROWTH = 1.5


@dataclass(frozen=True, eq=False)
class LandmarkIndex:
    network: Network
    budget: int
    ranking: Ranking
    lists: Lists
    built_entry_count: int
    _scratch: ScratchPool = field(default_factory=ScratchPool)

    method = "landmarks"

    @staticmethod
    def build(network: Network, budget: int, latest: Callable[[], Network]) -> LandmarkIndex:
        """Gives up as soon as the labels will clearly not fit, or could not follow `latest`."""
        ranking = _ranked_by_degree(network)
        lists = _label_all(network, ranking, budget, latest)
        count = lists.entry_count

        def packed(number: Any) -> Lists | None:
            check_size(lists.memory_bytes + count * (4 + np.dtype(number).itemsize), budget)
            copy = lists.packed(number, count // 2)
            return None if copy.usage[ROUNDED] else copy

        narrowest = packed(np.float32) or packed(np.float64)
        assert narrowest
        return LandmarkIndex(network, budget, ranking, narrowest, count)

    @property
    def labels(self) -> Labels:
        return Labels(of_landmarks=self.lists)

    @property
    def memory_bytes(self) -> int:
        return self.lists.memory_bytes + 2 * self.ranking.nodes.nbytes

    @property
    def is_worn(self) -> bool:
        """Whether a new build would answer faster."""
        return self.lists.entry_count > _MOST_GROWTH * self.built_entry_count

    def release_old_versions(self) -> None:
        """Old entries lie among the live ones, and go when the pool is next packed."""

    def updated(self, network: Network, edit: Edges) -> LandmarkIndex:
        """Returns the index of the network that an edit made of this one's."""
        _check_follows(self.network, network)
        ranking, known = self.ranking, len(self.ranking.nodes)
        if network.node_count > known:
            added = np.arange(known, network.node_count, dtype=np.uint32)
            ranking = Ranking(np.append(ranking.nodes, added), np.append(ranking.ranks, added))
        lists = self.lists.next_version(network.node_count)
        with self._scratch.lend(network.node_count, network.arc_count) as scratch:
            for span in spans(len(edit.sources), _EDGES_A_STEP):
                searches = searches_across(lists, edit.at(slice(*span)))
                lists = self._extended(lists, ranking, network, searches, scratch)
            searches = searches_from_hubs(ranking, known, network.node_count, len(network.sides))
            lists = self._extended(lists, ranking, network, searches, scratch)
        return replace(self, network=network, ranking=ranking, lists=lists)

    def _extended(
        self, lists: Lists, ranking: Ranking, network: Network, searches: Searches, scratch: Scratch
    ) -> Lists:
        """Runs searches, and runs them again in a new pool if this one is too small or narrow."""
        spare = 0
        while len(searches.hubs):
            grown = lists.next_version(network.node_count)
            steps = run_searches(grown, ranking, network, searches, scratch)
            if not any(grown.has_overflowed or grown.usage[ROUNDED] for _ in steps):
                return grown
            number = np.float64 if grown.usage[ROUNDED] else lists.distances.dtype
            spare = max(2 * spare, lists.entry_count // 2 + len(lists.bounds) + 1024)
            check_size((lists.entry_count + spare) * (4 + np.dtype(number).itemsize), self.budget)
            lists = lists.packed(number, spare)
        return lists


def _check_follows(older: Network, newer: Network) -> None:
    if newer.lengthenings != older.lengthenings:
        raise Outdated("landmark labels cannot follow a removed edge or a higher weight")


def _ranked_by_degree(network: Network) -> Ranking:
    # Equal degrees go in random order: along a chain, any regular one makes long labels.
    nodes = np.random.default_rng(0).permutation(network.node_count).astype(np.uint32)
    out, back = (side.bounds_of(nodes)[1] for side in (network.forward, network.backward))
    return Ranking.of(nodes[np.argsort(-(out + 1) * (back + 1), kind="stable")])


def _forecast(means: list[float], hubs_done: int, node_count: int) -> float:
    """Guesses the final mean length of a label from the means after 1, 2, 4... hubs.

    Where labels work, each doubling of the hubs adds about as much as the last. On a random graph
    it adds twice as much, so that growth is carried on for a while. The sum can be twice too high
    on real graphs, and is halved because giving up wrongly is the worse mistake.
    """
    if hubs_done < _FIRST_FORECAST:
        return means[-1]
    gain, earlier_gain = means[-1] - means[-2], means[-2] - means[-3]
    growth = min(max(gain / max(earlier_gain, 1), 1), 2)
    doublings = int(math.log2(node_count / hubs_done))
    return means[-1] + sum(gain * growth ** min(step, 2) for step in range(1, doublings)) / 2


def _label_all(
    network: Network, ranking: Ranking, budget: int, latest: Callable[[], Network]
) -> Lists:
    count, side_count = network.node_count, len(network.sides)
    list_count, number = count * side_count, np.float64 if network.weighted_count else np.float32
    entry_bytes, working_bytes = 4 + number().itemsize, list_count * _BYTES_A_LIST
    check_size(working_bytes, budget)
    memory.budget.require(working_bytes)
    room = min(budget // entry_bytes, 4 * list_count * min(count + 8, _LONGEST_MEAN_LABEL))
    stride = count if network.directed else 0
    lists = lists_of_sizes(stride, np.zeros(list_count, np.int32), number, room)
    done, means, peak_bytes = 0, [], 0
    with ScratchPool().lend(count, network.arc_count) as scratch:
        while done < count:
            stop = min(max(2 * done, 1), count)
            searches = searches_from_hubs(ranking, done, stop, side_count)
            for _ in run_searches(lists, ranking, network, searches, scratch):
                _check_follows(network, latest())
                if lists.has_overflowed:
                    raise OverBudget(f"outgrew {lists.memory_bytes / 2**20:,.1f} MiB")
                # The next step is taken to need as much new memory as the last.
                memory.budget.require(max(lists.memory_bytes - peak_bytes, 0))
                peak_bytes = max(peak_bytes, lists.memory_bytes)
                lists.compact()
            done = stop
            means.append(lists.entry_count / list_count)
            mean = _forecast(means, done, count)
            if mean > _LONGEST_MEAN_LABEL:
                raise OverBudget(f"would have about {mean:,.0f} entries each, or more")
            size = mean * list_count * (entry_bytes + _PACKED_ENTRY_BYTES)
            check_size(working_bytes + size, budget)
    return lists
