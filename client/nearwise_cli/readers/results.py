"""What the readers return, and how each result is stored."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

import nearwise as nw
from nearwise_cli.readers.cells import flattened, in_parallel
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.wording import counted, described, type_name

_NOT_OF_THE_MEASURE = {"kind", "analyzer", "schema", "fields", "store_text"}


@dataclass(frozen=True, kw_only=True)
class _Result:
    # How the file was read, and anything in it that was skipped or had to be interpreted.
    understood: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FileItems(_Result):
    """Texts, token lists, sparse rows, dense vectors or records, with a row of metadata an id.

    `settings` has the keywords of `create_collection` that suit them.
    """

    ids: pl.Series
    items: pl.Series | nw.SparseRows | NDArray[np.float64] | pl.DataFrame | list[Any]
    metadata: pl.DataFrame | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    columns: list[str] | None = None  # The names of the vectors' positions.

    def create(self, client: nw.Client, name: str, **settings: Any) -> nw.Collection[Any]:
        """Makes a collection of the items in one atomic step. Keywords override `settings`."""
        return client.create_collection(name, **self._content(), **self.chosen(**settings))

    def add_to(self, client: nw.Client, name: str) -> None:
        """Upserts the items into a collection in one atomic step."""
        client.collection(name).upsert(**self._content())

    def chosen(self, **settings: Any) -> dict[str, Any]:
        """Returns the settings after overrides. Another measure starts without our parameters."""
        own = self._usual_settings() | self.settings
        if settings.get("measure", own["measure"]) != own["measure"]:
            own = {name: own[name] for name in own.keys() & _NOT_OF_THE_MEASURE}
        return own | settings

    def _usual_settings(self) -> dict[str, Any]:
        match self.items:
            case np.ndarray():
                return {"kind": "dense", "measure": "cosine"}
            case pl.DataFrame():
                return {"kind": "records", "measure": "gower"}
            case pl.Series(dtype=pl.String | pl.Struct):
                return {"measure": "cosine", "weighting": "tfidf"}
            case pl.Series() | nw.SparseRows(weights=None):
                return {"measure": "jaccard"}
        return {"measure": "cosine"}

    def _content(self) -> dict[str, Any]:
        items = self.items
        if self.columns and isinstance(items, np.ndarray):
            items = pl.DataFrame(items, self.columns, orient="row")
        return {"ids": self.ids, "items": items, "metadata": self.metadata}

    def summary(self) -> dict[str, str]:
        summary = {} if self.metadata is None else {"metadata": described(self.metadata)}
        ids = f"{len(self.ids):,}, with {type_name(self.ids)} ids"
        return summary | {"kind": self._kind(), "items": ids}

    def _kind(self) -> str:
        match self.items:
            case np.ndarray():
                return f"dense vectors of {counted(self.items.shape[1], 'number')}"
            case pl.DataFrame():
                return f"records of {counted(self.items.width, 'column')}"
            case nw.SparseRows(features=features, weights=weights):
                return f"{'sets' if weights is None else 'sparse'}, with {len(features):,} entries"
        is_text = isinstance(self.items, list) or self.items.dtype in (pl.String, pl.Struct)
        return "text" if is_text else "lists of tokens"


@dataclass(frozen=True)
class FileGraph(_Result):
    """Edges, as `source`, `target` and perhaps `weight`, and any nodes declared apart from them."""

    edges: pl.DataFrame
    directed: bool
    nodes: pl.Series | None = None
    says_directed: bool | None = None  # None if neither the file nor an option says.

    def create(self, client: nw.Client, name: str, **settings: Any) -> nw.Graph[Any]:
        """Makes a graph in one atomic step. Keywords go to `create_graph`."""
        return client.create_graph(name, self.edges, self.directed, nodes=self.nodes, **settings)

    def add_to(self, client: nw.Client, name: str) -> None:
        """Adds the edges and nodes to a graph in one atomic step."""
        graph, edges = client.graph(name), self.edges
        if self.says_directed is not None and self.says_directed != graph.info().directed:
            if self.says_directed:
                raise nw.InvalidInput(
                    f"the file's edges are directed, but {name!r} is not; pass --undirected"
                )
            turned = edges.with_columns(source="target", target="source")
            edges = pl.concat([edges, turned])
        graph.add_edges(edges, self.nodes)

    def summary(self) -> dict[str, str]:
        declared = [] if self.nodes is None else [self.nodes]
        nodes = pl.concat([self.edges["source"], self.edges["target"], *declared])
        return {
            "kind": "directed graph" if self.directed else "undirected graph",
            "nodes": f"{nodes.n_unique():,}, with {type_name(nodes)} ids",
            "edges": f"{len(self.edges):,}",
        }


def numbered_ids(source: Source, count: int) -> pl.Series:
    source.understood["id"] = "the row number, from 1"
    return pl.int_range(1, count + 1, eager=True)


def sparse_rows(sizes: ArrayLike, features: pl.Series, weights: Any = None) -> nw.SparseRows:
    offsets = np.cumulative_sum(np.asarray(sizes, np.int64), include_initial=True)
    return nw.SparseRows(offsets, features, weights)


def sets(source: Source, lists: pl.Series) -> nw.SparseRows:
    if repeats := repeats_in(lists).sum():
        source.note(f"members listed again in the same set count once: {repeats:,}")
    return sparse_rows(lists.list.len().fill_null(0), flattened(lists))


def repeats_in(lists: pl.Series) -> pl.Series:
    """Counts the entries of each list that are the same as an earlier one."""
    return in_parallel(lists, pl.first().list.len() - pl.first().list.n_unique())
