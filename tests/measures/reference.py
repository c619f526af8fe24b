"""The measures from their textbook formulas, in 50-digit arithmetic over an explicit support.

It shares no code and no shortcut with the server. Items are dicts from feature to weight.
"""

import math
from collections import Counter

import nearwise as nw
from tests.measures.dense_reference import DIFFERENCES, difference, mp, scaled

SET_MEASURES = {"jaccard", "dice", "overlap", "containment", "tversky", "smc"}
DIVERGENCES = {"kl", "cross_entropy", "js", "js_distance", "hellinger", "total_variation", "psi"}
TRANSFORMS = {
    "none": lambda score: score,
    "one_minus": lambda score: 1 - score,
    "reciprocal": lambda score: 1 / (1 + score),
    "exp": lambda score: mp.exp(-min(score, 1e6)),
}


class Corpus:
    """The live items of a collection."""

    def __init__(self, items):
        self.items, self.count = list(items), len(items)
        self.frequencies, self.pooled = Counter(), Counter()
        for item in items:
            self.frequencies.update(feature for feature, weight in item.items() if weight)
            self.pooled.update({feature: mp.mpf(weight) for feature, weight in item.items()})
        self.total = mp.fsum(self.pooled.values())


def assert_agrees(actual, name, x, y, corpus=None, **parameters):
    """Holds a score to the stated accuracy."""
    transform = TRANSFORMS[parameters.pop("transform", "none")]
    exact, magnitude = score(name, x, y, corpus, **parameters)
    expected = float(transform(exact))
    tolerance = 1e-8 if name == "js_distance" else 1e-12 * max(1, magnitude)
    same = actual == expected or (math.isnan(actual) and math.isnan(expected))
    assert same or abs(actual - expected) <= tolerance, (name, parameters, x, y, actual, expected)


def score(name, x, y, corpus=None, dimension=None, weighting="none", sublinear_tf=False, **rest):
    """Returns the score, and the sum of the magnitudes of its terms."""
    features = x.keys() | y.keys()
    if name in DIVERGENCES and corpus:
        features |= corpus.pooled.keys()
    background = getattr(rest.get("smoothing"), "background", None)
    support = [*(features | set(background or ()))]
    support += [object() for _ in range((dimension or 0) - len(support))]
    u, v = ([mp.mpf(item.get(feature, 0)) for feature in support] for item in (x, y))
    if name in SET_MEASURES:
        return _sets(name, u, v, **rest), 1
    if name in DIVERGENCES:
        smoothing = rest.pop("smoothing", "none")
        shares = _background(background, corpus, support)
        return _divergence(name, *(_smoothed(side, smoothing, shares) for side in (u, v)), **rest)
    if name == "bm25":
        return _bm25(u, v, support, corpus, **rest)
    u, v = (_weighted(side, support, corpus, weighting, sublinear_tf) for side in (u, v))
    if scaling := rest.pop("scaling", None):
        u, v = (scaled(side, support, corpus, scaling) for side in (u, v))
    if name in DIFFERENCES:
        return difference(name, u, v, support, corpus, **rest)
    return _vectors(name, u, v, dimension, **rest)


def _over(numerator, denominator):
    return mp.mpf(numerator) / denominator if denominator else mp.nan


def _sets(name, u, v, shrink=0, alpha=1, beta=1):
    left, right = ({i for i, weight in enumerate(side) if weight} for side in (u, v))
    q, a, b = len(left & right), len(left), len(right)
    if name == "smc":
        return _over(len(u) - len(left ^ right), len(u))
    if not left and not right:
        return mp.mpf(1)
    if name == "dice":
        return _over(2 * q, a + b + shrink)
    denominators = {
        "jaccard": len(left | right),
        "overlap": min(a, b),
        "containment": a,
        "tversky": q + alpha * len(left - right) + beta * len(right - left),
    }
    return _over(q, denominators[name] + shrink)


