"""A caller's table of edges, in any container, as `edge_table` reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput, show
from nearwise._inputs import edge_table, foreign
from nearwise._inputs.keys import Keys
from nearwise._inputs.scalars import as_list, as_numbers, is_missing
from nearwise._inputs.tables import raw_columns
from nearwise._types import Floats


@dataclass(frozen=True)
class EdgeColumns:
    """An `edge_table.EdgeTable` of a caller's own columns."""

    columns: dict[str, Any]
    row_count: int
    ends: tuple[Keys, ...] = ()  # Once they are known, for naming an edge in a refusal.

    @property
    def names(self) -> Sequence[str]:
        return list(self.columns)

    def __len__(self) -> int:
        return self.row_count

    def values(self, name: str) -> foreign.Values:
        return foreign.values_of(self.columns[name], "edges")

    def numbers(self, name: str) -> Floats:
        values = self.values(name)
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            return np.ma.filled(values.astype(np.float64, copy=False), np.nan)
        if not set(map(type, values)) <= {int, float}:
            values = [np.nan if is_missing(value) else value for value in values]
        return as_numbers(values, lambda row: f"the {name} of edges[{row}]")

    def labels(self, name: str) -> list[Any]:
        values = self.values(name)
        listed = as_list(values) if isinstance(values, np.ndarray) else values
        return [None if is_missing(value) else value for value in listed]

    def refuse(self, faulty: edge_table.Bools, name: str, fault: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            value = self.labels(name)[row]
            nodes = [show(end.to_list()[row]) for end in self.ends]
            edge = ", from {} to {},".format(*nodes) if nodes else ""
            raise InvalidInput(f"edge {row}{edge} has {name} {show(value)}, {fault}")

    def option(self, name: str) -> str:
        return f"{name}="


def as_edge_columns(edges: Any) -> EdgeColumns | None:
    """Returns None unless the edges are a frame, a series by pairs, or a dict of columns."""
    if foreign.is_instance(edges, "pandas", "Series") and edges.index.nlevels > 1:
        edges = edges.to_frame(edges.name or "weight")
    if foreign.is_frame(edges):
        columns = foreign.columns_of(edges, "edges")
        if foreign.is_instance(edges, "pandas", "DataFrame"):
            columns = _index_columns(edges.index, columns) | columns
        return EdgeColumns(columns, len(edges))
    # A dict from node to neighbours is no table, though its nodes may be named a and b.
    names = list(map(str, edges)) if isinstance(edges, dict) else []
    if any(pair not in (("a", "b"), ("i", "j")) for pair in edge_table.named_ends(names)):
        return EdgeColumns(*raw_columns(edges, "edges"))
    return None


def _index_columns(index: Any, columns: dict[str, Any]) -> dict[str, Any]:
    """Returns the named levels of a pandas index, in which OSMnx, for one, keeps the ends."""
    names, has_ends = index.names, bool(edge_table.named_ends(list(columns)))
    if index.nlevels > 1 and not any(names) and not has_ends:
        names = ["source", "target"]
    elif len(columns) > 1 and edge_table.are_positional(list(columns)):
        return {}
    return {str(name): index.get_level_values(level) for level, name in enumerate(names) if name}
