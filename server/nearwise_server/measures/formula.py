"""A measure as kernels see it: integer codes, parameters and the statistics fitted for it."""

from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats

# Measures. Kernels choose by these codes, as passing a function would defeat numba's cache.
JACCARD, DICE, OVERLAP, CONTAINMENT, TVERSKY, SMC = range(6)
HAMMING, WEIGHTED_JACCARD, TANIMOTO, COSINE, DOT, PEARSON, BM25 = range(10, 17)
MINKOWSKI, RBF, SQUARED, MAHALANOBIS, GENERALIZED_KL, ITAKURA_SAITO, FUZZY, GOWER = range(20, 28)
KL, CROSS_ENTROPY, PSI, JS, JS_DISTANCE, HELLINGER, TOTAL_VARIATION = range(40, 47)
# Not a measure: the size of a pair's support, which some parameters are checked against.
SUPPORT = 60

# On weights of 0 and 1 these are functions of three counts, as the set measures always are.
COUNTED_WHEN_BINARY = (HAMMING, WEIGHTED_JACCARD, TANIMOTO, COSINE, DOT)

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
    # A number for each feature: its IDF, or its background weight.
    gains: Floats = np.empty(0)
    default_gain: float = 1.0  # That of a feature past the end of `gains`.
    # The sum of w ln w over the background weights of the live features.
    background_information: float = 0.0
    frequencies: Codes = np.empty(0, np.int32)  # How many live items have each feature.
    live_features: float = 0.0
    # BM25's mean length, times a power of two that keeps it finite.
    mean_length: float = 0.0
    length_scale: float = 1.0
    table: Floats = np.empty((0, 0))  # A column for each feature.
