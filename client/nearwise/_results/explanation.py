"""The result of `explain`."""

from typing import TYPE_CHECKING, Any

from nearwise._results.details import Described
from nearwise._results.messages import joined, read_floats, read_keys
from nearwise._results.rows import LazyRows
from nearwise._types import Floats
from nearwise.v1 import compare_service_pb2

if TYPE_CHECKING:
    import polars as pl


class Explanation(Described, LazyRows[tuple[Any, float]]):
    """A pair's `score` split by feature, largest first. It iterates as (feature, contribution).

    `contributions` and `rest`, the share of the features that neither item has, add up to the
    score before any transform. `left` and `right` hold each feature's raw weights.
    """

    def __init__(self, replies: list[compare_service_pb2.ExplainResponse]) -> None:
        super().__init__(replies[0].computed)
        self.score: float = replies[0].score
        self.rest: float = replies[0].rest
        self.features: list[Any] = joined(read_keys(each.features) for each in replies).tolist()
        self.contributions: Floats = joined(read_floats(each.contributions) for each in replies)
        self.left: Floats = joined(read_floats(each.left) for each in replies)
        self.right: Floats = joined(read_floats(each.right) for each in replies)

    def __len__(self) -> int:
        return len(self.features)

    def _row(self, position: int) -> tuple[Any, float]:
        return self.features[position], float(self.contributions[position])

    def to_polars(self) -> "pl.DataFrame":
        """Returns the columns `feature`, `contribution`, `left` and `right`."""
        import polars as pl

        named = {"feature": self.features, "contribution": self.contributions}
        return pl.DataFrame({**named, "left": self.left, "right": self.right})
