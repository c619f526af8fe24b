"""A numeric field as the boosts of a segment's rows.

Bounds are multiplied by the largest boost among the rows that they cover, so a few large boosts
would loosen them all. Once searches have repaid it, those rows get small indexes of their own, as
in a tiered index. They are searched first, and the segment's index then bounds only the rest.
"""

import weakref
from collections.abc import Callable

import numpy as np
import polars as pl

from nearwise_server.core.arrays import Bools, Codes, Floats
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.limits import LARGEST_BOOST
from nearwise_server.items.rows import Rows
from nearwise_server.prefilter.index import BLOCK
from nearwise_server.prefilter.index_cache import IndexCache
from nearwise_server.ranking.modifiers import NO_MODIFIERS, Modifiers

# The most rows above each cut, and how far a cut must lower the largest boost to be worth a tier.
_TIER_SHARES, _LEAST_GAIN = (1 / 64, 1 / 8), 1.25
_LEAST_ROWS_FOR_TIERS, _QUERIES_TO_REPAY_TIERS = 4096, 128


class Tier:
    """The rows that pass `mask`, or all. Without `indexes`, the segment's own serve them."""

    def __init__(
        self, boosts: Floats, mask: Bools | None = None, indexes: IndexCache | None = None
    ) -> None:
        self.mask, self.indexes = mask, indexes
        self._boosts = boosts if mask is None else np.where(mask, boosts, 0)
        self._last: tuple[Callable[[], Codes | None], Modifiers] = lambda: None, NO_MODIFIERS

    @property
    def nbytes(self) -> int:
        return self._boosts.nbytes + (self.indexes.nbytes if self.indexes else 0)

    def modifiers(self, rows: Codes) -> Modifiers:
        """Returns its boosts for an index that lays out these rows."""
        last_rows, modifiers = self._last
        if last_rows() is not rows:
            by_block = np.maximum.reduceat(self._boosts[rows], np.arange(0, len(rows), BLOCK))
            largest = float(by_block.max(initial=0))
            modifiers = Modifiers(self._boosts, by_block, NO_MODIFIERS.groups, largest)
            self._last = weakref.ref(rows), modifiers
        return modifiers


class Boosts:
    def __init__(self, frame: pl.DataFrame, field: str, rows: Rows) -> None:
        self._field, self._rows, self._queries = field, rows, 0
        column = frame.get_column(field, default=None)
        # Rows that were deleted may hold a type that the field no longer has.
        if column is None or not column.dtype.is_numeric():
            given: Floats = np.ones(frame.height)
        else:
            given = column.cast(pl.Float64).fill_null(1.0).to_numpy(writable=True)
        is_valid = (given >= 0) & (given <= LARGEST_BOOST)
        self._invalid = (~is_valid).nonzero()[0]
        self._invalid_values, self.values = given[self._invalid], np.where(is_valid, given, 0)
        self.untiered = self._tiers = [Tier(self.values)]

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + sum(
            tier.nbytes for tier in self._tiers if tier.mask is not None
        )

    def check(self, allowed: Bools, describe: Callable[[int], str]) -> None:
        """Refuses the boost of a row that could be a hit."""
        for at in allowed[self._invalid].nonzero()[0] if len(self._invalid) else ():
            raise InvalidInput(
                f"`boost` field {quote(self._field)} is {self._invalid_values[at]:g} in "
                f"{describe(self._invalid[at])}; it must be from 0 to {LARGEST_BOOST:g}"
            )

    def tiers(self, queries: int) -> list[Tier]:
        """Counts some queries to come, and returns the tiers to search for them, highest first."""
        self._queries += queries
        is_repaid = self._queries >= _QUERIES_TO_REPAY_TIERS
        if self._tiers is self.untiered and is_repaid and len(self.values) >= _LEAST_ROWS_FOR_TIERS:
            self._tiers = self._cut()
        return self._tiers

    def _cut(self) -> list[Tier]:
        values, tiers = self.values, []
        top = values.max()
        for cut in np.quantile(values, 1 - np.array(_TIER_SHARES), method="higher"):
            if top > _LEAST_GAIN * cut:
                mask = (values > cut) & (values <= top)
                tiers.append(Tier(values, mask, IndexCache(self._rows, mask.nonzero()[0])))
                top = cut
        return [*tiers, Tier(values, values <= top) if tiers else self.untiered[0]]
