"""A batch of queries, with the ids that each leaves out."""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Ints
from nearwise_server.measures.scorer import Side
from nearwise_server.ranking.exclusions import NO_EXCLUSIONS, Exclusions


class Queries(NamedTuple):
    side: Side
    own_ids: Codes  # For each query an id code to leave out, or NO_ID.
    excluded: Exclusions = NO_EXCLUSIONS
    # For each query, which of the filters of `Plan.with_filters` is its own. Or else empty.
    filters: Codes = np.empty(0, np.int32)

    def between(self, start: int, stop: int) -> "Queries":
        side, excluded = self.side.between(start, stop), self.excluded.between(start, stop)
        return Queries(side, self.own_ids[start:stop], excluded, self.filters[start:stop])

    def take(self, chosen: Ints) -> "Queries":
        side = Side(self.side.rows.take(chosen), str)
        filters = self.filters[chosen] if len(self.filters) else self.filters
        return Queries(side, self.own_ids[chosen], self.excluded.take(chosen), filters)
