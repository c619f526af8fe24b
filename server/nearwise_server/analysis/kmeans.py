"""Seeded k-means, with the restarts spread over the cores."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from nearwise_server.analysis.lloyd import Lloyd, Solution, Steps
from nearwise_server.analysis.points import Matrix, Points
from nearwise_server.core.arrays import Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import CORES, check_cancelled, in_parallel

_SILHOUETTE_SAMPLE = 2000
# A start stops once its centres shift by less than this share of a feature's variance.
_TOLERANCE = 1e-4
_TURN_SECONDS = 0.05


@dataclass(frozen=True)
class Fit:
    k: int
    inertia: float
    silhouette: float
    calinski_harabasz: float


def kmeans(points: Points, ks: list[int], restarts: int, seed: int) -> tuple[Ints, list[Fit]]:
    """Returns the labels of the k with the best silhouette, and the figures of every k."""
    matrix, count = points.matrix, points.matrix.shape[0]
    if not len(points.features):
        raise InvalidInput("k-means needs features, and these items are all empty")
    random = np.random.default_rng(seed)
    seeds = random.integers(1 << 32, size=restarts).tolist()
    sample = random.permutation(count)[: _SILHOUETTE_SAMPLE if len(ks) > 1 else 0]
    if isinstance(matrix, np.ndarray):
        matrix = matrix - matrix.mean(axis=0)
    total, labels, fits = _total_scatter(matrix), [], []
    for k in ks:
        solution = _best_solution(Lloyd(matrix, k), seeds, _TOLERANCE * total / _cells(matrix))
        labels.append(solution.labels)
        if (found := len(np.unique(labels[-1]))) < k:
            raise InvalidInput(f"`k` is {k}, but there are only {found} distinct points")
        within = np.float64(solution.inertia)
        with np.errstate(all="ignore"):
            ratio = (total - within) * (count - k) / (within * (k - 1)) if k > 1 else math.nan
            inertia = within / points.scale / points.scale
        fits.append(Fit(k, inertia, _silhouette(matrix[sample], labels[-1][sample]), ratio))
    best = np.nan_to_num([fit.silhouette for fit in fits], nan=-math.inf).argmax()
    return labels[best], fits


def _best_solution(lloyd: Lloyd, seeds: list[int], tolerance: float) -> Solution:
    starts = _in_turns(lloyd.run(seed, tolerance) for seed in seeds)
    # Starts end in no set order, so a tie goes to the first seed.
    _, best = min(starts, key=lambda start: (start[1].inertia, start[0]))
    # Starts stop early. Going on until no item moves makes each centre its cluster's mean.
    [(_, refined)] = _in_turns([lloyd.refine(best.centres, 0)])
    return refined


def _in_turns(runs: Iterable[Steps[Solution]]) -> Iterator[tuple[int, Solution]]:
    """Advances a run on each core, a short turn at a time, and yields each with its number."""
    waiting = enumerate(runs)
    active: dict[int, Steps[Solution]] = {}
    while active := active | dict(islice(waiting, CORES - len(active))):
        check_cancelled()
        outcomes = list(in_parallel(_take_turn, active.values(), is_long=True))
        for number, solution in zip(list(active), outcomes, strict=True):
            if solution:
                del active[number]
                yield number, solution


def _take_turn(run: Steps[Solution]) -> Solution | None:
    deadline = time.monotonic() + _TURN_SECONDS
    try:
        while time.monotonic() < deadline:
            next(run)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    return None


def _cells(matrix: Matrix) -> int:
    return math.prod(matrix.shape)


def _total_scatter(matrix: Matrix) -> float:
    """Dense rows are already centred."""
    if isinstance(matrix, np.ndarray):
        return float(np.einsum("ij,ij->", matrix, matrix))
    count, means = matrix.shape[0], matrix.mean(axis=0)
    zeros = count - np.bincount(matrix.indices, minlength=len(means))
    return float(((matrix.data - means[matrix.indices]) ** 2).sum() + zeros @ means**2)


def _silhouette(matrix: Matrix, labels: Ints) -> float:
    if not 1 < len(np.unique(labels)) < len(labels):
        return math.nan
    from sklearn.metrics import silhouette_score

    return float(silhouette_score(matrix, labels))
