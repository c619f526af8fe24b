"""What the readers return, and how each result is stored."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

import nearwise as nw
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.table import described, type_name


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
    items: pl.Series | nw.SparseRows | nw.LongTable | NDArray[np.float64] | pl.DataFrame
    metadata: pl.DataFrame | None = None
    settings: dict[str, Any] = field(default_factory=dict)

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
            own = {name: own[name] for name in own.keys() & {"kind", "analyzer", "schema"}}
        return own | settings

    def _usual_settings(self) -> dict[str, Any]:
        match self.items:
            case np.ndarray():
                return {"kind": "dense", "measure": "cosine"}
            case pl.DataFrame():
                return {"kind": "records", "measure": "gower"}
            case pl.Series(dtype=pl.String):
                return {"measure": "cosine", "weighting": "tfidf"}
            case pl.Series() | nw.SparseRows(weights=None) | nw.LongTable(weight=None):
                return {"measure": "jaccard"}
        return {"measure": "cosine"}

    def _content(self) -> dict[str, Any]:
        if not isinstance(self.items, nw.LongTable):
            return {"ids": self.ids, "items": self.items, "metadata": self.metadata}
        # A long table's metadata is matched by an id column, whose name no field may have.
        key = free_name(self.items.id, self.metadata)
        items = replace(self.items, frame=self.items.frame.rename({self.items.id: key}), id=key)
        keyed = None if self.metadata is None else self.metadata.with_columns(self.ids.alias(key))
        return {"ids": None, "items": items, "metadata": keyed}

    def summary(self) -> dict[str, str]:
        summary = {} if self.metadata is None else {"metadata": described(self.metadata)}
        ids = f"{len(self.ids):,}, with {type_name(self.ids)} ids"
        return summary | {"kind": self._kind(), "items": ids}

    def _kind(self) -> str:
        match self.items:
            case np.ndarray():
                return f"dense vectors of {self.items.shape[1]:,} numbers"
            case pl.DataFrame():
                return f"records of {self.items.width:,} columns"
            case nw.LongTable(frame=frame):
                return f"sparse, from {len(frame):,} rows"
            case nw.SparseRows(features=features, weights=weights):
                return f"{'sets' if weights is None else 'sparse'}, with {len(features):,} entries"
        return "text" if self.items.dtype == pl.String else "lists of tokens"


@dataclass(frozen=True)
class FileGraph(_Result):
    """Edges, as `source`, `target` and perhaps `weight`, and any nodes declared apart from them."""

    edges: pl.DataFrame
    directed: bool
    nodes: pl.Series | None = None

    def create(self, client: nw.Client, name: str, **settings: Any) -> nw.Graph[Any]:
        """Makes a graph in one atomic step. Keywords go to `create_graph`."""
        return client.create_graph(name, self.edges, self.directed, nodes=self.nodes, **settings)

    def add_to(self, client: nw.Client, name: str) -> None:
        """Adds the edges and nodes to a graph in one atomic step."""
        client.graph(name).add_edges(self.edges, self.nodes)

    def summary(self) -> dict[str, str]:
        declared = [] if self.nodes is None else [self.nodes]
        nodes = pl.concat([self.edges["source"], self.edges["target"], *declared])
        return {
            "kind": "directed graph" if self.directed else "undirected graph",
            "nodes": f"{nodes.n_unique():,}, with {type_name(nodes)} ids",
            "edges": f"{len(self.edges):,}",
        }


def free_name(name: str, frame: pl.DataFrame | None) -> str:
    while frame is not None and name in frame.columns:
        name = f"_{name}"
    return name


def numbered_ids(source: Source, count: int) -> pl.Series:
    source.understood["id"] = "the row number, from 1"
    return pl.int_range(1, count + 1, eager=True)


def sparse_rows(sizes: ArrayLike, features: pl.Series, weights: Any = None) -> nw.SparseRows:
    offsets = np.cumulative_sum(np.asarray(sizes, np.int64), include_initial=True)
    return nw.SparseRows(offsets, features, weights)


def sets(source: Source, sizes: ArrayLike, members: pl.Series) -> nw.SparseRows:
    rows = sparse_rows(sizes, members)
    if repeats := len(repeated_pairs(entry_pairs(rows))):
        source.note(f"members listed again in the same set count once: {repeats:,}")
    return rows


def entry_pairs(rows: nw.SparseRows) -> pl.DataFrame:
    owners = np.repeat(np.arange(len(rows.offsets) - 1), np.diff(rows.offsets))
    return pl.DataFrame({"id": owners, "feature": rows.features})


def repeated_pairs(pairs: pl.DataFrame) -> pl.Series:
    """Returns the positions of the rows that are the same as an earlier one."""
    # Sorting hashes clears the usual file far sooner than grouping its rows would.
    hashes = pairs.hash_rows().to_numpy(writable=True)
    hashes.sort()
    if (hashes[1:] != hashes[:-1]).all():
        return pl.Series(dtype=pl.UInt32)
    return (~pairs.to_struct().is_first_distinct()).arg_true()
