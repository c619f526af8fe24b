"""The options of a search."""

import math
from dataclasses import dataclass

from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import Keys
from nearwise_server.core.limits import HITS_PER_QUERY, check_limit
from nearwise_server.items.filters import Where

DEFAULT_K = 10


@dataclass(frozen=True)
class SearchOptions:
    """Which hits a call wants. With a threshold and no k, all that reach it."""

    k: int | None = DEFAULT_K
    threshold: float | None = None
    where: Where | None = None
    exclude: Keys | None = None
    among: Keys | None = None

    def __post_init__(self) -> None:
        if self.k is not None:
            if self.k < 0:
                raise InvalidInput(f"`k` is {self.k}; it must not be negative")
            check_limit("`k`", self.k, HITS_PER_QUERY)
        if self.threshold is not None and math.isnan(self.threshold):
            raise InvalidInput("`threshold` is NaN")