def _weighted(weights, support, corpus, weighting, sublinear):
    if weighting == "binary":
        return [mp.mpf(weight != 0) for weight in weights]
    if weighting == "none":
        return weights
    return [
        (1 + mp.log(weight) if sublinear and weight else weight)
        * (mp.log(mp.mpf(1 + corpus.count) / (1 + corpus.frequencies[feature])) + 1)
        for weight, feature in zip(weights, support, strict=True)
    ]


def _vectors(name, u, v, dimension, shrink=0):
    if name == "hamming":
        return _over(sum(a != b for a, b in zip(u, v, strict=True)), dimension or 1), 1
    if name == "dot":
        return mp.fdot(u, v), mp.fdot(map(abs, u), map(abs, v))
    if name == "pearson":
        if len(set(u)) < 2 or len(set(v)) < 2:
            return mp.nan, 1
        u, v = ([a - mp.fsum(side) / len(side) for a in side] for side in (u, v))
    uu, vv, uv = mp.fdot(u, u), mp.fdot(v, v), mp.fdot(u, v)
    if name in ("cosine", "pearson"):
        return uv / (mp.sqrt(uu * vv) + shrink) if uu and vv else mp.nan, 1
    if not uu and not vv:
        return mp.mpf(1), 1
    if name == "tanimoto":
        return uv / (uu + vv - uv + shrink), 1
    assert name == "weighted_jaccard"
    return mp.fsum(map(min, u, v)) / (mp.fsum(map(max, u, v)) + shrink), 1


def _bm25(u, v, support, corpus, k1=1.2, b=0.75):
    total = mp.mpf(0)
    for query, count, feature in zip(u, v, support, strict=True):
        if query and count:
            df = corpus.frequencies[feature]
            idf = mp.log(1 + mp.mpf(corpus.count - df + 0.5) / (df + 0.5))
            length = mp.fsum(v) / (corpus.total / corpus.count)
            total += query * idf * count / (count + k1 * (1 - b + b * length))
    return total, total


def _background(given, corpus, support):
    if given:
        weights = [mp.mpf(given.get(feature, 0)) for feature in support]
    else:
        weights = [mp.mpf(1) + (corpus.pooled[feature] if corpus else 0) for feature in support]
    total = mp.fsum(weights)
    return [weight / total for weight in weights]


def _smoothed(counts, smoothing, shares):
    total, pairs = mp.fsum(counts), zip(counts, shares, strict=True)
    match smoothing:
        case nw.Additive(alpha):
            return [(count + alpha) / (total + alpha * len(counts)) for count in counts]
        case nw.Dirichlet(mu):
            return [(count + mu * share) / (total + mu) for count, share in pairs]
        case nw.JelinekMercer(weight) if total:
            return [(1 - weight) * count / total + weight * share for count, share in pairs]
    return [count / total for count in counts] if total else []


def _divergence(name, p, q, base=2, reverse=False):
    if not p or not q:
        return mp.nan, 1
    pairs = list(zip(q, p, strict=True) if reverse else zip(p, q, strict=True))
    if name == "hellinger":
        return mp.sqrt(mp.fsum((mp.sqrt(a) - mp.sqrt(b)) ** 2 for a, b in pairs) / 2), 1
    if name == "total_variation":
        return mp.fsum(abs(a - b) for a, b in pairs) / 2, 1
    both_ways = pairs + [(b, a) for a, b in pairs]
    if name in ("js", "js_distance"):
        terms = [a * mp.log(2 * a / (a + b)) / 2 for a, b in both_ways if a]
    elif name == "cross_entropy":
        terms = [-a * mp.log(b) for a, b in pairs if a]
    else:
        terms = [
            a * (mp.log(a) - mp.log(b)) for a, b in (pairs if name == "kl" else both_ways) if a
        ]
    unit = 1 if name == "psi" else mp.log(base)
    total, magnitude = max(mp.fsum(terms), 0) / unit, mp.fsum(terms, absolute=True) / unit
    return mp.sqrt(total) if name == "js_distance" else total, magnitude if total < mp.inf else 1
