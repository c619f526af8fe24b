"""The edges of a graph, from tuples, arrays, data frames, scipy or networkx."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput, show
from nearwise._inputs import edge_table, foreign
from nearwise._inputs.edge_columns import EdgeColumns, as_edge_columns
from nearwise._inputs.keys import Keys, as_keys, checked_keys
from nearwise._inputs.scalars import as_numbers, check_text, is_missing
from nearwise._inputs.tables import raw_columns
from nearwise._types import EdgesLike, Floats, Ints
from nearwise.v1 import graph_service_pb2
from nearwise.wire import put_array


@dataclass
class Edges:
    sources: Keys
    targets: Keys
    weights: Floats | None
    # The nodes that the input lists apart from its edges.
    nodes: Keys = field(default_factory=lambda: as_keys([], "nodes"))
    directed: bool | None = None  # None if the input does not say.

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


@dataclass(frozen=True)
class EdgeOptions:
    """What a caller says of its edges. The first three name columns or attributes."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    default_weight: float | None = None

    def __post_init__(self) -> None:
        for option in "source", "target", "weight":
            if (name := getattr(self, option)) is not None:
                check_text(name, option)
        if self.default_weight is not None:
            as_numbers([self.default_weight], lambda _: "default_weight")


def depends_on_direction(edges: EdgesLike) -> bool:
    """Says whether edges may read differently for a directed graph. Plain tuples do not."""
    if isinstance(edges, list | tuple) and edges:
        first = edges[0]
        return type(first) not in (tuple, list) or any(isinstance(e, Mapping) for e in first)
    return foreign.is_frame(edges) or not isinstance(edges, list | tuple | set | np.ndarray)


def as_edges(edges: EdgesLike, directed: bool | None, options: EdgeOptions) -> Edges:
    """Reads edges for a graph that is `directed`, or whose direction is left to them."""
    if foreign.is_scipy(edges):
        return _scipy_edges(edges)
    if foreign.is_instance(edges, "networkx", "Graph"):
        nodes = as_keys(list(edges), "nodes")
        return replace(_view_edges(edges.edges(data=True), directed, options), nodes=nodes)
    if type(edges).__module__.startswith("networkx.") and "Edge" in type(edges).__name__:
        return _view_edges(edges, directed, options)
    if _is_adjacency_frame(edges):
        return _adjacency_edges(edges)
    if (table := as_edge_columns(edges)) is not None:
        return _table_edges(table, directed, options)
    rows = foreign.values_of(foreign.in_any_order(edges), "edges")
    if isinstance(rows, np.ndarray) and len(rows):
        if rows.ndim != 2 or rows.shape[1] not in (2, 3):
            raise InvalidInput(f"edges has shape {rows.shape}, not (m, 2) or (m, 3)")
        weights = {"weight": rows[:, 2]} if rows.shape[1] == 3 else {}
        return _listed_edges(rows[:, 0], rows[:, 1], weights, directed, options)
    return _row_edges(list(rows), directed, options)


def _view_edges(view: Any, directed: bool | None, options: EdgeOptions) -> Edges:
    """Reads one of networkx's views of edges, whose class says what its tuples hold."""
    kind = type(view).__name__
    if options.weight and callable(view):
        return _view_edges(view(data=True), directed, options)
    rows = [row[:2] + row[3:] for row in view] if "Multi" in kind and view.keys else list(view)
    is_directed = kind.startswith(("Out", "In"))
    if directed and not is_directed:
        rows += [(row[1], row[0], *row[2:]) for row in rows]
    # networkx's own direction holds, whatever an attribute such as `oneway` says.
    return replace(_row_edges(rows, False, options), directed=is_directed)


def _row_edges(rows: list[Any], directed: bool | None, options: EdgeOptions) -> Edges:
    if rows and edge_table.named_ends(getattr(rows[0], "_fields", ())):
        rows = [row._asdict() if hasattr(row, "_fields") else row for row in rows]
    if rows and isinstance(rows[0], Mapping):
        return _table_edges(EdgeColumns(*raw_columns(rows, "edges")), directed, options)
    if not (set(map(type, rows)) <= {tuple, list} and set(map(len, rows)) <= {2, 3}):
        rows = [_checked_row(row, position) for position, row in enumerate(rows)]
    attributes: dict[str, Any] = {}
    if max(map(len, rows), default=2) == 3:
        attributes["weight"] = thirds = [row[2] if len(row) == 3 else None for row in rows]
        if any(issubclass(kind, Mapping) for kind in set(map(type, thirds))):
            bare = options.weight or "weight"
            dicts = [each if isinstance(each, Mapping) else {bare: each} for each in thirds]
            found = raw_columns(dicts, "edges")[0].items()
            attributes = {str(k): v for k, v in found if any(each is not None for each in v)}
        else:
            options = replace(options, weight="none" if options.weight == "none" else None)
    sources, targets = [row[0] for row in rows], [row[1] for row in rows]
    return _listed_edges(sources, targets, attributes, directed, options)


