"""Coordinates in which a distance between dense rows is, or exceeds, a plain norm.

A space is centred on the rows that it is made for, so data far from the origin is pruned as well as
any. A space outlives the statistics that it was made under: when they move, distances have shrunk
by at most a known factor, and the bounds are lowered by that factor.
"""

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.items.rows import Rows
from nearwise_server.measures import formula as f
from nearwise_server.measures import gower
from nearwise_server.measures.bound_rules import Norm, norm_for
from nearwise_server.measures.coordinates import weighed
from nearwise_server.measures.covariance import whitening
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.haversine import on_globe

_SAMPLE_ROWS = 255
# Factors outside this range are lowered, which keeps a bound safe.
_SMALLEST_FACTOR, _LARGEST_FACTOR = 1e-300, 1e200
# Puts labels that differ at least 1 apart.
_LABEL_FACTOR = 2.0**40


def norm_ratio(formula: Formula, width: int) -> float:
    """Returns the least ratio of a formula's norm to the one that bounds it."""
    norm = norm_for(formula)
    if norm in (Norm.PEAK, Norm.MEAN):
        return 1.0
    return float(width ** min(1 / formula.alpha - (1 if norm == Norm.SUM else 0.5), 0))


class CentredSpace:
    def __init__(self, formula: Formula, rows: Rows) -> None:
        self._formula, self.norm = formula, norm_for(formula)
        sample = rows.take(np.arange(0, rows.height, -(-rows.height // _SAMPLE_ROWS)))
        values = self._values(sample)
        self.width: int = values.shape[1]
        self._factors = _factors(formula, self.width)
        self._whitening = whitening(formula.table) if formula.code == f.MAHALANOBIS else None
        self._last_drift: tuple[Floats, tuple[float, float]] | None = None
        self._centre, self.unit = self._middle(values), 1.0
        if self.norm in (Norm.SUM, Norm.PEAK):
            typical = np.sort(np.abs(self.coordinates(sample)).max(axis=1))[sample.height // 2]
            self.unit = float(np.clip(typical or 1.0, 1 / _LARGEST_FACTOR, _LARGEST_FACTOR))

    @np.errstate(over="ignore", invalid="ignore")
    def coordinates(self, rows: Rows) -> Floats:
        """Returns a matrix in units of `unit`. NaN is a missing value, or follows an overflow."""
        points = self._values(rows) - self._centre
        overflowed = np.isinf(points)
        points *= self._factors
        if overflowed.any():
            halves = self._values(rows) / 2 - self._centre / 2
            points = np.where(overflowed, halves * self._factors * 2, points)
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
        if self.norm == Norm.MEAN and not np.array_equal(
            formula.feature_weights, self._formula.feature_weights
        ):
            return 0.0, np.inf
        factors = _factors(formula, self.width)
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            ratios = factors / self._factors
        # Gower's gaps stop at 1, so a larger ratio cannot tighten its bound.
        return float(np.fmin.reduce(ratios, initial=1)), float(np.fmax.reduce(ratios, initial=1))

    @np.errstate(over="ignore", invalid="ignore")
    def _matrix_drift(self, table: Floats) -> tuple[float, float]:
        assert self._whitening is not None
        inverse = np.linalg.inv(self._whitening)
        back = inverse * (table[0] / self._factors)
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
            values = weighed(formula._replace(feature_weights=np.empty(0), unseen_weight=1.0), rows)
        matrix = values.reshape(rows.height, -1)
        if formula.code == f.HAVERSINE:
            return on_globe(matrix)
        if self.norm == Norm.MEAN and len(formula.feature_weights):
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
def _factors(formula: Formula, width: int) -> Floats:
    """Returns what each column's gap is multiplied by."""
    table = formula.table
    if formula.code == f.MAHALANOBIS:
        return np.array(table[0])
    if formula.code == f.GOWER:
        factors = np.where(table[f.SPREAD] > 0, table[f.SCALE] / table[f.SPREAD], 0)
        factors[table[gower.KIND] < gower.NUMERIC] = _LABEL_FACTOR
    else:
        factors = (
            formula.feature_weights[:width]
            if len(formula.feature_weights) > width
            else np.ones(width)
        )
        if len(table) > f.SCALE:
            factors = _kept_in_range(table[f.SCALE] / table[f.SPREAD])
        if len(table):
            factors = factors * root_of_weights(formula, table[f.WEIGHT])
    return _kept_in_range(factors)


@np.errstate(over="ignore")
def root_of_weights(formula: Formula, weights: Floats) -> Floats:
    """Returns the factors on the gaps that do what the weights do on their powers."""
    return _kept_in_range(weights if formula.alpha == np.inf else weights ** (1 / formula.alpha))


def _kept_in_range(factors: Floats) -> Floats:
    return np.where(factors < _SMALLEST_FACTOR, 0, np.minimum(factors, _LARGEST_FACTOR))
