"""Smoothing, and the divergences between two distributions.

Both sides are proportional to the background on the features that neither has. Those features
therefore act as one extra position, whatever the size of the support.
"""

import math
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Floats
from nearwise_server.jit.decorators import helper, inline
from nearwise_server.measures import formula as f
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.logarithm import log
from nearwise_server.measures.pair import Pair, shared_count, support_size, total

# The measures that `divergence` defines.
DIVERGENCES = (f.KL, f.CROSS_ENTROPY, f.PSI, f.JS, f.JS_DISTANCE, f.HELLINGER, f.TOTAL_VARIATION)

_LN2 = math.log(2)
# Below this a probability has lost digits, so its logarithm is taken from the raw numbers.
_TINY = 1e-290


class Background(NamedTuple):
    support: float
    weight: float  # The total of the background's weights over the support.
    absent: float  # Its share on the features that the pair does not have.


class Mixture(NamedTuple):
    """One side's probabilities: own * count / own_total + prior * background / prior_total."""

    own: float
    own_total: float
    prior: float
    prior_total: float


@helper
def background_of(formula: Formula, pair: Pair, count: int) -> Background:
    """Turns the feature weights into background probabilities, with the absent features' last."""
    shares = pair.feature_weights[: count + 1]
    pair.x[count] = pair.y[count] = shares[count] = 0.0
    if formula.smoothing == f.NO_SMOOTHING:
        return Background(0.0, 1.0, 0.0)
    support = formula.dimension if formula.dimension else support_size(formula, pair, count)
    weight = 1 + (support - 1) * formula.unseen_weight
    absent = 1 - total(shares) / weight
    if absent < 1e-15 or (formula.unseen_weight and count >= support):
        absent = 0.0
    for i in range(count):
        shares[i] /= weight
    shares[count] = absent
    return Background(support, weight, absent)


@helper
def smooth(formula: Formula, support: float, raw: Floats, shares: Floats, out: Floats) -> Mixture:
    """Writes one side's probabilities, which are NaN if it has no mass."""
    scale, mass = 1.0, total(raw)
    if mass > 1e300:
        scale = 2.0**-64
        for i in range(len(raw)):
            out[i] = raw[i] * scale
        mass = total(out)
    if formula.smoothing == f.JELINEK_MERCER:
        side = Mixture((1 - formula.strength) * scale, mass, formula.strength, 1.0)
    else:
        prior = formula.strength * (support if formula.smoothing == f.ADDITIVE else 1.0) * scale
        side = Mixture(scale, mass + prior, prior, mass + prior)
    prior_share = side.prior / side.prior_total
    for i in range(len(raw)):
        out[i] = raw[i] / side.own_total * side.own + prior_share * shares[i]
    return side


@helper
def _log_probability(side: Mixture, raw: float, share: float) -> float:
    """Works in logarithms throughout, for a probability that underflows."""
    own = np.log(raw) + np.log(side.own) - np.log(side.own_total)
    prior = np.log(share) + np.log(side.prior) - np.log(side.prior_total)
    larger = max(own, prior)
    return float(
        larger + np.log1p(np.exp(min(own, prior) - larger)) if larger > -np.inf else larger
    )


