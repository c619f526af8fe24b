"""The table that Mahalanobis reads: a scale for each column, then the precision matrix."""

import math
from collections.abc import Sequence

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.limits import check_limit
from nearwise_server.measures.moments import Moments, scales_for

MAHALANOBIS_WIDTH = 2048

# Beyond this, once the columns' units are taken out, rounding cannot tell it from singular.
_WORST_CONDITION = 1e12
_MOST_ASYMMETRY = 1e-8


def given_table(name: str, values: Sequence[float], shrinkage: float) -> Floats:
    """Reads a caller's `covariance` or `precision`."""
    width = math.isqrt(len(values))
    check_width(width)
    if width**2 != len(values):
        raise InvalidInput(f"`{name}` has {len(values)} numbers, which make no square matrix")
    matrix = np.reshape(values, (width, width))
    if not np.isfinite(matrix).all():
        raise InvalidInput(f"`{name}` must be finite")
    with np.errstate(over="ignore", invalid="ignore"):
        scales, matrix = _balanced(np.ones(width), matrix)
        if np.abs(matrix - matrix.T).max() > _MOST_ASYMMETRY:
            raise InvalidInput(f"`{name}` must be symmetric")
        matrix = (matrix + matrix.T) / 2
    if name == "covariance":
        return _inverted(scales, matrix, shrinkage, "`covariance`")
    _decomposed(matrix, "`precision` is not positive definite; pass `covariance` and `shrinkage`")
    return np.vstack((1 / scales, matrix))


def fitted_table(moments: Moments, shrinkage: float) -> Floats:
    width = len(moments.scale)
    if not moments.count:
        return np.vstack((np.ones(width), np.eye(width)))
    if not moments.span.any():
        raise InvalidInput(
            "mahalanobis needs two distinct items to fit on, which no `shrinkage` makes up for; "
            "add items, or pass `covariance`"
        )
    return _inverted(moments.scale, moments.covariance, shrinkage, "the collection's covariance")


def check_width(width: int) -> None:
    check_limit("the length of vectors under mahalanobis", width, MAHALANOBIS_WIDTH)


def whitening(table: Floats) -> Floats:
    """Returns the matrix that takes scaled rows to where the distance is Euclidean."""
    return np.linalg.cholesky(table[1:]).astype(np.float64)


def _balanced(scales: Floats, matrix: Floats) -> tuple[Floats, Floats]:
    """Scales the columns further, without rounding, so that the diagonal is near 1."""
    diagonal = np.abs(matrix.diagonal())
    further = scales_for(np.sqrt(np.where(diagonal > 0, diagonal, 1)))
    further = np.minimum(further, 2.0**1023 / np.maximum(scales, 1))
    return scales * further, matrix * further * further[:, None]


def _inverted(scales: Floats, covariance: Floats, shrinkage: float, noun: str) -> Floats:
    varied = covariance.diagonal() > 0
    if shrinkage and varied.any():
        # The target is the same in every column, so they need one scale.
        common = scales[varied].min()
        ratios = np.divide(common, scales, out=np.ones(len(scales)), where=varied)
        covariance, scales = covariance * np.outer(ratios, ratios), np.full(len(scales), common)
        target = covariance.diagonal().mean() * np.eye(len(scales))
        covariance = (1 - shrinkage) * covariance + shrinkage * target
    scales, covariance = _balanced(scales, covariance)
    advice = "a larger `shrinkage`" if shrinkage else "`shrinkage`, such as 0.1"
    values, vectors = _decomposed(covariance, f"{noun} is not positive definite; pass {advice}")
    roots = vectors / np.sqrt(values)
    return np.vstack((scales, roots @ roots.T))


def _decomposed(matrix: Floats, refusal: str) -> tuple[Floats, Floats]:
    if np.isfinite(matrix).all():
        values, vectors = np.linalg.eigh(matrix)
        if values[0] * _WORST_CONDITION > abs(values[-1]):
            return values, vectors
    raise InvalidInput(refusal)
