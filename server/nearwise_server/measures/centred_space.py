"""Coordinates in which a distance between dense rows is, or exceeds, a plain norm.

A frame is centred on the rows that it is made for, so data far from the origin filters as well as
any. It outlives the statistics that it was made under: when they move, distances have shrunk by at
most a known factor, and the bounds follow that.
"""

from enum import IntEnum

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.items.rows import Rows
from nearwise_server.measures import formula as f
from nearwise_server.measures import gower
from nearwise_server.measures.coordinates import weighed
from nearwise_server.measures.covariance import whitening
from nearwise_server.measures.formula import Formula

_SAMPLE_ROWS = 255
# Gains outside this range are lowered, which keeps a bound safe.
_SMALLEST_GAIN, _LARGEST_GAIN = 1e-300, 1e200
# Puts labels that differ at least 1 apart.
_LABEL_GAIN = 2.0**40
# From this order on, the largest gap bounds a norm better than the Euclidean one does.
_NEARLY_CHEBYSHEV = 8


class Norm(IntEnum):
    SQUARES = 0  # Euclidean.
    SUM = 1  # Of absolute gaps.
    PEAK = 2  # The largest gap.
    MEAN = 3  # Gower's: of the gaps that are not missing, each 1 at most.


def norm_for(formula: Formula) -> Norm:
    if formula.code == f.GOWER:
        return Norm.MEAN
    if formula.alpha < 2:
        return Norm.SUM
    return Norm.SQUARES if formula.alpha < _NEARLY_CHEBYSHEV else Norm.PEAK


def norm_ratio(formula: Formula, width: int) -> float:
    """Returns the least ratio of a formula's norm to the one that bounds it."""
    norm = norm_for(formula)
    if norm in (Norm.PEAK, Norm.MEAN):
        return 1.0
    return float(width ** min(1 / formula.alpha - (1 if norm == Norm.SUM else 0.5), 0))


class Frame:
    def __init__(self, formula: Formula, rows: Rows) -> None:
        self._formula, self.width = formula, rows.longest
        self.norm = norm_for(formula)
        self._gains = _gains(formula, self.width)
        self._whitening = whitening(formula.table) if formula.code == f.MAHALANOBIS else None
        self._last_drift: tuple[Floats, tuple[float, float]] | None = None
        sample = rows.take(np.arange(0, rows.height, -(-rows.height // _SAMPLE_ROWS)))
        self._centre, self.unit = self._middle(self._values(sample)), 1.0
        if self.norm in (Norm.SUM, Norm.PEAK):
            typical = np.sort(np.abs(self.coordinates(sample)).max(axis=1))[sample.height // 2]
            self.unit = float(np.clip(typical or 1.0, 1 / _LARGEST_GAIN, _LARGEST_GAIN))

    @np.errstate(over="ignore", invalid="ignore")
    def coordinates(self, rows: Rows) -> Floats:
        """Returns a matrix in units of `unit`. NaN is a missing value, or follows an overflow."""
        points = self._values(rows) - self._centre
        overflowed = np.isinf(points)
        points *= self._gains
        if overflowed.any():
            halves = self._values(rows) / 2 - self._centre / 2
            points = np.where(overflowed, halves * self._gains * 2, points)
        if self.unit != 1:
            points /= self.unit
        return points if self._whitening is None else points @ self._whitening

    def drift(self, formula: Formula) -> tuple[float, float]:
        """Returns the least and the greatest ratio of a norm under a formula to one here."""
        if formula.code == f.MAHALANOBIS:
            last = self._last_drift
            if last is None or not np.array_equal(last[0], formula.table):
                last = self._last_drift = formula.table, self._matrix_drift(formula.table)
            return last[1]
        if self.norm == Norm.MEAN and not np.array_equal(formula.gains, self._formula.gains):
            return 0.0, np.inf
        gains = _gains(formula, self.width)
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            ratios = gains / self._gains
        # Gower's gaps stop at 1, so it gains nothing from a larger ratio.
        return float(np.fmin.reduce(ratios, initial=1)), float(np.fmax.reduce(ratios, initial=1))

    @np.errstate(over="ignore", invalid="ignore")
    def _matrix_drift(self, table: Floats) -> tuple[float, float]:
        assert self._whitening is not None
        inverse = np.linalg.inv(self._whitening)
        back = inverse * (table[0] / self._gains)
        if not np.isfinite(stretch := back @ table[1:] @ back.T).all():
            return 0.0, np.inf
        # Both the definition and the coordinates round in proportion to the condition number.
        condition = np.square(inverse).sum() * np.square(self._whitening).sum()
        least, most = np.linalg.eigvalsh(stretch)[[0, -1]]
        return float(np.sqrt(max(least - condition * 2.0**-48, 0))), float(np.sqrt(most))

    def _values(self, rows: Rows) -> Floats:
        """Returns the rows after all that is not linear in them."""
        formula, values = self._formula, rows.weights
        if formula.binary or formula.sublinear:
            values = weighed(formula._replace(gains=np.empty(0), default_gain=1.0), rows)
        matrix = values.reshape(rows.height, self.width)
        if self.norm == Norm.MEAN and len(formula.gains):
            gower.place(formula, matrix := matrix.copy())
        return matrix

    def _middle(self, sample: Floats) -> Floats:
        """Returns each column's median, which no outlier moves. Labels keep their 0."""
        middle = np.count_nonzero(~np.isnan(sample), axis=0) // 2
        medians: Floats = np.nan_to_num(np.sort(sample, axis=0)[middle, np.arange(self.width)])
        if self.norm == Norm.MEAN:
            medians[self._formula.table[gower.KIND] < gower.NUMERIC] = 0
        return medians


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _gains(formula: Formula, width: int) -> Floats:
    """Returns what each column's gap is multiplied by."""
    table = formula.table
    if formula.code == f.MAHALANOBIS:
        return np.array(table[0])
    if formula.code == f.GOWER:
        gains = np.where(table[f.SPREAD] > 0, table[f.SCALE] / table[f.SPREAD], 0)
        gains[table[gower.KIND] < gower.NUMERIC] = _LABEL_GAIN
    else:
        gains = formula.gains[:width] if len(formula.gains) > width else np.ones(width)
        if len(table) > f.SCALE:
            gains = _kept_in_range(table[f.SCALE] / table[f.SPREAD])
        if len(table):
            gains = gains * root_of_weights(formula, table[f.WEIGHT])
    return _kept_in_range(gains)


@np.errstate(over="ignore")
def root_of_weights(formula: Formula, weights: Floats) -> Floats:
    """Returns the factors on the gaps that do what the weights do on their powers."""
    return _kept_in_range(weights if formula.alpha == np.inf else weights ** (1 / formula.alpha))


def _kept_in_range(gains: Floats) -> Floats:
    return np.where(gains < _SMALLEST_GAIN, 0, np.minimum(gains, _LARGEST_GAIN))
