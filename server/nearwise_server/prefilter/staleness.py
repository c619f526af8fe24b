"""Keeps an index's bounds safe while the statistics that it was built under move.

Each class holds an index and its `basis`, the formula of that time. `usable` loosens the bounds by
as much as the statistics can have moved them, until renewing the index is the cheaper course.
"""

from __future__ import annotations

import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, Ints
from nearwise_server.core.hashing import ABSENT, position_of
from nearwise_server.core.lazy import lazy
from nearwise_server.jit.decorators import kernel
from nearwise_server.measures import bounds
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.recent_writes import Journal, Mark
from nearwise_server.prefilter.index import SegmentIndex

# Stale numbers loosen the bounds. Past these ratios, renewing them costs less than the extra rows.
_MOST_DRIFT, _MOST_VECTOR_DRIFT = 1.1, 1.05
# A batch this large repays fresh sizes however little they have drifted.
_LARGE_BATCH = 256
# Numbers under additive smoothing are taken for a smaller support, so deletes seldom spoil them.
_SUPPORT_MARGIN = 0.99
_FITTED = attrgetter("feature_weights", "table", "mean_length", "length_scale")


class Usable(NamedTuple):
    indexed: SegmentIndex
    dot_factor: float = 1.0
    size_factor: float = 1.0
    size_shift: float = 0.0


class Kept:
    """An index that depends on no statistics."""

    def __init__(self, index: SegmentIndex, projection: int, basis: Formula) -> None:
        self.index, self._projection, self._basis = index, projection, basis

    @staticmethod
    def basis_for(formula: Formula) -> Formula:
        return formula

    @property
    def nbytes(self) -> int:
        return self.index.nbytes

    def is_spoilt(self, formula: Formula) -> bool:
        """Says whether the stored vectors must be made again."""
        return False

    def needs_sizes(self, formula: Formula, journal: Journal | None, batch: int) -> bool:
        return False

    def usable(self, formula: Formula, journal: Journal | None) -> Usable:
        return Usable(self.index)


class _Exact(Kept):
    """An index that holds only under the very statistics of its basis."""

    def is_spoilt(self, formula: Formula) -> bool:
        then, now = map(_FITTED, (self._basis, formula))
        return not all(a is b or np.array_equal(a, b) for a, b in zip(then, now, strict=True))


class _Bm25(Kept):
    """A saturated frequency grows by no more than the mean length does."""

    def is_spoilt(self, formula: Formula) -> bool:
        return not 1 / _MOST_VECTOR_DRIFT <= self._lengthening(formula) <= _MOST_VECTOR_DRIFT

    def usable(self, formula: Formula, journal: Journal | None) -> Usable:
        return Usable(self.index, dot_factor=max(self._lengthening(formula), 1.0))

    def _lengthening(self, formula: Formula) -> float:
        then, now = self._basis, formula
        if now.length_scale != then.length_scale or not then.mean_length:
            return 1.0 if now.mean_length == then.mean_length else np.inf
        return now.mean_length / then.mean_length


class _Additive(Kept):
    """Its numbers hold for any support from the basis's up."""

    @staticmethod
    def basis_for(formula: Formula) -> Formula:
        return formula._replace(live_features=max(formula.live_features * _SUPPORT_MARGIN, 1.0))

    def is_spoilt(self, formula: Formula) -> bool:
        growth = max(formula.live_features, 1) / self._basis.live_features
        return not (formula.dimension or 1 <= growth <= _MOST_VECTOR_DRIFT)


class _TfIdf(Kept):
    """Stored vectors hold no IDF, and a norm has changed by no more than some feature's IDF has."""

    # A place in the journal, and the most that `_log_drift` has found up to there.
    _followed: tuple[Mark | None, float, float] = (None, 0.0, 0.0)

    def needs_sizes(self, formula: Formula, journal: Journal | None, batch: int) -> bool:
        least, most = self._ratios(formula, journal)
        return most > least * (1 if batch >= _LARGE_BATCH else _MOST_DRIFT)

    def usable(self, formula: Formula, journal: Journal | None) -> Usable:
        least = max(self._ratios(formula, journal)[0], 0.0)
        return Usable(self.index, 1.0, least**0.5 if self._projection == bounds.ROOTS else least)

    def _ratios(self, formula: Formula, journal: Journal | None) -> tuple[float, float]:
        """Bounds the ratios of IDF now to IDF then. Only features written since are looked at."""
        basis, terms, (mark, rise, fall) = self._basis, self.index.terms, self._followed
        if formula.frequencies is basis.frequencies:
            rise = fall = 0.0
        elif journal is None or journal.mark != mark:
            entries = journal.since(mark) if journal and mark else None
            if entries is None:
                features, rise, fall = terms.features, 0.0, 0.0
            else:
                features = entries["feature"].astype(np.int64)
            then = basis.frequencies, basis.unseen_weight
            found = _log_drift(terms.table, terms.features, features, *then, formula.frequencies)
            rise, fall = max(rise, found[0]), max(fall, found[1])
            self._followed = journal.mark if journal else None, rise, fall
        # No IDF is below 1, so the change in the number of items moves no ratio by more than this.
        growth = formula.unseen_weight - basis.unseen_weight
        return 1 + min(growth, 0) - rise, 1 + max(growth, 0) + fall


