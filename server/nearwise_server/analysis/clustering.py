"""Checks a request to cluster, and runs the method that it names."""

from dataclasses import dataclass, field

import numpy as np

from nearwise_server.analysis.distances import Distances
from nearwise_server.analysis.kmeans import Fit, kmeans
from nearwise_server.analysis.linkage import build_tree, check_linkage, cut, tree_bytes
from nearwise_server.analysis.points import means
from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import NO_KEYS, Keys
from nearwise_server.core.limits import KMEANS_RESTARTS, VALUES_OF_K, check_limit
from nearwise_server.core.memory import budget
from nearwise_server.measures.measure import check_range

DEFAULT_RESTARTS = 10
# Beyond this, single linkage at a distance leaves out the tree, which needs every distance.
_MOST_MEMBERS_WITH_TREE = 5000


@dataclass(frozen=True)
class Goal:
    method: str  # Empty to let the measure decide.
    ks: list[int]
    distance: float | None
    restarts: int | None
    seed: int

    def __post_init__(self) -> None:
        if bool(self.ks) == (self.distance is not None):
            raise InvalidInput("give either `k`, the number of clusters, or a `distance` to cut at")
        check_limit("the number of values of `k`", len(self.ks), VALUES_OF_K)
        check_range("distance", self.distance or 0, 0, np.inf)
        check_range("restarts", 1 if self.restarts is None else self.restarts, 1, KMEANS_RESTARTS)
        check_range("seed", self.seed, 0, np.inf)


@dataclass(frozen=True)
class Clusters:
    method: str
    labels: Ints
    tree: Floats = field(default_factory=lambda: np.empty(0))
    centroids: Floats = field(default_factory=lambda: np.empty(0))
    features: Keys = field(default_factory=lambda: NO_KEYS)
    fits: list[Fit] = field(default_factory=list)


def cluster(distances: Distances, goal: Goal) -> Clusters:
    if not len(distances):
        raise InvalidInput("there is nothing to cluster")
    for k in goal.ks:
        if not 1 <= k <= len(distances):
            raise InvalidInput(f"`k` is {k}; it must be from 1 to the {len(distances):,} members")
    suits_kmeans = goal.ks and distances.takes_means("kmeans")
    method = goal.method or ("kmeans" if suits_kmeans else "average")
    if method == "kmeans":
        return _by_kmeans(distances, goal)
    return _by_linkage(distances, goal, method)


def _by_kmeans(distances: Distances, goal: Goal) -> Clusters:
    distances.check_takes_means("kmeans")
    if not goal.ks:
        raise InvalidInput("kmeans needs `k`; only a linkage can be cut at a `distance`")
    points, ks = distances.points(), sorted(set(goal.ks))
    labels, fits = kmeans(points, ks, goal.restarts or DEFAULT_RESTARTS, goal.seed)
    labels = _renumbered(labels)
    centroids = means(points.shown, labels)
    return Clusters("kmeans", labels, centroids=centroids, features=points.features, fits=fits)


def _by_linkage(distances: Distances, goal: Goal, method: str) -> Clusters:
    check_linkage(distances, method)
    distances.check_symmetric()
    if len(goal.ks) > 1 or goal.restarts is not None:
        given = "a list of `k`" if len(goal.ks) > 1 else "`restarts`"
        raise InvalidInput(f"{given} is for kmeans, and the method is {method}")
    count = len(distances)
    needs_no_tree = method == "single" and count > _MOST_MEMBERS_WITH_TREE
    if needs_no_tree and goal.distance is not None:
        groups = distances.groups_within(goal.distance)
        if groups is not None:
            return Clusters(method, _renumbered(groups.astype(np.int64)))
    job = f"{method} linkage on a matrix of {count:,} by {count:,} distances"
    with budget.reserved(tree_bytes(count, method), job):
        tree = build_tree(distances, method)
    labels = cut(tree, goal.ks[0] if goal.ks else None, goal.distance)
    return Clusters(method, _renumbered(labels), tree)


def _renumbered(labels: Ints) -> Ints:
    """Numbers clusters in the order of their first members."""
    _, firsts, positions = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[positions]
