"""Descriptions of measures, collections and graphs. Their fields mirror those of the protos."""

from dataclasses import dataclass
from typing import Any, Literal

from nearwise._inputs.options import Analyzer
from nearwise._inputs.records import Attribute


@dataclass(frozen=True)
class MeasureInfo:
    """What a measure is: its formula, direction, range, unit and laws, and what it takes."""

    name: str
    formula: str
    larger_is_nearer: bool
    lowest: float
    highest: float
    unit: str
    symmetric: bool
    identity: bool
    metric: bool
    parameters: list[str]


@dataclass(frozen=True)
class CollectionInfo:
    """A collection's settings and size.

    `create_collection` takes back `kind`, `measure`, `analyzer`, `fields`, `store_text` and
    `**parameters`. The types of ids and features are None until the first is written. `schema`
    has the columns of records, and `columns` any names of the positions of vectors.
    """

    name: str
    kind: str
    measure: str
    parameters: dict[str, Any]
    analyzer: Analyzer
    item_count: int
    feature_count: int
    entry_count: int
    id_type: Literal["string", "integer"] | None
    feature_type: Literal["string", "integer"] | None
    metadata_fields: dict[str, str]
    schema: dict[str, Attribute]
    memory_bytes: int
    revision: int
    fields: dict[str, float]
    store_text: bool
    text_bytes: int
    columns: list[str]


@dataclass(frozen=True)
class IndexInfo:
    """A graph's distance index. Unless it is ready, plain search gives the same answers."""

    state: Literal["pending", "building", "ready", "over_budget", "disabled"]
    memory_bytes: int
    budget_bytes: int
    build_seconds: float
    method: Literal["tree", "landmarks"] | None
    reason: str
    """Why it was given up, if it was at this revision."""
    new_edge_count: int
    """The edges that are newer than its tree. They slow queries a little, until the next build."""


@dataclass(frozen=True)
class GraphInfo:
    """A graph's settings and size. Parallel edges count once."""

    name: str
    directed: bool
    node_count: int
    edge_count: int
    node_type: Literal["string", "integer"] | None
    weighted: bool
    memory_bytes: int
    index: IndexInfo
    revision: int
