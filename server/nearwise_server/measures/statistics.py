"""What measures fit on a collection's live items. Each value is computed once a snapshot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from nearwise_server.core.arrays import Bools, Codes, Floats
from nearwise_server.core.evicting_cache import Cache
from nearwise_server.core.lazy import lazy
from nearwise_server.items.rows import Rows
from nearwise_server.measures.moments import Block, Moments
from nearwise_server.measures.recent_writes import Journal, Mark

_Result = TypeVar("_Result")

# Applied to sums of weights that would otherwise overflow.
_DOWNSCALE = 2.0**-64


class LiveRows(Protocol):
    @property
    def rows(self) -> Rows: ...
    @property
    def live(self) -> Bools: ...
    @property
    def live_weight(self) -> float: ...
    @property
    def blocks(self) -> list[Block]: ...


class _Pool(NamedTuple):
    """Each feature's total weight, at one place in the journal."""

    mark: Mark
    weights: Floats
    is_whole: bool


class Shares(Protocol):
    """The rows of a collection, which one process may hold or several may share."""

    def map(self, task: Callable[..., _Result], *arguments: Any) -> list[_Result]:
        """Returns task(parts, *arguments) from each process. A share may have no parts.

        The task is a module's function, and it, its arguments and its result may be pickled.
        """


@dataclass(frozen=True, eq=False)
class LocalShares:
    parts: Sequence[LiveRows]

    def map(self, task: Callable[..., _Result], *arguments: Any) -> list[_Result]:
        return [task(self.parts, *arguments)]


@dataclass(frozen=True, eq=False)
class Statistics:
    """Sums of integers are kept up by each write. Other sums are taken afresh, and cannot drift."""

    item_count: int
    frequencies: Codes  # How many live items have each feature.
    width: int  # The length of dense rows, or 0.
    shares: Shares
    journal: Journal = field(default_factory=Journal)

    @lazy
    def live_features(self) -> int:
        return self.width or int(np.count_nonzero(self.frequencies))

    @lazy
    def idf(self) -> Floats:
        """The IDF of each dense column, and last that of an unseen feature."""
        frequencies: Floats = np.append(self.frequencies, 0.0)
        return np.log((1 + self.item_count) / (1 + frequencies)) + 1

    @lazy
    def mean_length(self) -> tuple[float, float]:
        """The mean total weight of an item times a scale, and that scale."""
        weight, scale = sum(self.shares.map(_total_weight)), 1.0
        if weight > 1e300:
            weight, scale = float(self._pooled(_DOWNSCALE).sum()), _DOWNSCALE
        return weight / max(self.item_count, 1), scale

    @lazy
    def background(self) -> Floats:
        """(C + 1) / (T + 1) for pooled counts C with total T, and last an unseen feature's."""
        scale = self.mean_length[1]
        pooled = np.append(self._followed_pool() if scale == 1 else self._pooled(scale), 0.0)
        total = pooled.sum() + scale
        pooled += scale
        pooled /= total
        return pooled

    def moments(self, width: int) -> Moments:
        """Returns those of dense columns. `width` counts only while there is no item."""
        return self._moments if self.item_count else Moments(lambda *_: [], 0, width)

    @lazy
    def precision_tables(self) -> Cache[Floats]:
        """Mahalanobis' tables by shrinkage."""
        return Cache()

    @lazy
    def _moments(self) -> Moments:
        return Moments(partial(_ask_shares, self.shares), self.item_count, self.width)

    def _followed_pool(self) -> Floats:
        """Returns the pooled weights, from an earlier snapshot's if the journal leads back."""
        journal, cache = self.journal, self.journal.cache

        def make() -> _Pool:
            earlier = cache.find("pooled")
            if earlier and earlier.is_whole and len(earlier.weights) <= len(self.frequencies):
                entries = journal.since(earlier.mark)
                if entries is not None and _add_exactly(entries["weight"], 2.0**36):
                    pooled = np.zeros(len(self.frequencies))
                    pooled[: len(earlier.weights)] = earlier.weights
                    np.add.at(pooled, entries["feature"], entries["weight"])
                    return _Pool(journal.mark, pooled, True)
            pooled = self._pooled(1.0)
            return _Pool(journal.mark, pooled, _add_exactly(pooled, 2.0**52))

        def is_fresh(pool: _Pool) -> bool:
            return pool.mark == journal.mark and len(pool.weights) == len(self.frequencies)

        pooled: Floats = cache.get("pooled", make, is_fresh).weights
        return pooled

    def _pooled(self, scale: float) -> Floats:
        count = len(self.frequencies)
        return sum(self.shares.map(_pooled_weights, scale, count, self.width), np.zeros(count))


def _add_exactly(addends: Floats, limit: float) -> bool:
    """Says whether all are whole, and small enough that no sum in a journal's epoch is rounded."""
    return bool((addends == np.rint(addends)).all() and np.abs(addends).sum() < limit)


def _ask_shares(shares: Shares, *question: Any) -> list[Floats]:
    return [answer for answers in shares.map(_ask_blocks, *question) for answer in answers]


def _ask_blocks(
    parts: Sequence[LiveRows], method: Callable[..., Floats], *arguments: Any
) -> list[Floats]:
    return [method(block, *arguments) for part in parts for block in part.blocks]


def _total_weight(parts: Sequence[LiveRows]) -> float:
    return sum(part.live_weight for part in parts)


def _pooled_weights(parts: Sequence[LiveRows], scale: float, count: int, width: int) -> Floats:
    pooled = np.zeros(count)
    for part in parts:
        weights = part.rows.weights * scale * part.live.repeat(part.rows.lengths)
        if width:
            pooled += np.ascontiguousarray(weights.reshape(-1, width).T).sum(axis=1)
        else:
            pooled += np.bincount(part.rows.features, weights, count)
    return pooled
