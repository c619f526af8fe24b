"""The results of searches."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from nearwise._errors import show
from nearwise._inputs.foreign import offsets_of
from nearwise._results.details import Described
from nearwise._results.messages import joined, key_series, read_floats, read_keys
from nearwise._results.metadata import read_records, with_metadata
from nearwise._results.rows import LazyRows
from nearwise._results.texts import Text, read_text, with_text
from nearwise._types import Floats, Ints, KeyArray
from nearwise.v1 import search_service_pb2
from nearwise.wire import get_array

if TYPE_CHECKING:
    import polars as pl


class Hits(Described, LazyRows[tuple[Any, float]]):
    """The hits of one query, nearest first. It iterates as (id, score).

    `ids` is a list and `scores` an array. If they were asked for, `metadata` has one dict a hit,
    and `texts` one string, one dict by field, or None for an item that has no kept text.
    """

    def __init__(
        self,
        ids: list[Any],
        scores: Floats,
        metadata: list[dict[str, Any]] | None,
        conventions: Any,
        texts: list[Text] | None = None,
    ) -> None:
        super().__init__(conventions)
        self.ids = ids
        self.scores = scores
        self.metadata = metadata
        self.texts = texts

    def __len__(self) -> int:
        return len(self.ids)

    def _row(self, position: int) -> tuple[Any, float]:
        return self.ids[position], float(self.scores[position])

    def to_polars(self) -> "pl.DataFrame":
        """Returns the columns `id` and `score`, then any metadata and `text`."""
        import polars as pl

        columns = [pl.Series("id", self.ids), pl.Series("score", self.scores)]
        return with_text(with_metadata(columns, self.metadata), self.texts)


@dataclass(frozen=True)
class HitsPart:
    """One reply's share of the hits of many queries."""

    first_query: int
    counts: Ints
    ids: KeyArray
    scores: Floats
    metadata: list[dict[str, Any]] | None
    texts: list[Text] | None = None


def read_hits_part(
    rows: search_service_pb2.HitRows, offset: int, has_metadata: bool, has_text: bool = False
) -> HitsPart:
    """Reads a reply to a request whose first query is at `offset` among all the queries."""
    scores = read_floats(rows.scores)
    metadata = read_records(rows.metadata, len(scores)) if has_metadata else None
    counts = get_array(rows.counts, np.int64)
    texts = list(map(read_text, rows.texts)) if has_text else None
    return HitsPart(offset + rows.first_query, counts, read_keys(rows.ids), scores, metadata, texts)


class HitsBatch(Described, LazyRows[Hits]):
    """The hits of many queries: a sequence with one `Hits` a query, each made on demand.

    Query i has the hits from `offsets[i]` up to `offsets[i + 1]` of the arrays `flat_ids` and
    `flat_scores`, and of the lists `flat_metadata` and `flat_texts` if those were asked for.
    """

    def __init__(self, parts: list[HitsPart], query_count: int, conventions: Any) -> None:
        super().__init__(conventions)
        counts = np.zeros(query_count, np.int64)
        for part in parts:
            counts[part.first_query : part.first_query + len(part.counts)] += part.counts
        self.offsets: Ints = offsets_of(counts)
        self.flat_ids: KeyArray = joined(part.ids for part in parts)
        self.flat_scores: Floats = joined(part.scores for part in parts)
        self.flat_metadata: list[dict[str, Any]] | None = None
        if parts[0].metadata is not None:
            self.flat_metadata = [record for part in parts for record in part.metadata or ()]
        self.flat_texts: list[Text] | None = None
        if parts[0].texts is not None:
            self.flat_texts = [text for part in parts for text in part.texts or ()]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _row(self, position: int) -> Hits:
        span = slice(*self.offsets[position : position + 2].tolist())
        metadata = None if self.flat_metadata is None else self.flat_metadata[span]
        texts = None if self.flat_texts is None else self.flat_texts[span]
        return Hits(
            self.flat_ids[span].tolist(), self.flat_scores[span], metadata, self._conventions, texts
        )

    def _show(self, row: Hits) -> str:
        return show(row[:3])

    def to_polars(self) -> "pl.DataFrame":
        """Returns one row a hit: `query` (its position), `id` and `score`, then any metadata."""
        import polars as pl

        queries = pl.Series("query", np.repeat(np.arange(len(self)), np.diff(self.offsets)))
        columns = [queries, key_series("id", self.flat_ids), pl.Series("score", self.flat_scores)]
        return with_text(with_metadata(columns, self.flat_metadata), self.flat_texts)


@dataclass(frozen=True)
class Path:
    """A shortest path, both ends included. With no path, `nodes` is empty and `length` infinite."""

    nodes: list[Any]
    length: float


class Paths(Described, LazyRows[Path]):
    """One `Path` a pair of nodes, each made on demand.

    Path i has the nodes from `offsets[i]` up to `offsets[i + 1]` of `flat_nodes`.
    """

    def __init__(self, rows: HitsBatch) -> None:
        super().__init__(rows._conventions)
        self.offsets = rows.offsets
        self.flat_nodes = rows.flat_ids
        self.lengths: Floats = np.full(len(rows), math.inf)
        found = np.diff(rows.offsets) > 0
        self.lengths[found] = rows.flat_scores[rows.offsets[1:][found] - 1]

    def __len__(self) -> int:
        return len(self.lengths)

    def _row(self, position: int) -> Path:
        nodes = self.flat_nodes[self.offsets[position] : self.offsets[position + 1]]
        return Path(nodes.tolist(), float(self.lengths[position]))
