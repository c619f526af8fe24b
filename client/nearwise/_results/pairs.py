"""The result of a join."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from nearwise._results.details import Described
from nearwise._results.messages import joined, key_series, read_floats, read_keys
from nearwise._results.metadata import read_records, with_metadata
from nearwise._results.rows import LazyRows
from nearwise._types import Floats, KeyArray
from nearwise.v1 import search_service_pb2 as pb

if TYPE_CHECKING:
    import polars as pl

_Records: TypeAlias = list[dict[str, Any]] | None


class Pairs(Described, LazyRows[tuple[Any, Any, float]]):
    """The pairs of a join, grouped by left item. It iterates as (left id, right id, score).

    `left` and `right` are lists, made on first use from `left_array` and `right_array`.
    `left_metadata` and `right_metadata` have one dict a pair, if that was asked for.
    """

    def __init__(
        self,
        left: KeyArray,
        right: KeyArray,
        scores: Floats,
        conventions: Any,
        left_metadata: _Records = None,
        right_metadata: _Records = None,
    ) -> None:
        super().__init__(conventions)
        self.left_array, self.right_array, self.scores = left, right, scores
        self.left_metadata, self.right_metadata = left_metadata, right_metadata

    @cached_property
    def left(self) -> list[Any]:
        return self.left_array.tolist()  # type: ignore[no-any-return]

    @cached_property
    def right(self) -> list[Any]:
        return self.right_array.tolist()  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[tuple[Any, Any, float]]:
        return zip(self.left, self.right, self.scores.tolist(), strict=True)

    def _row(self, position: int) -> tuple[Any, Any, float]:
        arrays = (self.left_array, self.right_array, self.scores)
        left, right, score = (array.item(position) for array in arrays)
        return left, right, score

    def to_polars(self) -> "pl.DataFrame":
        """Returns `left`, `right` and `score`, then any metadata as `left_NAME`, `right_NAME`."""
        import polars as pl

        ends = [key_series("left", self.left_array), key_series("right", self.right_array)]
        records = [
            {f"left_{name}": value for name, value in left.items()}
            | {f"right_{name}": value for name, value in right.items()}
            for left, right in zip(self.left_metadata or (), self.right_metadata or (), strict=True)
        ]
        return with_metadata([*ends, pl.Series("score", self.scores)], records)


def read_pairs(reply: pb.JoinResponse, has_metadata: bool) -> Pairs:
    scores = read_floats(reply.scores)
    tables = (reply.left_metadata, reply.right_metadata) if has_metadata else ()
    records = (read_records(table, len(scores)) for table in tables)
    return Pairs(read_keys(reply.left), read_keys(reply.right), scores, reply.computed, *records)


def join_pairs(parts: list[Pairs]) -> Pairs:
    sides = () if parts[0].left_metadata is None else ("left_metadata", "right_metadata")
    return Pairs(
        joined(part.left_array for part in parts),
        joined(part.right_array for part in parts),
        joined(part.scores for part in parts),
        parts[0]._conventions,
        *([record for part in parts for record in getattr(part, side)] for side in sides),
    )
