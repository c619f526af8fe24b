"""Seeded k-means by scikit-learn, with the restarts spread over the cores."""

import math
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from nearwise_server.analysis.points import Matrix, Points
from nearwise_server.core.arrays import Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.parallel import CORES, check_cancelled, in_parallel

_SILHOUETTE_SAMPLE = 2000
# Each running start holds copies of the points and of the centres.
_POINT_COPIES, _CENTRE_COPIES = 3, 4

# The caller is told of this, in a refusal.
warnings.filterwarnings("ignore", "Number of distinct clusters")


@dataclass(frozen=True)
class Fit:
    k: int
    inertia: float
    silhouette: float
    calinski_harabasz: float


def kmeans_bytes(points: Points, k: int) -> int:
    centres = k * len(points.features) * _CENTRE_COPIES
    return int(8 * (CORES + 1) * (points.matrix.size * _POINT_COPIES + centres))


def kmeans(points: Points, ks: list[int], restarts: int, seed: int) -> tuple[Ints, list[Fit]]:
    """Returns the labels of the k with the best silhouette, and the figures of every k."""
    matrix, count = points.matrix, points.matrix.shape[0]
    if not len(points.features):
        raise InvalidInput("k-means needs features, and these items are all empty")
    random = np.random.default_rng(seed)
    seeds = random.integers(1 << 32, size=restarts).tolist()
    sample = random.permutation(count)[: _SILHOUETTE_SAMPLE if len(ks) > 1 else 0]
    total, labels, fits = _total_scatter(matrix), [], []
    for k in ks:
        model = _best_model(matrix, k, seeds)
        labels.append(model.labels_.astype(np.int64))
        if (found := len(np.unique(labels[-1]))) < k:
            raise InvalidInput(f"`k` is {k}, but there are only {found} distinct points")
        within = np.float64(model.inertia_)
        with np.errstate(all="ignore"):
            ratio = (total - within) * (count - k) / (within * (k - 1)) if k > 1 else math.nan
            inertia = within / points.scale / points.scale
        fits.append(Fit(k, inertia, _silhouette(matrix[sample], labels[-1][sample]), ratio))
    best = np.nan_to_num([fit.silhouette for fit in fits], nan=-math.inf).argmax()
    return labels[best], fits


def _best_model(matrix: Matrix, k: int, seeds: list[int]) -> Any:
    from sklearn.cluster import KMeans

    models = (KMeans(k, n_init=1, random_state=seed) for seed in seeds)
    starts = in_parallel(lambda model: _fit(model, matrix), models)
    best = min(starts, key=lambda model: model.inertia_)
    check_cancelled()
    # Starts stop early. Going on until no item moves makes each centre its cluster's mean.
    return _fit(KMeans(k, init=best.cluster_centers_, n_init=1, tol=0), matrix)


def _fit(model: Any, matrix: Matrix) -> Any:
    # On one thread the order of every sum is fixed, so a seed always gives the same result.
    with _thread_pools().limit(limits=1):
        return model.fit(matrix)


@cache
def _thread_pools() -> Any:
    """Found once scikit-learn has loaded its own. Each thread sets the size of its OpenMP pool."""
    pools = ThreadpoolController()
    pools.limit(limits=1, user_api="blas")
    return pools.select(user_api="openmp")


def _total_scatter(matrix: Matrix) -> float:
    from sklearn.utils.sparsefuncs import mean_variance_axis

    is_dense = isinstance(matrix, np.ndarray)
    variances = matrix.var(axis=0) if is_dense else mean_variance_axis(matrix, 0)[1]
    return float(variances.sum() * matrix.shape[0])


def _silhouette(matrix: Matrix, labels: Ints) -> float:
    from sklearn.metrics import silhouette_score

    if not 1 < len(np.unique(labels)) < len(labels):
        return math.nan
    # Its distances come from dot products, which lose digits far from the origin.
    centred = matrix - matrix.mean(axis=0) if isinstance(matrix, np.ndarray) else matrix
    return float(silhouette_score(centred, labels))
