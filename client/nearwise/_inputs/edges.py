"""The edges of a graph, from tuples, arrays, data frames, scipy or networkx."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._inputs import foreign
from nearwise._inputs.keys import Keys, as_keys, checked_keys
from nearwise._inputs.scalars import as_numbers
from nearwise._types import EdgesLike, Floats, Ints
from nearwise.v1 import graph_service_pb2
from nearwise.wire import put_array

_EXACT_IN_A_FLOAT = 2.0**53


@dataclass
class Edges:
    sources: Keys
    targets: Keys
    weights: Floats | None
    # The nodes that the input lists apart from its edges.
    nodes: Keys = field(default_factory=lambda: as_keys([], "nodes"))

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def nbytes(self) -> int:
        return self.sources.nbytes + self.targets.nbytes + 8 * len(self)

    def sizes(self) -> Ints:
        return self.sources.sizes() + self.targets.sizes() + 8

    def write(self, message: graph_service_pb2.Edges, span: slice) -> None:
        self.sources.write(message.sources, span)
        self.targets.write(message.targets, span)
        if self.weights is not None:
            put_array(message, "weights", self.weights[span])


def is_networkx(edges: object) -> bool:
    return foreign.is_instance(edges, "networkx", "Graph")


def as_edges(edges: EdgesLike, directed: bool, weight: str | None = None) -> Edges:
    """Reads edges. `weight` names the column, or the networkx attribute, of their lengths."""
    if is_networkx(edges):
        return _networkx_edges(edges, directed, weight)
    if foreign.is_scipy(edges):
        return _scipy_edges(edges)
    if foreign.is_frame(edges) or (
        isinstance(edges, dict) and {"source", "target"} <= edges.keys()
    ):
        return _frame_edges(foreign.columns_of(edges, "edges"), weight)
    rows = foreign.values_of(foreign.in_any_order(edges), "edges")
    if isinstance(rows, np.ndarray) and len(rows):
        return _array_edges(rows)
    return _tuple_edges(list(rows), weight)


def _checked(sources: Any, targets: Any, weights: Any = None) -> Edges:
    columns = [foreign.values_of(column, "edges") for column in (sources, targets)]
    if weights is not None:
        columns.append(foreign.values_of(weights, "edges"))
        weights = as_numbers(columns[2], lambda row: f"the weight of edges[{row}]")
    if len(set(map(len, columns))) > 1:
        raise InvalidInput("the columns of edges have different lengths")
    return Edges(
        checked_keys(columns[0], lambda row: f"the source of edges[{row}]"),
        checked_keys(columns[1], lambda row: f"the target of edges[{row}]"),
        weights,
    )


def _tuple_edges(rows: list[Any], weight: str | None) -> Edges:
    if not (set(map(type, rows)) <= {tuple, list} and set(map(len, rows)) <= {2, 3}):
        for position, row in enumerate(rows):
            if not isinstance(row, tuple | list | np.ndarray) or len(row) not in (2, 3):
                shapes = "(source, target) or (source, target, weight)"
                raise InvalidInput(f"edges[{position}] is {show(row)}, not {shapes}")
    weights = None
    if max(map(len, rows), default=2) == 3:
        weights = [row[2] if len(row) == 3 else 1 for row in rows]
        if any(issubclass(kind, Mapping) for kind in set(map(type, weights))):
            weights = _attribute(weights, weight)
    return _checked([row[0] for row in rows], [row[1] for row in rows], weights)


def _attribute(given: list[Any], weight: str | None) -> list[Any]:
    """Reads weights from dicts of attributes. An edge without one weighs 1."""
    if weight and not any(weight in each for each in given if isinstance(each, Mapping)):
        raise InvalidInput(f"no edge has the attribute {weight!r}")
    name = weight or "weight"
    return [each.get(name, 1) if isinstance(each, Mapping) else each for each in given]


def _array_edges(array: NDArray[Any]) -> Edges:
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise InvalidInput(f"edges has shape {array.shape}, not (m, 2) or (m, 3)")
    ends = array[:, :2]
    # Fractional weights make the whole array a float one.
    if (
        ends.dtype.kind == "f"
        and ((ends == np.trunc(ends)) & (abs(ends) < _EXACT_IN_A_FLOAT)).all()
    ):
        ends = ends.astype(np.int64)
    return _checked(ends[:, 0], ends[:, 1], array[:, 2] if array.shape[1] == 3 else None)


def _frame_edges(columns: dict[str, Any], weight: str | None) -> Edges:
    weight = weight or ("weight" if "weight" in columns else None)
    others = [name for name in columns if name != weight]
    is_named = "source" in columns and "target" in columns
    ends = ["source", "target"] if is_named else others[:2]
    if len(ends) < 2:
        raise InvalidInput("edges needs a source column and a target column")
    if weight is None and len(others) > 2:
        if len(others) > 3:
            raise InvalidInput(
                f"edges has the columns {', '.join(columns)}. Name the one of lengths with "
                "weight=..., or pass only the source and target columns."
            )
        (weight,) = set(others) - set(ends)
    weights = None if weight is None else foreign.pick(columns, weight, "edges")
    return _checked(columns[ends[0]], columns[ends[1]], weights)


def _scipy_edges(matrix: Any) -> Edges:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InvalidInput(f"edges has shape {matrix.shape}, but an adjacency matrix is square")
    entries = foreign.canonical_rows(matrix).tocoo()
    edges = _checked(entries.row, entries.col, entries.data)
    edges.nodes = as_keys(range(matrix.shape[0]), "nodes")
    return edges


def _networkx_edges(graph: Any, directed: bool, weight: str | None) -> Edges:
    both_ways = directed and not graph.is_directed()
    listed = (graph.to_directed(as_view=True) if both_ways else graph).edges(data=True)
    nodes = as_keys(list(graph), "nodes")
    edges = _tuple_edges(list(listed), weight)
    edges.nodes = nodes
    return edges
