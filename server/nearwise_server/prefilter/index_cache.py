"""Indexes built on demand, and kept usable while a collection's statistics move."""

import threading
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.lru import LruCache
from nearwise_server.items.rows import Rows
from nearwise_server.measures import bounds
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.prefilter.dense_distances import Framed, FramedEntry
from nearwise_server.prefilter.index import Index, build_index, resized

_INDEXES_KEPT = 4
# Stale numbers loosen the bounds. Past this ratio, renewing them costs less than the extra rows.
_MOST_DRIFT = 1.1
# A batch this large repays fresh sizes however little they have drifted.
_LARGE_BATCH = 256
# Sizes under additive KL are taken for a slightly smaller support, so deletes seldom spoil them.
_SUPPORT_MARGIN = 0.99


class Usable(NamedTuple):
    indexed: Index
    dot_factor: float = 1.0
    size_factor: float = 1.0


class _Entry:
    """One projection's index, and the statistics that its numbers were taken under."""

    def __init__(self, rows: Rows, chosen: Ints | None, projection: int) -> None:
        self._rows, self._chosen, self._projection = rows, chosen, projection
        self._lock = threading.Lock()
        self.index: Index | None = None
        self._basis = Formula(0, 0.0)
        self._drift: tuple[Floats, float, float] = (self._basis.gains, 1.0, 1.0)

    def usable(self, formula: Formula, batch: int) -> Usable:
        with self._lock:
            if self.index is None or self._is_spoilt(formula):
                self._rebase(formula)
                self.index = build_index(self._basis, self._projection, self._rows, self._chosen)
            if self._needs_sizes(self.index, formula, batch):
                self._rebase(formula)
                self.index = resized(self.index, self._basis, self._projection, self._rows)
            if self._projection == bounds.SATURATED and not formula.dense:
                return Usable(self.index, dot_factor=max(self._lengthening(formula), 1.0))
            least_gain = self._drift[1]
            return Usable(
                self.index, 1.0, least_gain**0.5 if self._projection == bounds.ROOTS else least_gain
            )

    def _rebase(self, formula: Formula) -> None:
        margin = _SUPPORT_MARGIN if self._projection == bounds.LOG_COUNTS else 1.0
        self._basis = formula._replace(live_features=max(formula.live_features * margin, 1.0))
        self._drift = (formula.gains, 1.0, 1.0)

    def _lengthening(self, formula: Formula) -> float:
        """Returns the most that BM25's saturated frequencies can have grown by."""
        then, now = self._basis, formula
        if now.length_scale != then.length_scale or not then.mean_length:
            return 1.0 if now.mean_length == then.mean_length else np.inf
        return now.mean_length / then.mean_length

    def _is_spoilt(self, formula: Formula) -> bool:
        """Says whether the stored vectors themselves are out of date."""
        if self._projection == bounds.SATURATED:
            drift = 1.0 if formula.dense else _MOST_DRIFT**0.5
            return not 1 / drift <= self._lengthening(formula) <= drift
        if self._projection == bounds.LOG_GAINS:
            return formula.gains is not self._basis.gains
        if not formula.dense or self._projection in (bounds.PRESENCE, bounds.UNBOUNDED):
            return False
        same_gains = np.array_equal(formula.gains, self._basis.gains)
        return not (same_gains and np.array_equal(formula.table, self._basis.table))

    def _needs_sizes(self, index: Index, formula: Formula, batch: int) -> bool:
        if self._projection == bounds.LOG_COUNTS and not formula.dimension:
            return not 1 <= formula.live_features / self._basis.live_features <= _MOST_DRIFT
        if formula.dense or self._projection not in (bounds.VALUES, bounds.ROOTS):
            return False
        if len(formula.gains) and formula.gains is not self._drift[0]:
            # A norm under TF-IDF has changed by no more than the IDF of some feature has.
            features = index.terms.features
            ratios = formula.gains[features] / self._basis.gains[features]
            self._drift = (
                formula.gains,
                float(ratios.min(initial=1)),
                float(ratios.max(initial=1)),
            )
        _, least, most = self._drift
        return most / least > (1 if batch >= _LARGE_BATCH else _MOST_DRIFT)


class IndexCache:
    """The indexes of some rows of one segment."""

    def __init__(self, rows: Rows, chosen: Ints | None = None) -> None:
        self._rows, self._chosen = rows, chosen
        self._entries: LruCache[_Entry] = LruCache(_INDEXES_KEPT)
        self._framed: LruCache[FramedEntry] = LruCache(_INDEXES_KEPT)

    @property
    def nbytes(self) -> int:
        indexes = [entry.index for entry in self._entries.values()]
        indexes += [entry.index for entry in self._framed.values()]
        return sum(index.nbytes for index in indexes if index)

    def framed(self, formula: Formula, geometry: Hashable) -> Framed:
        """As `usable`, for a distance between dense rows."""
        entry = self._framed.get(
            geometry,
            lambda: FramedEntry(self._rows, self._chosen),
        )
        return entry.framed(formula)

    def usable(self, formula: Formula, projection: int, batch: int) -> Usable:
        """Returns an index whose bounds hold under a formula, for `batch` queries to come."""
        entry = self._entries.get(
            _identity(formula, projection), lambda: _Entry(self._rows, self._chosen, projection)
        )
        return entry.usable(formula, batch)


def _identity(formula: Formula, projection: int) -> tuple[object, ...]:
    """Returns the parameters that stored vectors and sizes depend on."""
    if projection in (bounds.UNBOUNDED, bounds.PRESENCE):
        return (projection,)
    if projection in (bounds.VALUES, bounds.ROOTS):
        weighting = formula.binary, formula.sublinear, len(formula.gains) > 0
        scaled = len(formula.table) > f.SCALE
        centred = formula.code == f.PEARSON and formula.dimension
        return projection, weighting, scaled, centred, bounds.divides_by_size(formula)
    smoothing = formula.smoothing and (formula.smoothing, formula.strength, formula.dimension)
    return projection, smoothing, formula.alpha, formula.beta
