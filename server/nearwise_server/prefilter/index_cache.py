"""Indexes built on demand, and kept usable while a collection's statistics move."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.cache import Cache
from nearwise_server.items.rows import Rows
from nearwise_server.measures import bounds
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.prefilter.dense_distances import CentredEntry, CentredIndex
from nearwise_server.prefilter.index import SegmentIndex, build_index, resized

# Stale numbers loosen the bounds. Past this ratio, renewing them costs less than the extra rows.
_MOST_DRIFT = 1.1
# A batch this large repays fresh sizes however little they have drifted.
_LARGE_BATCH = 256
# Sizes under additive KL are taken for a slightly smaller support, so deletes seldom spoil them.
_SUPPORT_MARGIN = 0.99


class Usable(NamedTuple):
    indexed: SegmentIndex
    dot_factor: float = 1.0
    size_factor: float = 1.0


class _Entry:
    """One projection's index, and the statistics that its numbers were taken under."""

    def __init__(self, index: SegmentIndex, projection: int, basis: Formula) -> None:
        self.index, self._projection, self._basis = index, projection, basis
        self._last_drift: tuple[Floats, float, float] = (basis.feature_weights, 1.0, 1.0)

    @property
    def nbytes(self) -> int:
        return self.index.nbytes

    def usable(self, formula: Formula) -> Usable:
        if self._projection == bounds.SATURATED and not formula.dense:
            return Usable(self.index, dot_factor=max(self._lengthening(formula), 1.0))
        least, _ = self._drift(formula)
        return Usable(self.index, 1.0, least**0.5 if self._projection == bounds.ROOTS else least)

    def _lengthening(self, formula: Formula) -> float:
        """Returns the most that BM25's saturated frequencies can have grown by."""
        then, now = self._basis, formula
        if now.length_scale != then.length_scale or not then.mean_length:
            return 1.0 if now.mean_length == then.mean_length else np.inf
        return now.mean_length / then.mean_length

    def is_spoilt(self, formula: Formula) -> bool:
        """Says whether the stored vectors themselves are out of date."""
        if self._projection == bounds.SATURATED:
            drift = 1.0 if formula.dense else _MOST_DRIFT**0.5
            return not 1 / drift <= self._lengthening(formula) <= drift
        if self._projection == bounds.LOG_LIFTS:
            return formula.feature_weights is not self._basis.feature_weights
        if not formula.dense or self._projection in (bounds.PRESENCE, bounds.UNBOUNDED):
            return False
        same_weights = np.array_equal(formula.feature_weights, self._basis.feature_weights)
        return not (same_weights and np.array_equal(formula.table, self._basis.table))

    def needs_sizes(self, formula: Formula, batch: int) -> bool:
        if self._projection == bounds.LOG_COUNTS and not formula.dimension:
            return not 1 <= formula.live_features / self._basis.live_features <= _MOST_DRIFT
        least, most = self._drift(formula)
        return most / least > (1 if batch >= _LARGE_BATCH else _MOST_DRIFT)

    def _drift(self, formula: Formula) -> tuple[float, float]:
        """A norm under TF-IDF has changed by no more than the IDF of some feature has."""
        idf, last = formula.feature_weights, self._last_drift
        if formula.dense or self._projection not in (bounds.VALUES, bounds.ROOTS) or not len(idf):
            return 1.0, 1.0
        if idf is not last[0]:
            features = self.index.terms.features
            ratios = idf[features] / self._basis.feature_weights[features]
            least, most = float(ratios.min(initial=1)), float(ratios.max(initial=1))
            last = self._last_drift = idf, least, most
        return last[1:]


class IndexCache:
    """The indexes of some rows of one segment."""

    def __init__(self, rows: Rows, chosen: Ints | None = None) -> None:
        self._rows, self._chosen = rows, chosen
        self._entries: Cache[_Entry] = Cache()
        self._centred: Cache[CentredEntry] = Cache()

    @property
    def nbytes(self) -> int:
        return self._entries.nbytes + self._centred.nbytes

    def centred(self, formula: Formula, geometry: Hashable) -> CentredIndex:
        """As `usable`, for a distance between dense rows."""
        return self._centred.get(
            geometry,
            lambda: CentredEntry(formula, self._rows, self._chosen),
            lambda entry: entry.is_fresh(formula),
        ).usable(formula)

    def usable(self, formula: Formula, projection: int, batch: int) -> Usable:
        """Returns an index whose bounds hold under a formula, for `batch` queries to come."""
        key = _identity(formula, projection)
        return self._entries.get(
            key,
            lambda: self._renewed(self._entries.find(key), formula, projection),
            lambda entry: not (entry.is_spoilt(formula) or entry.needs_sizes(formula, batch)),
        ).usable(formula)

    def _renewed(self, stale: _Entry | None, formula: Formula, projection: int) -> _Entry:
        margin = _SUPPORT_MARGIN if projection == bounds.LOG_COUNTS else 1.0
        basis = formula._replace(live_features=max(formula.live_features * margin, 1.0))
        if stale is None or stale.is_spoilt(formula):
            index = build_index(basis, projection, self._rows, self._chosen)
        else:
            index = resized(stale.index, basis, projection, self._rows)
        return _Entry(index, projection, basis)


def _identity(formula: Formula, projection: int) -> tuple[object, ...]:
    """Returns the parameters that stored vectors and sizes depend on."""
    if projection in (bounds.UNBOUNDED, bounds.PRESENCE):
        return (projection,)
    if projection in (bounds.VALUES, bounds.ROOTS):
        weighting = formula.binary, formula.sublinear, len(formula.feature_weights) > 0
        scaled = len(formula.table) > f.SCALE
        centred = formula.code == f.PEARSON and formula.dimension
        return projection, weighting, scaled, centred, bounds.divides_by_size(formula)
    smoothing = formula.smoothing and (formula.smoothing, formula.strength, formula.dimension)
    return projection, smoothing, formula.alpha, formula.beta
