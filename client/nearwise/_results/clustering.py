"""The result of `cluster`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from nearwise._results import plots
from nearwise._results.details import Described
from nearwise._results.messages import read_floats, read_into, read_keys
from nearwise._results.rows import LazyRows
from nearwise._types import Floats, Ints
from nearwise.v1 import analysis_service_pb2 as pb
from nearwise.wire import get_array

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class KMeansFit:
    """How well k-means fits with one k. Look for a bend in `inertia`, and peaks in the others."""

    k: int
    inertia: float
    silhouette: float
    calinski_harabasz: float


class Clustering(Described, LazyRows[tuple[Any, int]]):
    """`ids` and their `labels`, which run from 0 to `k` - 1. It iterates as (id, label).

    A linkage gives `tree`, SciPy's linkage matrix over `ids`. k-means gives `inertia`, `centroids`
    with a row a cluster and a column for each of `features`, and in `fits` the figures of each k.
    """

    def __init__(self, reply: pb.ClusterResponse) -> None:
        super().__init__(getattr(reply, str(reply.WhichOneof("conventions"))))
        self.method: str = pb.ClusterMethod.Name(reply.method).rpartition("_")[2].lower()
        self.ids: list[Any] = read_keys(reply.ids).tolist()
        self.labels: Ints = get_array(reply.labels, np.int64)
        self.k = int(self.labels.max()) + 1
        self.fits = [read_into(KMeansFit, fit) for fit in reply.fits]
        self.features: list[Any] = read_keys(reply.features).tolist()
        self.inertia = next((fit.inertia for fit in self.fits if fit.k == self.k), None)
        self.tree: Floats | None = None
        self.centroids: Floats | None = None
        if self.fits:
            self.centroids = read_floats(reply.centroids).reshape(self.k, len(self.features))
        elif reply.tree or len(self.ids) == 1:
            self.tree = read_floats(reply.tree).reshape(-1, 4)

    def __len__(self) -> int:
        return len(self.ids)

    def _row(self, position: int) -> tuple[Any, int]:
        return self.ids[position], int(self.labels[position])

    @property
    def sizes(self) -> Ints:
        """The number of members of each cluster."""
        return np.bincount(self.labels)

    def groups(self) -> list[list[Any]]:
        """Returns the ids of each cluster."""
        groups: list[list[Any]] = [[] for _ in range(self.k)]
        for key, label in zip(self.ids, self.labels.tolist(), strict=True):
            groups[label].append(key)
        return groups

    def to_polars(self) -> "pl.DataFrame":
        """Returns the columns `id` and `label`."""
        import polars as pl

        return pl.DataFrame({"id": self.ids, "label": self.labels})

    def plot(self, path: plots.Destination = None, *, leaves: int = 40) -> "Figure":
        """Draws the dendrogram down to `leaves` groups, and saves it if `path` is given.

        For k-means with several k it draws the figures of each. With no tree it draws the sizes.
        """
        if self.tree is not None:
            title = f"{self.method.capitalize()} linkage, {self.details.measure}"
            return plots.dendrogram(self.tree, self.ids, self.labels, leaves, title, path)
        if len(self.fits) > 1:
            return plots.choice_of_k([vars(fit) for fit in self.fits], self.k, path)
        return plots.cluster_sizes(self.sizes, path)
