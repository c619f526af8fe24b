"""Every measure under telling parameters, and random items that are hard on them."""

from typing import NamedTuple

import numpy as np

import nearwise as nw
from tests.measures.dense_reference import DIFFERENCES
from tests.measures.reference import DIVERGENCES

FEATURES = 24


class Case(NamedTuple):
    name: str
    parameters: dict

    def __str__(self):
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.parameters.items())])

    @property
    def options(self):
        return {"measure": self.name, **self.parameters}

    @property
    def needs_collection(self):
        given = self.parameters
        if self.name == "mahalanobis":
            return not given.keys() & {"covariance", "precision"}
        return self.name == "bm25" or given.get("weighting") == "tfidf" or "scaling" in given

    def takes(self, style, dense):
        """Says whether the measure accepts weights of this style."""
        given, fuzzy = self.parameters, self.name.startswith("fuzzy")
        if not dense and (fuzzy or self.name == "mahalanobis" or "scaling" in given):
            return False
        if fuzzy or style == "memberships":
            return fuzzy and style in ("binary", "memberships")
        if style == "far":
            return self.name in DIFFERENCES or "scaling" in given
        if style == "signed":
            logarithmic = (
                given.get("sublinear_tf") or given.get("generator", "squared") != "squared"
            )
            return not (logarithmic or self.name in DIVERGENCES | {"weighted_jaccard", "bm25"})
        return True


def case(name, **parameters):
    return Case(name, parameters)


BINARY = {"weighting": "binary"}
BACKGROUND = {feature: feature % 5 + 0.5 for feature in range(FEATURES)}
WEIGHTS = [feature % 4 * 0.75 + 0.25 for feature in range(FEATURES)]
MATRIX = [
    [0.6 ** abs(i - j) * (1 + i % 3) * (1 + j % 3) for i in range(FEATURES)]
    for j in range(FEATURES)
]

CASES = [
    case("jaccard", **BINARY),
    case("jaccard", shrink=2.5, transform="one_minus", **BINARY),
    case("dice", shrink=1, **BINARY),
    case("overlap", **BINARY),
    case("containment", **BINARY),
    case("tversky", alpha=0.3, beta=1.7, **BINARY),
    case("tversky", alpha=0, beta=0, **BINARY),
    case("smc", dimension=FEATURES + 6, **BINARY),
    case("hamming"),
    case("hamming", dimension=FEATURES + 6, **BINARY),
    case("weighted_jaccard"),
    case("weighted_jaccard", weighting="tfidf", shrink=3),
    case("tanimoto"),
    case("tanimoto", weighting="tfidf", shrink=0.5),
    case("cosine"),
    case("cosine", shrink=4),
    case("cosine", **BINARY),
    case("cosine", weighting="tfidf"),
    case("cosine", weighting="tfidf", sublinear_tf=True, transform="one_minus"),
    case("dot"),
    case("dot", weighting="tfidf"),
    case("pearson", dimension=FEATURES + 6),
    case("pearson", dimension=FEATURES, weighting="tfidf"),
    case("bm25"),
    case("bm25", k1=0.4, b=1),
    case("kl", smoothing="none"),
    case("kl", smoothing="none", reverse=True, base=10),
    case("kl", smoothing=nw.Additive(1)),
    case("kl", smoothing=nw.Additive(0.01), dimension=FEATURES + 40, transform="exp"),
    case("kl", smoothing=nw.Additive(0.5), reverse=True),
    case("kl", smoothing=nw.Dirichlet(5)),
    case("kl", smoothing=nw.Dirichlet(5), reverse=True),
    case("kl", smoothing=nw.JelinekMercer(0.25)),
    case("cross_entropy", smoothing=nw.JelinekMercer(0.75)),
    case("cross_entropy", smoothing="none"),
    case("cross_entropy", smoothing=nw.Additive(0.5)),
    case("cross_entropy", smoothing=nw.Dirichlet(3), dimension=FEATURES + 6),
    case("cross_entropy", smoothing=nw.JelinekMercer(0.5, BACKGROUND), reverse=True),
    case("js"),
    case("js", smoothing=nw.Dirichlet(6)),
    case("js", smoothing=nw.Dirichlet(2, BACKGROUND), base=np.e),
    case("js_distance", transform="reciprocal"),
    case("js_distance", smoothing=nw.Additive(0.1)),
    case("hellinger"),
    case("hellinger", smoothing=nw.JelinekMercer(0.125), transform="one_minus"),
    case("total_variation"),
    case("total_variation", smoothing=nw.Additive(2)),
    case("psi", smoothing="none"),
    case("psi", smoothing=nw.Additive(0.5)),
    case("manhattan"),
    case("manhattan", weighting="tfidf", weights=WEIGHTS, transform="reciprocal"),
    case("manhattan", scaling="mad"),
    case("euclidean"),
    case("euclidean", weighting="tfidf", sublinear_tf=True),
    case("euclidean", scaling="zscore", weights={0: 0, 3: 4.5}, transform="exp"),
    case("chebyshev", weights=WEIGHTS),
    case("minkowski", p=0.5, weights={1: 0.01, 2: 0}),
    case("minkowski", p=1.5, **BINARY),
    case("minkowski", p=3, weights=WEIGHTS),
    case("minkowski", p=500, scaling="minmax"),
    case("mahalanobis", shrinkage=0.1, transform="reciprocal"),
    case("mahalanobis", covariance=MATRIX),
    case("mahalanobis", precision=MATRIX),
    case("rbf", gamma=0.05, weights=WEIGHTS),
    case("bregman"),
    case("bregman", generator="generalized_kl"),
    case("bregman", generator="itakura_saito"),
    case("fuzzy_minkowski", p=3),
    case("fuzzy_hamming"),
    case("cosine", scaling="zscore"),
    case("dot", scaling="minmax"),
]

