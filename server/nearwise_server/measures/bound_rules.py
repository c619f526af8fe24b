"""The bounds that a measure's entry in the registry may name.

Each rule reads the measure's parameters, and whether some weight is negative. It returns
`NO_BOUND` wherever its inequality does not hold, and a search then scores every row.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from nearwise_server.measures import bounds as b
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula

# From this order on, the largest gap bounds a norm better than the Euclidean one does.
_NEARLY_CHEBYSHEV = 8


class Bound(NamedTuple):
    projection: int
    function: int
    is_exact: bool = False  # Whether the count of shared features gives the very score.


Rule = Callable[[Formula, bool], Bound]

NO_BOUND = Bound(b.UNBOUNDED, b.NO_LIMIT)
_COUNTED = Bound(b.PRESENCE, b.BY_COUNTS, is_exact=True)


class Norm(IntEnum):
    """The norms that the prefilter can take between dense rows."""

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


def unbounded(formula: Formula, signed: bool) -> Bound:
    return NO_BOUND


def counts(formula: Formula, signed: bool) -> Bound:
    return _COUNTED


def counts_or(projection: int, function: int) -> Rule:
    """Returns the rule of a measure that is a function of three counts on weights of 0 and 1."""
    return partial(_counts_or, Bound(projection, function))  # Shards are sent it, pickled.


def _counts_or(otherwise: Bound, formula: Formula, signed: bool) -> Bound:
    return _COUNTED if formula.binary else otherwise


def correlation(formula: Formula, signed: bool) -> Bound:
    """Centring sparse rows lowers their dot product only while no weight is negative."""
    return NO_BOUND if signed and not formula.dense else Bound(b.VALUES, b.BY_COSINE)


def saturated(formula: Formula, signed: bool) -> Bound:
    return Bound(b.SATURATED, b.BY_DOT)


def norm(formula: Formula, signed: bool) -> Bound:
    """For a distance that is at least a norm of order `alpha` between the rows' coordinates."""
    if formula.dense:
        return Bound(b.CENTRED if norm_for(formula) == Norm.SQUARES else b.CLOSENESS, b.BY_NORM)
    if formula.alpha > 2:
        return NO_BOUND
    return Bound(b.ROOTS if formula.alpha <= 1 else b.VALUES, b.BY_NORM)


def root_gaps(formula: Formula, signed: bool) -> Bound:
    """For a distance that is at least the sum of (sqrt x - sqrt y)^2."""
    return Bound(b.ROOTS, b.BY_NORM)


def affinity(formula: Formula, signed: bool) -> Bound:
    """For a divergence that is at least a known multiple of the squared Hellinger distance."""
    if formula.dense or not formula.smoothing:
        return Bound(b.ROOT_SHARES, b.BY_AFFINITY)
    # A caller's background comes afresh with each call, so no index of it would be used twice.
    return Bound(b.GAPS, b.BY_AFFINITY) if formula.unseen_weight else NO_BOUND


def likelihood(formula: Formula, signed: bool) -> Bound:
    """For a divergence that is linear in the logarithms of the stored probabilities."""
    if formula.dense or not formula.smoothing:
        return (
            affinity(formula, signed) if formula.reverse else Bound(b.LOG_SHARES, b.BY_LIKELIHOOD)
        )
    if not formula.unseen_weight:  # A caller's background may have zeros.
        return NO_BOUND
    if formula.reverse:
        return Bound(b.OWN_SHARES, b.BY_LIKELIHOOD) if formula.code == f.KL else NO_BOUND
    return Bound(b.LOG_COUNTS if formula.smoothing == f.ADDITIVE else b.LOG_LIFTS, b.BY_LIKELIHOOD)