def _checked_row(row: Any, position: int) -> Any:
    is_row = isinstance(row, tuple | list | np.ndarray)
    if is_row and len(row) == 4 and isinstance(row[3], Mapping):
        return row[0], row[1], row[3]  # The third is a multigraph's key.
    if not is_row or len(row) not in (2, 3):
        shapes = "(source, target) or (source, target, weight)"
        raise InvalidInput(f"edges[{position}] is {show(row)}, not {shapes}")
    return row


def _listed_edges(
    sources: Any, targets: Any, others: dict[str, Any], directed: bool | None, options: EdgeOptions
) -> Edges:
    """Reads edges whose ends are known, beside their other columns."""
    table = EdgeColumns(others, len(sources))
    weight = edge_table.choose_weight(table, (), options.weight) if len(table) else None
    table = replace(table, ends=(_nodes(sources, "source"), _nodes(targets, "target")))
    return _edges(table, np.ones(len(table), np.bool_), weight, directed, options)


def _table_edges(table: EdgeColumns, directed: bool | None, options: EdgeOptions) -> Edges:
    ends = edge_table.choose_ends(table, options.source, options.target, options.weight, directed)
    weight = edge_table.choose_weight(table, ends, options.weight)
    sources, targets = _nodes(table.values(ends[0]), "source"), table.values(ends[1])
    is_edge = ~_gaps(targets)
    if not is_edge.all():
        if weight:
            table.refuse(~is_edge & ~np.isnan(table.numbers(weight)), ends[1], edge_table.HALF_EDGE)
        # A row without a target is a lone node, and its source stands in until it is left out.
        pairs = zip(table.labels(ends[1]), sources.to_list(), strict=True)
        targets = [source if target is None else target for target, source in pairs]
    table = replace(table, ends=(sources, _nodes(targets, "target")))
    return _edges(table, is_edge, weight, directed, options)


def _gaps(values: foreign.Values) -> edge_table.Bools:
    if isinstance(values, np.ndarray):
        return np.ma.getmaskarray(values) | np.ma.filled(values != values, False)
    if set(map(type, values)) <= {str, int}:
        return np.zeros(len(values), np.bool_)
    return np.array(list(map(is_missing, values)), np.bool_)


def _nodes(values: foreign.Values, end: str) -> Keys:
    """Reads one end. Whole floats pass: a gap, or weights in the same array, make them of ints."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind == "f" and _are_whole(values).all():
            values = values.astype(np.int64)
    elif any(issubclass(kind, float) for kind in set(map(type, values))):
        values = [int(v) if isinstance(v, float) and _are_whole(v) else v for v in values]
    return checked_keys(values, lambda row: f"the {end} of edges[{row}]")


def _are_whole(numbers: Any) -> Any:
    exact_below = 2.0 ** (np.finfo(np.asarray(numbers).dtype).nmant + 1)
    return (numbers == np.trunc(numbers)) & (abs(numbers) < exact_below)


def _edges(
    table: EdgeColumns,
    is_edge: edge_table.Bools,
    weight: str | None,
    directed: bool | None,
    options: EdgeOptions,
) -> Edges:
    arcs = edge_table.read_arcs(table, is_edge, weight, options.default_weight, directed)
    sources, targets = table.ends
    if len(arcs.forward) == len(sources) and not len(arcs.backward):
        return Edges(sources, targets, arcs.weights, directed=arcs.directed)
    ends = as_keys(sources.to_list() + targets.to_list(), "the ends of edges")
    starts, stops = arcs.positions(len(sources))
    lone = np.setdiff1d(np.arange(len(ends)), np.append(starts, stops))
    return Edges(ends.take(starts), ends.take(stops), arcs.weights, ends.take(lone), arcs.directed)


def _is_adjacency_frame(edges: Any) -> bool:
    """Says whether a pandas frame was given the same labels for its rows and its columns."""
    if not foreign.is_instance(edges, "pandas", "DataFrame"):
        return False
    is_labelled = not foreign.is_instance(edges.columns, "pandas", "RangeIndex")
    return is_labelled and bool(edges.index.equals(edges.columns))


def _adjacency_edges(frame: Any) -> Edges:
    nodes, width = as_keys(frame.index, "nodes"), len(frame)
    matrix = as_numbers(frame.to_numpy(), lambda cell: f"edges[{cell // width}, {cell % width}]")
    matrix = np.nan_to_num(matrix.reshape(width, width), posinf=0, neginf=-np.inf)
    rows, columns = np.nonzero(matrix)
    directed = bool((matrix != matrix.T).any())
    return Edges(nodes.take(rows), nodes.take(columns), matrix[rows, columns], nodes, directed)


def _scipy_edges(matrix: Any) -> Edges:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InvalidInput(f"edges has shape {matrix.shape}, but an adjacency matrix is square")
    entries = foreign.canonical_rows(matrix).tocoo()
    weights = as_numbers(entries.data, lambda entry: f"entry {entry} of edges")
    nodes = as_keys(range(matrix.shape[0]), "nodes")
    return Edges(_nodes(entries.row, "source"), _nodes(entries.col, "target"), weights, nodes)
