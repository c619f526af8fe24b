"""The options of a search."""

import math
from dataclasses import dataclass, replace

from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import Keys
from nearwise_server.core.limits import HITS_PER_QUERY, check_limit
from nearwise_server.items.filters import Where

DEFAULT_K = 10
# A grouped heap is searched from end to end for each row, so a larger one would be too slow.
_LARGEST_GROUPED_HEAP = 1024


@dataclass(frozen=True)
class SearchOptions:
    """Which hits a call wants. With a threshold and no k, all that reach it."""

    k: int | None = DEFAULT_K
    threshold: float | None = None
    where: Where | None = None
    exclude: Keys | None = None
    among: Keys | None = None
    offset: int = 0
    boost: str | None = None  # A metadata field, as is `group_by`.
    group_by: str | None = None
    per_group: int = 1

    def __post_init__(self) -> None:
        if self.k is not None:
            if self.k < 0:
                raise InvalidInput(f"`k` is {self.k}; it must not be negative")
            check_limit("`k`", self.k, HITS_PER_QUERY)
        if self.offset < 0:
            raise InvalidInput(f"`offset` is {self.offset}; it must not be negative")
        if self.offset:
            check_limit("`offset` + `k`", self.offset + (self.k or 0), HITS_PER_QUERY)
        if self.per_group < 1:
            raise InvalidInput(f"`per_group` is {self.per_group}; it must be at least 1")
        if self.threshold is not None and math.isnan(self.threshold):
            raise InvalidInput("`threshold` is NaN")

    def for_heaps(self) -> "SearchOptions":
        """Returns what heaps must collect, for `pages.py` to cut the wanted hits from."""
        depth = self.k and self.k + self.offset
        if self.group_by is not None and (depth is None or depth > _LARGEST_GROUPED_HEAP):
            return replace(self, k=None, offset=0, group_by=None)
        return replace(self, k=depth, offset=0) if self.offset else self
