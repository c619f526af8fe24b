"""The values of a filter that lists very many."""

from collections.abc import Collection, Iterator
from typing import Any

import polars as pl

from nearwise_server.core.parallel import check_cancelled, spans

# Making this many Python objects holds the interpreter's lock for about a millisecond.
VALUES_A_STEP = 16_384


class LongList(Collection[Any]):
    """They stay in polars: building or hashing a set of them would hold up every other call.

    Two lists are never equal, so the results of their filters are not worth caching.
    """

    def __init__(self, series: pl.Series) -> None:
        self.series = series

    def __len__(self) -> int:
        return len(self.series)

    def __contains__(self, value: object) -> bool:
        return value in self.series

    def __iter__(self) -> Iterator[Any]:
        for start, stop in spans(len(self), VALUES_A_STEP):
            check_cancelled()
            yield from self.series[start:stop].to_list()
