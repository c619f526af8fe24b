"""A measure as kernels see it: integer codes, parameters and the statistics fitted for it."""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats

# Measures. Kernels choose by these codes, as passing a function would defeat numba's cache.
# A code only names a definition: all else about a measure is declared in `registry.py`.
JACCARD, DICE, OVERLAP, CONTAINMENT, TVERSKY, SMC = range(6)
HAMMING, WEIGHTED_JACCARD, TANIMOTO, COSINE, DOT, PEARSON, BM25 = range(6, 13)
MINKOWSKI, RBF, SQUARED, MAHALANOBIS, GENERALIZED_KL, ITAKURA_SAITO, FUZZY, GOWER = range(13, 21)
KL, CROSS_ENTROPY, PSI, JS, JS_DISTANCE, HELLINGER, TOTAL_VARIATION = range(21, 28)
HAVERSINE = 28
# Not a measure: the size of a pair's support, which some parameters are checked against.
SUPPORT = -1

NO_SMOOTHING, ADDITIVE, DIRICHLET, JELINEK_MERCER = range(4)

NO_TRANSFORM, ONE_MINUS, RECIPROCAL, EXP = range(4)

# The rows of a formula's table. It has the first alone unless there is a scaling, which makes a
# value (x * SCALE - ORIGIN - OFFSET) / SPREAD. Gower and Mahalanobis lay theirs out themselves.
WEIGHT, SCALE, SPREAD, ORIGIN, OFFSET = range(5)


class Formula(NamedTuple):
    """Each field keeps its exact type, since another would compile every kernel again."""

    code: int
    sign: float  # 1 if a larger score is nearer, else -1; before the transform.
    transform: int = NO_TRANSFORM
    dense: bool = False
    binary: bool = False
    sublinear: bool = False
    reverse: bool = False
    shrink: float = 0.0
    alpha: float = 0.0  # Tversky's alpha, BM25's k1, or the order of a norm.
    beta: float = 0.0  # Tversky's beta, BM25's b, or RBF's gamma.
    log_base: float = 1.0
    dimension: float = 0.0  # 0 if not given.
    smoothing: int = NO_SMOOTHING
    strength: float = 0.0
    # Each feature's IDF or background weight. Gower keeps the positions of ordinal levels here.
    feature_weights: Floats = np.empty(0)
    unseen_weight: float = 1.0  # Of a feature past the end of `feature_weights`.
    # Whether a feature's weight is instead `unseen_weight` less feature_weights[its frequency].
    by_frequency: bool = False
    item_count: float = 0.0
    # The sum of w ln w over the background weights of the live features.
    background_information: float = 0.0
    frequencies: Codes = np.empty(0, np.int32)  # How many live items have each feature.
    live_features: float = 0.0
    # BM25's mean length, times a power of two that keeps it finite.
    mean_length: float = 0.0
    length_scale: float = 1.0
    table: Floats = np.empty((0, 0))  # A column for each feature.
    bound: int = 0  # Which function in `bounds.py` limits the score. A search's plan sets it.
