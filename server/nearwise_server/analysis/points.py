"""Items as the rows of a matrix, for the methods that take means."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwise_server.analysis.members import in_key_order
from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import Keys
from nearwise_server.measures.coordinates import coordinates
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Scorer, Side

# A row an item: a numpy array, or a SciPy sparse array.
Matrix = Any


@dataclass(frozen=True)
class Points:
    features: Keys  # Of the columns, in ascending order.
    matrix: Matrix  # The coordinates times `scale`, which keeps their squares in range.
    scale: float
    shown: Matrix  # The rows whose means are reported as centroids.


def takes_means(measure: Measure, method: str) -> bool:
    """Says whether k-means, centroid or Ward linkage has a meaning under a measure."""
    if measure.name == "cosine":
        return method == "kmeans" and not measure.formula.shrink
    return measure.is_euclidean and measure.parameters["transform"] == "none"


def points_of(scorer: Scorer, side: Side) -> Points:
    """Returns the points of items under a Euclidean measure, or of length 1 under cosine."""
    measure, values, scale = scorer.measure, coordinates(scorer, side.rows), 1.0
    if not np.isfinite(values).all():
        raise InvalidInput(f"the weighted values overflow under {measure.name}")
    if measure.name == "cosine":
        values = _normalised(side, values)
    else:
        exponent = math.frexp(np.abs(values).max(initial=0))[1]
        scale = math.ldexp(1, -max(exponent, -1000))  # A power of two rounds nothing.
    is_reweighted = measure.name == "cosine" or scorer.formula.binary or measure.is_tfidf
    shown = values if is_reweighted else side.rows.weights
    features, (matrix, shown) = _laid_out(scorer, side, values * scale, shown)
    return Points(features, matrix, scale, shown)


def _normalised(side: Side, values: Floats) -> Floats:
    owners, peaks = np.arange(len(side)).repeat(side.rows.lengths), np.zeros(len(side))
    np.maximum.at(peaks, owners, np.abs(values))
    if not peaks.all():
        raise InvalidInput(
            f"cosine is undefined (NaN) for {side.describe(int(peaks.argmin()))}, "
            "which is empty; leave it out with `exclude`"
        )
    values = values / peaks[owners]
    lengths: Floats = np.sqrt(np.bincount(owners, values * values))
    return values / lengths[owners]


def _laid_out(scorer: Scorer, side: Side, *layers: Floats) -> tuple[Keys, list[Matrix]]:
    """Makes a matrix of each list of values. Sparse ones get only the features that are in use."""
    from scipy.sparse import csr_array

    rows, vocabulary = side.rows, scorer.space.vocabulary
    if scorer.formula.dense:
        return np.arange(rows.longest), [values.reshape(rows.height, -1) for values in layers]
    used = in_key_order(vocabulary, np.bincount(rows.features).nonzero()[0])
    columns = np.empty(len(vocabulary), np.int32)
    columns[used] = np.arange(len(used))
    places = columns[rows.features], rows.offsets.astype(np.int32)
    shape = rows.height, len(used)
    matrices = [csr_array((values, *places), shape).sorted_indices() for values in layers]
    return vocabulary.keys[used], matrices


def means(matrix: Matrix, labels: Ints) -> Floats:
    """Returns the mean of the rows that have each label."""
    from scipy.sparse import csr_array

    shares = 1 / np.bincount(labels)[labels]
    centres = csr_array((shares, (labels, np.arange(len(labels))))) @ matrix
    return centres if isinstance(centres, np.ndarray) else centres.toarray()
