"""Orders a graph's nodes by nested dissection, which reads no weights and no coordinates.

A few nodes that cut the graph in two come last, and each half is ordered in the same way.
"""

import os
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nearwise_server.core.arrays import Array, Ints
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.graphs.index import metis_process
from nearwise_server.graphs.structure.edges import Nodes
from nearwise_server.graphs.structure.network import Network

# Any order gives so few nodes short labels, so no process is started for them.
FEW_NODES = 128
_METIS_BYTES, _METIS_BYTES_AN_ARC = 16 << 20, 128
_POLL_SECONDS, _NICENESS = 0.05, 6
# Removed edges keep their place in a new order, ready to reopen, unless they pass both of these.
_REMOVED_EDGES_KEPT, _REMOVED_SHARE_KEPT = 1000, 0.5


class Dissection(NamedTuple):
    """An order of nodes, and the pairs that were taken as neighbours for it, lower code first."""

    order: Nodes
    lows: Nodes
    highs: Nodes

    def neighbors(self) -> csr_array:
        return _symmetric(len(self.order), self.lows, self.highs)

    def stretched(self, network: Network) -> "Dissection":
        """Takes in a later version's edges and nodes without a new order. New nodes go first."""
        edges, added = network.edges(), np.arange(len(self.order), network.node_count)
        pairs = np.append(self.lows, edges.sources), np.append(self.highs, edges.targets)
        return Dissection(np.append(added, self.order).astype(np.uint32), *_distinct_pairs(*pairs))


def is_permutation(values: Array) -> bool:
    return np.array_equal(np.sort(values), np.arange(len(values)))


def dissect(network: Network, earlier: Dissection | None) -> Dissection:
    edges = network.edges()
    pairs = _distinct_pairs(edges.sources, edges.targets)
    if earlier is not None:
        both = _distinct_pairs(*map(np.append, pairs, (earlier.lows, earlier.highs)))
        removed_count = len(both[0]) - len(pairs[0])
        if removed_count <= max(_REMOVED_EDGES_KEPT, _REMOVED_SHARE_KEPT * len(pairs[0])):
            pairs = both
    neighbors = _symmetric(network.node_count, *pairs)
    degrees = np.diff(neighbors.indptr)
    linked = np.flatnonzero(degrees)
    if len(linked) <= FEW_NODES:
        order = degrees.argsort(kind="stable")
    else:
        within = _metis_order(neighbors[linked][:, linked], is_urgent=earlier is None)
        order = np.concatenate((np.flatnonzero(degrees == 0), linked[within]))
    return Dissection(order.astype(np.uint32), *pairs)


def _distinct_pairs(sources: Nodes, targets: Nodes) -> tuple[Nodes, Nodes]:
    codes = np.minimum(sources, targets).astype(np.int64) << 32 | np.maximum(sources, targets)
    codes = np.sort(codes[sources != targets])
    codes = codes[np.diff(codes, prepend=-1) != 0]
    return (codes >> 32).astype(np.uint32), codes.astype(np.uint32)


def _symmetric(node_count: int, lows: Nodes, highs: Nodes) -> csr_array:
    ends = np.append(lows, highs).view(np.int32), np.append(highs, lows).view(np.int32)
    return csr_array((np.ones(len(ends[0]), np.bool_), ends), (node_count, node_count))


def _metis_order(neighbors: csr_array, is_urgent: bool) -> Ints:
    count, pipe = neighbors.shape[0], subprocess.PIPE
    command = [sys.executable, "-P", metis_process.__file__]
    with (
        budget.reserved(_METIS_BYTES + _METIS_BYTES_AN_ARC * neighbors.nnz, "ordering the graph"),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process,
    ):
        try:
            if not is_urgent:  # Queries on the index that is being replaced go first.
                niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
                os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
            assert process.stdin
            for part in ([count], neighbors.indptr, neighbors.indices):
                process.stdin.write(np.asarray(part, np.int64).data)
            while process.returncode is None:
                check_cancelled()
                with suppress(subprocess.TimeoutExpired):
                    output, complaint = process.communicate(timeout=_POLL_SECONDS)
        finally:
            process.kill()
    if process.returncode or len(output) != 8 * count:
        raise RuntimeError(f"METIS ended with status {process.returncode}: {complaint[-500:]!r}")
    return np.frombuffer(output, np.int64)
