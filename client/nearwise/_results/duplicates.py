"""The result of `duplicates`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nearwise._inputs.foreign import offsets_of
from nearwise._results.details import Described
from nearwise._results.messages import joined, key_series, read_floats, read_keys
from nearwise._results.rows import LazyRows
from nearwise._types import Floats, Ints, KeyArray
from nearwise.v1 import duplicate_service_pb2 as pb
from nearwise.wire import get_array

if TYPE_CHECKING:
    import polars as pl


class Duplicates(Described, LazyRows[list[Any]]):
    """Groups of two or more: a sequence of lists of ids, each list in ascending order.

    The arrays `flat_ids`, `flat_groups` and `flat_scores` have one entry a member. A score is
    against the first of the member's group. `threshold` is the one that was used.
    """

    def __init__(self, replies: list[pb.FindDuplicatesResponse]) -> None:
        parts = [reply for reply in replies if reply.HasField("computed")]
        super().__init__(parts[0].computed)
        self.threshold: float = parts[0].threshold
        self.flat_ids: KeyArray = joined(read_keys(part.ids) for part in parts)
        self.flat_groups: Ints = joined(get_array(part.groups, np.int64) for part in parts)
        self.flat_scores: Floats = joined(read_floats(part.scores) for part in parts)
        self._offsets = offsets_of(np.bincount(self.flat_groups))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def _row(self, position: int) -> list[Any]:
        ids = self.flat_ids[self._offsets[position] : self._offsets[position + 1]]
        return ids.tolist()  # type: ignore[no-any-return]

    def to_polars(self) -> "pl.DataFrame":
        """Returns one row a member: `group`, `id` and `score`."""
        import polars as pl

        groups, scores = pl.Series("group", self.flat_groups), pl.Series("score", self.flat_scores)
        return pl.DataFrame([groups, key_series("id", self.flat_ids), scores])