@inline
def _log_terms(formula: Formula, pair: Pair, count: int, left: Mixture, right: Mixture) -> None:
    """Fills the terms for KL, cross entropy or PSI."""
    x, y, u, v = pair.x, pair.y, pair.u, pair.v
    if formula.reverse:
        x, y, u, v, left, right = y, x, v, u, right, left
    terms, is_psi = pair.terms[: count + 1], formula.code == f.PSI
    is_cross_entropy, tiny = formula.code == f.CROSS_ENTROPY, 0
    for i in range(len(terms)):
        p, q = u[i], v[i]
        tiny += (min(p, q) <= _TINY) & (x[i] + y[i] + pair.feature_weights[i] != 0)
        if is_psi:
            # Either order of the sides then gives the same bits.
            p, q = max(p, q), min(p, q)
        terms[i] = (p - q if is_psi else p) * log((1 if is_cross_entropy else p) / max(q, _TINY))
    for i in range(len(terms) if tiny else 0):
        if min(u[i], v[i]) > _TINY:
            continue
        if x[i] == 0 and left.prior == 0:
            terms[i] = np.inf if is_psi and y[i] else 0.0
            continue
        factor = u[i] - v[i] if is_psi else u[i]
        log_p = _log_probability(left, x[i], pair.feature_weights[i])
        log_q = _log_probability(right, y[i], pair.feature_weights[i])
        if log_p == -np.inf:
            terms[i] = np.inf if is_psi and log_q > -np.inf else 0.0
        elif log_q == -np.inf:
            terms[i] = np.inf
        else:
            terms[i] = factor * ((0 if is_cross_entropy else log_p) - log_q)


@inline
def absent_entropy(formula: Formula, pair: Pair, count: int, background: Background) -> float:
    """Returns the entropy of the background among the absent features.

    Unlike the divergences, cross entropy changes when those are merged into one position.
    """
    default = formula.unseen_weight
    information = formula.background_information
    if default:
        information += (background.support - formula.live_features) * default * math.log(default)
    for share in pair.feature_weights[:count]:
        if share:
            information -= share * background.weight * math.log(share * background.weight)
    absent_weight = background.absent * background.weight
    return max(math.log(absent_weight) - information / absent_weight, 0.0)


@inline
def js_term(p: float, q: float) -> float:
    both = p + q
    inverse = 1 / max(both, _TINY)
    gap = ((p - q) * inverse) ** 2
    # For a small gap the logarithms cancel, and the distance's square root would magnify the loss.
    series = both * gap * (1 / 4 + gap * (1 / 24 + gap * (1 / 60 + gap * (1 / 112))))
    direct = (p * log(2 * p * inverse) + q * log(2 * q * inverse)) / 2
    return series if gap < 1e-4 else direct


@inline
def _bounded_divergence(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    u, v, terms = pair.u[: count + 1], pair.v[: count + 1], pair.terms[: count + 1]
    is_js = formula.code in (f.JS, f.JS_DISTANCE)
    if is_js:
        for i in range(len(terms)):
            terms[i] = js_term(u[i], v[i])
    elif formula.code == f.HELLINGER:
        for i in range(len(terms)):
            terms[i] = (math.sqrt(u[i]) - math.sqrt(v[i])) ** 2 / 2
    else:
        for i in range(len(terms)):
            terms[i] = abs(u[i] - v[i]) / 2
    summed, highest = total(terms), _LN2 if is_js else 1.0
    disjoint = formula.smoothing == f.NO_SMOOTHING and shared_count(pair, count) == 0
    score = (highest if disjoint else min(summed, highest)) / formula.log_base
    if formula.code in (f.JS_DISTANCE, f.HELLINGER):
        score = math.sqrt(score)
    return score, score / summed if summed else 0.0


@helper
def divergence(formula: Formula, pair: Pair, count: int) -> tuple[float, float]:
    """Returns the score, and the factor that turns its terms into contributions."""
    background = background_of(formula, pair, count)
    size, shares = count + 1, pair.feature_weights[: count + 1]
    left = smooth(formula, background.support, pair.x[:size], shares, pair.u[:size])
    right = smooth(formula, background.support, pair.y[:size], shares, pair.v[:size])
    if left.own_total == 0 or right.own_total == 0:
        return np.nan, np.nan
    if formula.code not in (f.KL, f.CROSS_ENTROPY, f.PSI):
        return _bounded_divergence(formula, pair, count)
    _log_terms(formula, pair, count, left, right)
    if formula.code == f.CROSS_ENTROPY and background.absent:
        absent_share = pair.v[count] if formula.reverse else pair.u[count]
        pair.terms[count] += absent_share * absent_entropy(formula, pair, count, background)
    return max(total(pair.terms[:size]), 0.0) / formula.log_base, 1 / formula.log_base
