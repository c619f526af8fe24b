"""Agglomerative clustering: the tree, its cuts, and the distance between two groups."""

import math
import subprocess
import sys
from contextlib import suppress

import numpy as np

from nearwise_server.analysis import merging
from nearwise_server.analysis.distances import Distances
from nearwise_server.analysis.points import means
from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.limits import MATRIX_CELLS, check_limit
from nearwise_server.core.parallel import check_cancelled

_BY_MEANS = ("centroid", "ward")
# SciPy holds the interpreter while it merges and cannot be cancelled. Beyond this many members
# that would stall other calls, so another process does it.
_MOST_MERGED_IN_PROCESS = 2000
_PIPE_BYTES = 1 << 20
_POLL_SECONDS = 0.05


def check_linkage(distances: Distances, method: str) -> None:
    if method in _BY_MEANS:
        distances.check_takes_means(method)


def tree_bytes(count: int, method: str) -> int:
    """A distance takes 8 bytes. SciPy adds a copy of each, or for single linkage only a flag."""
    return count * (count - 1) // 2 * (9 if method == "single" else 16)


def build_tree(distances: Distances, method: str) -> Floats:
    if len(distances) < 2:
        return np.empty((0, 4))
    if len(distances) <= _MOST_MERGED_IN_PROCESS:
        return merging.merge(np.concatenate([*distances.condensed()]), len(distances), method)
    return _merge_in_subprocess(distances, method)


def _merge_in_subprocess(distances: Distances, method: str) -> Floats:
    command = [sys.executable, "-P", "-m", merging.__name__, method, str(len(distances))]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, pipesize=_PIPE_BYTES) as child:
        assert child.stdin
        try:
            for part in distances.condensed():
                child.stdin.write(part.data)
            output = _output_of(child)
        finally:
            child.kill()
    if not output:
        raise RuntimeError(f"the process that merges clusters ended with {child.returncode}")
    return np.frombuffer(output).reshape(-1, 4).copy()


def _output_of(child: "subprocess.Popen[bytes]") -> bytes:
    while True:
        check_cancelled()
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=_POLL_SECONDS)[0]


def cut(tree: Floats, k: int | None, distance: float | None) -> Ints:
    """Returns a number for each member's cluster. No merge at infinity is made."""
    from scipy.cluster.hierarchy import fcluster

    if not len(tree):
        return np.zeros(1, np.int64)
    if distance is not None:
        labels = fcluster(tree, min(distance, sys.float_info.max), "distance")
    else:
        # Going by the order of merges, and not their heights, gives exactly k despite ties.
        merges = min(len(tree) + 1 - (k or 1), np.isfinite(tree[:, 2]).sum())
        labels = fcluster(tree, merges, "monocrit", monocrit=np.arange(1.0, len(tree) + 1))
    return np.asarray(labels, np.int64)


def group_distance(distances: Distances, split: int, method: str) -> float:
    """Returns the height at which the members before `split` would merge with the rest."""
    if method == "kmeans":
        raise InvalidInput("`linkage` is one of single, complete, average, centroid and ward")
    check_linkage(distances, method)
    sizes = split, len(distances) - split
    pairs = math.prod(sizes)
    if method in _BY_MEANS:
        points = distances.points()
        left, right = means(points.matrix, np.repeat([0, 1], sizes))
        factor = math.sqrt(2 * pairs / len(distances)) if method == "ward" else 1.0
        return factor * float(np.linalg.norm(left - right)) / points.scale
    check_limit("the number of pairs", pairs, MATRIX_CELLS)
    if method == "average":
        return float(sum((block / pairs).sum() for block in distances.across(split)))
    extreme = np.min if method == "single" else np.max
    return float(extreme([extreme(block) for block in distances.across(split)]))
