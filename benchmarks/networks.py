"""The graphs that are benchmarked: real ones from a folder, or generated ones of their kinds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import Delaunay


@dataclass(frozen=True)
class Network:
    """Nodes are 0, 1, 2 and so on, and no edge is a loop or has a parallel one."""

    name: str
    directed: bool
    weighted: bool
    node_count: int
    edges: np.ndarray  # Rows of source, target and weight. An undirected edge is listed once.

    @cached_property
    def arcs(self) -> np.ndarray:
        return self.edges if self.directed else np.vstack((self.edges, self.edges[:, [1, 0, 2]]))

    @cached_property
    def matrix(self) -> csr_array:
        sources, targets, weights = self.arcs.T.astype(np.int32)
        return csr_array((weights.astype(float), (sources, targets)), (self.node_count,) * 2)


def _network(name: str, rows: np.ndarray, directed: bool = False) -> Network:
    weighted = rows.shape[1] == 3
    weights = rows[:, 2] if weighted else np.ones(len(rows), int)
    nodes, ends = np.unique(rows[:, :2], return_inverse=True)
    edges = np.column_stack((ends if directed else np.sort(ends), weights))[weights.argsort()]
    edges = edges[np.unique(edges[:, 0] * len(nodes) + edges[:, 1], return_index=True)[1]]
    return Network(name, directed, weighted, len(nodes), edges[edges[:, 0] != edges[:, 1]])


def _generated_roads(count: int) -> np.ndarray:
    """Joins random points by the sides of their triangles, without each triangle's longest."""
    points = np.random.default_rng(0).random((count, 2))
    points = points[np.lexsort((points[:, 0], points[:, 1].round(2)))]
    corners = Delaunay(points).simplices
    sides = np.sort(np.stack((corners, np.roll(corners, 1, axis=1)), axis=2), axis=2)
    lengths = np.linalg.norm(points[sides[..., 0]] - points[sides[..., 1]], axis=2)
    codes = sides[..., 0].astype(int) * count + sides[..., 1]
    kept = ~np.isin(codes, codes[np.arange(len(codes)), lengths.argmax(axis=1)])
    return np.column_stack((sides[kept], 1 + lengths[kept] * 1e5)).astype(int)


def roads(data: Path | None) -> Iterator[Network]:
    """Yields the largest first."""
    if data is None:
        yield _network("generated roads", _generated_roads(50_000))
        return
    for name, file in (("New York", "USA-road-d.NY.gr.gz"), ("Rome", "rome99.gr")):
        rows = np.loadtxt(data / "roads" / file, int, comments=["c", "p"], usecols=(1, 2, 3))
        yield _network(f"{name} roads", rows, directed=name == "Rome")


def social(data: Path | None) -> Iterator[Network]:
    if data is None:
        generated = nx.dual_barabasi_albert_graph(30_000, 1, 12, 0.7, seed=0)
        yield _network("generated friends", np.array(generated.edges))
        return
    folder = data / "graphs"
    github = np.loadtxt(folder / "musae-github-edges.csv.gz", int, delimiter=",", skiprows=1)
    yield _network("GitHub users", github)
    yield _network("Enron e-mail", np.loadtxt(folder / "email-Enron.txt.gz", int))
    # Taken as directed, this one keeps NetworKit building for minutes.
    yield _network("Slashdot, undirected", np.loadtxt(folder / "soc-Slashdot0902.txt.gz", int))