STYLES = ["binary", "counts", "signed", "extreme", "far", "memberships"]
# The kinds of collection, each with a style of weights.
STOCKS = [("sparse", style) for style in STYLES[:4]] + [("dense", style) for style in STYLES]


def random_weights(random, style, count):
    if style == "binary":
        return np.ones(count)
    if style == "counts":
        return random.geometric(0.5, count).astype(float)
    if style == "signed":
        return random.integers(1, 6, count) * random.choice([-0.5, 0.5, 1.5], count)
    if style == "far":
        return 1e9 + random.normal(size=count)
    if style == "memberships":
        return random.uniform(0.01, 1, count).round(2)
    # Whole rows near the ends of float64, ordinary ones, and rows that span the range.
    shared, spread = random.choice([-305, -150, -55, 1, 1, 1, 55, 150, 305]), random.random() < 0.2
    exponents = random.integers(-305, 305, count) if spread else shared
    return random.uniform(1.5, 9, count) * 10.0**exponents


def random_items(random, style, count, features=FEATURES):
    """Returns dicts over a skewed vocabulary, with repeated and empty ones among them."""
    popularity = 1 / np.arange(1, features + 1)
    items = []
    for _ in range(count):
        if items and random.random() < 0.1:
            items.append(dict(items[random.integers(len(items))]))
            continue
        size = random.choice([0, 1, 2, 3, 5, 8, 13], p=[0.03, 0.1, 0.17, 0.2, 0.25, 0.2, 0.05])
        size = features if style == "far" else size
        chosen = random.choice(features, size, replace=False, p=popularity / popularity.sum())
        items.append(
            dict(zip(chosen.tolist(), random_weights(random, style, size).tolist(), strict=True))
        )
    return items


def as_matrix(items):
    return np.array([[item.get(feature, 0.0) for feature in range(FEATURES)] for item in items])


def with_zeros(items):
    """Returns the items as the reference sees dense vectors."""
    return [dict(enumerate(row)) for row in as_matrix(items).tolist()]
