"""What a recommender returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from nearwise._results.hits import Hits, HitsBatch, HitsPart
from nearwise._results.messages import read_keys
from nearwise._results.metadata import read_records, read_rows, with_metadata
from nearwise._results.rows import LazyRows
from nearwise.v1 import recommender_service_pb2 as pb
from nearwise.v1.values_pb2 import Table

if TYPE_CHECKING:
    import polars as pl


class Recommendations(Hits):
    """Recommended items, best first. It iterates as (id, score).

    `popular` says for each whether it is there for its popularity alone; those come last, and
    score 0. With `explain`, `because` has for each up to three of the visitor's own items.
    """

    def __init__(self, hits: Hits, because: list[list[Any]] | None = None) -> None:
        vars(self).update(vars(hits))
        self.popular: list[bool] = (hits.scores == 0).tolist()
        self.because = because

    def to_polars(self) -> "pl.DataFrame":
        """Returns the columns `id`, `score` and `popular`, then any `because` and metadata."""
        import polars as pl

        columns = [pl.Series("id", self.ids), pl.Series("score", self.scores)]
        return with_metadata(columns + _marks(columns, self.because), self.metadata)


class RecommendationsBatch(HitsBatch):
    """A sequence with one `Recommendations` a visitor, over the arrays of a `HitsBatch`."""

    def __init__(
        self, parts: list[HitsPart], count: int, conventions: Any, reasons: list[HitsPart] | None
    ) -> None:
        super().__init__(parts, count, conventions)
        self.flat_because: list[list[Any]] | None = None
        if reasons is not None:
            rows = HitsBatch(reasons, len(self.flat_ids), conventions) if reasons else ()
            self.flat_because = [row.ids for row in rows]

    def _row(self, position: int) -> Recommendations:
        span = slice(*self.offsets[position : position + 2].tolist())
        because = None if self.flat_because is None else self.flat_because[span]
        return Recommendations(super()._row(position), because)

    if TYPE_CHECKING:

        def __getitem__(self, index: Any) -> Any: ...
        def __iter__(self) -> Iterator[Recommendations]: ...

    def to_polars(self) -> "pl.DataFrame":
        """Returns one row a hit: `query` (its position), and the columns of `Recommendations`."""
        columns = super().to_polars().get_columns()[:3]
        return with_metadata(columns + _marks(columns[1:], self.flat_because), self.flat_metadata)


def _marks(columns: list[Any], because: list[list[Any]] | None) -> list[Any]:
    import polars as pl

    ids, scores = columns
    marks = [(scores == 0).alias("popular")]
    return marks if because is None else [*marks, pl.Series("because", because, pl.List(ids.dtype))]


class StoredEvents(LazyRows[tuple[Any, Any]]):
    """Events as a recommender holds them. It iterates as (user, item).

    `users`, `items`, `times` and `liked` are lists, as is `metadata` if it was asked for.
    """

    def __init__(self, parts: list[pb.StoredEvents], has_metadata: bool = False) -> None:
        self.users: list[Any] = []
        self.items: list[Any] = []
        self.times: list[Any] = []
        self.liked: list[bool] = []
        self.metadata: list[dict[str, Any]] | None = [] if has_metadata else None
        for part in parts:
            self.users += read_keys(part.users).tolist()
            self.items += read_keys(part.items).tolist()
            times = Table(columns=[part.times], row_count=len(part.liked))
            self.times += [row[part.times.name] for row in read_rows(times)]
            self.liked += part.liked
            if self.metadata is not None:
                self.metadata += read_records(part.metadata, len(part.liked))

    def __len__(self) -> int:
        return len(self.items)

    def _row(self, position: int) -> tuple[Any, Any]:
        return self.users[position], self.items[position]

    def to_polars(self) -> "pl.DataFrame":
        """Returns the columns `user`, `item`, `time` and `liked`, then any metadata."""
        import polars as pl

        named = {"user": self.users, "item": self.items, "time": self.times, "liked": self.liked}
        return with_metadata([pl.Series(*column) for column in named.items()], self.metadata)


@dataclass(frozen=True)
class RecommenderInfo:
    """A recommender's settings and size. `configure` takes back `**parameters`.

    Events count once for each pair of a user and an item, and items if they are liked or listed.
    """

    name: str
    user_count: int
    item_count: int
    event_count: int
    like_count: int
    user_type: Literal["string", "integer"] | None
    item_type: Literal["string", "integer"] | None
    time_type: Literal["timestamp", "number"] | None
    min_rating: float | None
    parameters: dict[str, Any]
    metadata_fields: dict[str, str]
    memory_bytes: int
    revision: int
