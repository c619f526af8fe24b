"""Projections of sparse rows under smoothing, which gives every feature some probability.

A smoothed row is its own part, which is sparse, plus the background times its prior's share. Each
divergence here is at least a number of the query's, plus a number of the row's, less a sparse dot
product. Under additive smoothing a stored size is multiplied by the support, and a query's size
divides by its own. Stored numbers then stay safe for any support that is at least as large.
"""

import math

import numpy as np

from nearwise_server.jit.decorators import helper, inline
from nearwise_server.measures import formula as f
from nearwise_server.measures.bounds import Numbers
from nearwise_server.measures.distributions import absent_entropy, background_of, js_term, smooth
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.pair import Pair, inner, support_size, total


@inline
def _stored_support(formula: Formula, count: int) -> float:
    return formula.dimension if formula.dimension else max(formula.live_features, count)


@inline
def _background_total(formula: Formula, support: float) -> float:
    return 1 + (support - 1) * formula.unseen_weight


@inline
def project_log_counts(formula: Formula, pair: Pair, count: int) -> float:
    """For a stored row under KL with additive smoothing."""
    x, u = pair.x[:count], pair.u[:count]
    for i in range(count):
        u[i] = math.log1p(x[i] / formula.strength)
    support = _stored_support(formula, count)
    return support * math.log1p(total(x) / (formula.strength * support)) - total(u)


@inline
def project_log_lifts(formula: Formula, pair: Pair, count: int, is_query: bool) -> Numbers:
    """Writes ln y as ln(prior * background), plus a lift that is 0 on absent features."""
    background = background_of(formula, pair, count)
    x, u, shares, terms = pair.x, pair.u[: count + 1], pair.feature_weights, pair.terms[: count + 1]
    side = smooth(formula, background.support, x[: count + 1], shares, u)
    prior = side.prior / side.prior_total
    if is_query:
        # The query's unseen features thin the background, which raises the lifts by this at most.
        thinning = background.weight / _background_total(formula, _stored_support(formula, 0))
        for i in range(count + 1):
            terms[i] = (
                u[i] * np.log((u[i] if formula.code == f.KL else 1) / shares[i]) if u[i] else 0
            )
            if i == count and u[i] and formula.code != f.KL:
                terms[i] += u[i] * absent_entropy(formula, pair, count, background)
            u[i] = x[i] / side.own_total * side.own * thinning
        numbers = Numbers(1.0, total(terms))
    else:
        for i in range(count):
            u[i] = np.log1p(x[i] / side.own_total * side.own / (prior * shares[i]))
        # No query leans on the background by more than this.
        leaning = prior if formula.smoothing == f.JELINEK_MERCER else 1.0
        numbers = Numbers(-np.log(prior) - leaning * inner(u, shares, terms[:count]), 0.0)
    if math.isfinite(numbers.size + numbers.offset):
        return numbers
    u[:] = 0.0
    return Numbers(math.nan, 0.0)


@helper
def _split(formula: Formula, pair: Pair, count: int, is_query: bool) -> tuple[float, float]:
    """Leaves the row's own part in `u` and the background in `v`.

    Returns the support, and the share of the background in the row.
    """
    support = _stored_support(formula, count)
    if is_query and not formula.dimension:
        support = support_size(formula, pair, count)
    x, u, v = pair.x[:count], pair.u[:count], pair.v[:count]
    side = smooth(formula, support, x, pair.feature_weights, u)
    for i in range(count):
        u[i] = x[i] / side.own_total * side.own
        v[i] = pair.feature_weights[i] / _background_total(formula, support)
    return support, side.prior / side.prior_total


@inline
def _numbers(formula: Formula, support: float, number: float, is_query: bool) -> Numbers:
    scale = support if formula.smoothing == f.ADDITIVE else 1.0
    return Numbers(1 / scale, number) if is_query else Numbers(number * scale, 0.0)


@helper
def project_reverse_kl(formula: Formula, pair: Pair, count: int, is_query: bool) -> Numbers:
    """KL(y, x) = KL(y, background) - ln(x's prior share) - y . ln(x over its prior part)."""
    support, prior = _split(formula, pair, count, is_query)
    own, background, terms = pair.u[:count], pair.v[:count], pair.terms[:count]
    # No stored row leans on the background by more than this.
    leaning = prior if formula.smoothing == f.JELINEK_MERCER else 1.0
    for i in range(count):
        lift = math.log1p(own[i] / (prior * background[i]))
        terms[i] = lift * (leaning * background[i] if is_query else own[i] + prior * background[i])
        own[i] = lift if is_query else own[i]
    number = np.log(prior) + total(terms)
    return _numbers(formula, support, -number if is_query else number, is_query)


@helper
def project_gaps(formula: Formula, pair: Pair, count: int, is_query: bool) -> Numbers:
    """Embeds a row so that half the squared distance between two rows bounds their divergence.

    Jensen-Shannon, squared Hellinger and total variation are squared distances in a Hilbert space.
    A feature's coordinate is the distance from the row's prior part to its whole probability, and
    Cauchy-Schwarz bounds what a shared feature takes away. Two rows also differ in their prior
    shares, which can bring them nearer by the `allowance` of one or the other at most.
    """
    support, prior = _split(formula, pair, count, is_query)
    own, background, terms = pair.u[:count], pair.v[:count], pair.terms[:count]
    is_js, along = formula.code in (f.JS, f.JS_DISTANCE), 0.0
    for i in range(count):
        base = prior * background[i]
        root_gap = own[i] / (math.sqrt(base + own[i]) + math.sqrt(base))
        along += root_gap * math.sqrt(background[i])
        if is_js:
            terms[i] = js_term(base + own[i], base) / math.log(2)
        else:
            terms[i] = (own[i] if formula.code == f.TOTAL_VARIATION else root_gap**2) / 2
    allowance = along**2 / 2 / (math.log(2) ** 2 if is_js else 1.0)
    if formula.code == f.TOTAL_VARIATION:
        allowance = max(total(background) - 0.5, 0.0) * (1 - prior)
    if formula.smoothing == f.JELINEK_MERCER:
        allowance = 0.0
    thinning = 1.0
    if is_query and formula.smoothing != f.ADDITIVE:
        # The query's unseen features thin the background, which raises stored coordinates.
        stored = _background_total(formula, _stored_support(formula, 0))
        thinning = _background_total(formula, support) / stored
    for i in range(count):
        own[i] = math.sqrt(2 * terms[i]) * thinning
    return _numbers(formula, support, total(terms) - allowance, is_query)