@kernel
def _log_drift(
    table: Codes, indexed: Ints, features: Ints, then: Codes, unseen_idf: float, now: Codes
) -> tuple[float, float]:
    """Returns the largest rise and fall of ln(1 + frequency), as shares of the feature's IDF."""
    rise = fall = 0.0
    for feature in features:
        is_known = feature < min(len(then), len(now))
        if not is_known or then[feature] == now[feature]:
            continue
        if position_of(table, indexed, feature) != ABSENT:
            before = math.log1p(then[feature])
            change = (math.log1p(now[feature]) - before) / (unseen_idf - before)
            rise, fall = max(rise, change), max(fall, -change)
    return rise, fall


class _Lifts(Kept):
    """A lift, ln(1 + own / background), grows by no more than its background shrinks."""

    _last: tuple[Formula, Usable, bool] | None = None

    @staticmethod
    def basis_for(formula: Formula) -> Formula:
        """Fixes the support, which the features of deleted rows would otherwise add to."""
        return formula._replace(dimension=_support(formula))

    def is_spoilt(self, formula: Formula) -> bool:
        return self._under(formula)[2]

    def usable(self, formula: Formula, journal: Journal | None) -> Usable:
        return self._under(formula)[1]

    def _under(self, formula: Formula) -> tuple[Formula, Usable, bool]:
        if formula.feature_weights is self._basis.feature_weights:
            return formula, Usable(self.index), False
        last, terms = self._last, self.index.terms
        if last is None or last[0].feature_weights is not formula.feature_weights:
            peaks = np.empty(len(terms.peaks))
            shift, loosening = _follow_background(
                terms.features, terms.peaks, *_background(self._basis), *_background(formula), peaks
            )
            index = self.index._replace(terms=terms._replace(peaks=peaks))
            is_spoilt = shift > self._most_shift or loosening > _MOST_VECTOR_DRIFT
            last = self._last = formula, Usable(index, size_shift=shift), bool(is_spoilt)
        return last

    @lazy
    def _most_shift(self) -> float:
        sizes = self.index.layout.sizes
        return (_MOST_VECTOR_DRIFT - 1) * abs(float(sizes[len(sizes) // 2])) if len(sizes) else 0.0


def _support(formula: Formula) -> float:
    return formula.dimension or max(formula.live_features, 1.0)


def _background(formula: Formula) -> tuple[Floats, float]:
    """Returns the background's weights, and the factor that makes them probabilities."""
    return formula.feature_weights, 1 / (1 + (_support(formula) - 1) * formula.unseen_weight)


@kernel
def _follow_background(
    features: Ints,
    peaks: Floats,
    then: Floats,
    then_factor: float,
    now: Floats,
    now_factor: float,
    raised: Floats,
) -> tuple[float, float]:
    """Writes peaks that hold under the new background.

    Returns the most that a row's size can have fallen by, and the mean ratio of the backgrounds.
    """
    shift = ratios = 0.0
    for term in range(len(features)):
        at = np.uint32(features[term])
        before, after = then[at] * then_factor, now[at] * now_factor
        raised[term], ratios = peaks[term] * max(before / after, 1.0), ratios + before / after
        if after > before:  # Background * lift rises with the background no more steeply than this.
            shift += (after - before) * peaks[term] ** 2 / (1 + peaks[term])
    return shift, ratios / max(len(features), 1)


def kind_for(formula: Formula, projection: int) -> type[Kept]:
    if projection in (bounds.PRESENCE, bounds.UNBOUNDED):
        return Kept
    if formula.dense:
        return _Exact
    if projection == bounds.SATURATED:
        return _Bm25
    if projection == bounds.LOG_LIFTS:
        return _Lifts
    if formula.smoothing:
        return _Additive if formula.smoothing == f.ADDITIVE else _Exact
    return _TfIdf if formula.by_frequency else Kept
