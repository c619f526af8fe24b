"""The table of measures: what each is called, what it takes, its laws, and how search bounds it.

Every default is the safe one. An entry that declares nothing is searched by scoring every row.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from nearwise_server.core.arrays import Floats
from nearwise_server.measures import bound_rules as rules
from nearwise_server.measures import bounds as b
from nearwise_server.measures import formula as f
from nearwise_server.measures import on_samples
from nearwise_server.measures.haversine import EARTH_RADIUS


class Family(Enum):
    SET = auto()  # Reads only which features are present.
    VECTOR = auto()  # Reads weights, after the weighting.
    RANKING = auto()  # Reads raw counts, with a collection's statistics.
    PLAIN = auto()  # Reads raw values.
    DISTRIBUTION = auto()  # Reads raw weights, normalised by their total.
    SAMPLES = auto()  # Reads two samples of raw numbers, and never the rows of items.


class Disjoint(Enum):
    """The score of two sparse items that share no feature, when there is no smoothing."""

    UNKNOWN = auto()
    WORST = auto()  # The far end of the measure's range.
    ZERO = auto()  # 0, which is the worst unless some weight is negative.


class Column(NamedTuple):
    """One position of a vector whose length and meaning the measure fixes."""

    name: str
    limit: float  # The largest magnitude that it may have.


@dataclass(frozen=True)
class Spec:
    """A measure under its default parameters."""

    name: str
    code: int
    family: Family
    formula: str
    takes: tuple[str, ...] = ()
    larger_is_nearer: bool = True
    lowest: float = 0.0
    highest: float = 1.0
    symmetric: bool = True
    identity: bool = True
    metric: bool = False
    non_negative: bool = False  # Whether it refuses negative weights.
    dense_only: bool = False
    order: float = 0.0  # Of its norm, unless `p` says.
    unit: str = ""
    columns: tuple[Column, ...] = ()
    bound: rules.Rule = rules.unbounded
    disjoint: Disjoint = Disjoint.UNKNOWN
    of_samples: Callable[[Floats, Floats], float] | None = None  # The definition, for SAMPLES.

    @property
    def parameters(self) -> tuple[str, ...]:
        shared = {
            Family.SET: ("weighting",),
            Family.VECTOR: ("weighting", "sublinear_tf"),
            Family.RANKING: (),
            Family.PLAIN: (),
            Family.SAMPLES: (),
            Family.DISTRIBUTION: ("smoothing", "dimension"),
        }
        return (*self.takes, *shared[self.family], "transform")


def _set(name: str, code: int, formula: str, *takes: str, **rest: Any) -> Spec:
    usual: dict[str, Any] = {"bound": rules.counts, "disjoint": Disjoint.WORST}
    return Spec(name, code, Family.SET, formula, takes, **usual | rest)


def _vector(name: str, code: int, formula: str, *takes: str, **rest: Any) -> Spec:
    return Spec(name, code, Family.VECTOR, formula, takes, **rest)


def _distance(name: str, code: int, family: Family, formula: str, *takes: str, **rest: Any) -> Spec:
    usual: dict[str, Any] = {"larger_is_nearer": False, "highest": math.inf, "metric": True}
    return Spec(name, code, family, formula, takes, **usual | rest)


def _divergence(name: str, code: int, formula: str, *takes: str, **rest: Any) -> Spec:
    usual: dict[str, Any] = {"metric": False, "non_negative": True, "disjoint": Disjoint.WORST}
    return _distance(name, code, Family.DISTRIBUTION, formula, *takes, **usual | rest)


def _of_samples(
    definition: Callable[[Floats, Floats], float], formula: str, highest: float
) -> Spec:
    formula += ", where F and G are the samples' distribution functions"
    known = {"highest": highest, "of_samples": definition}
    return _distance(definition.__name__, _NO_KERNEL, Family.SAMPLES, formula, **known)


def _minkowski(name: str, formula: str, order: float, *takes: str) -> Spec:
    takes = *takes, "weights", "scaling"
    return _distance(name, f.MINKOWSKI, _VECTOR, formula, *takes, order=order, bound=rules.norm)


def _fuzzy(name: str, formula: str, order: float, *takes: str) -> Spec:
    formula += ", s = max(min(x, y), min(1 - x, 1 - y))"
    plain = Spec(name, f.FUZZY, _PLAIN, formula, takes, highest=math.inf, identity=False)
    return replace(plain, non_negative=True, dense_only=True, order=order)


def _bregman(code: int, formula: str, **rest: Any) -> Spec:
    return _distance("bregman", code, _PLAIN, formula, "generator", metric=False, order=2, **rest)


_NO_KERNEL = -2
_VECTOR, _PLAIN = Family.VECTOR, Family.PLAIN
_LOGARITHMIC: dict[str, Any] = {"symmetric": False, "non_negative": True}
_UP_TO_ONE: dict[str, Any] = {"highest": 1.0, "bound": rules.affinity}

# Bregman under each of its generators.
GENERATORS = {
    "squared": _bregman(f.SQUARED, "sum((x - y)^2)", bound=rules.norm),
    "generalized_kl": _bregman(
        f.GENERALIZED_KL,
        "sum(x ln(x / y) - x + y)",
        unit="nats",
        bound=rules.root_gaps,
        **_LOGARITHMIC,
    ),
    "itakura_saito": _bregman(f.ITAKURA_SAITO, "sum(x / y - ln(x / y) - 1)", **_LOGARITHMIC),
}

# In the formulas q is the number of shared features, and a and b are the sizes of x and y.
_SPECS = [
    _set("jaccard", f.JACCARD, "q / (a + b - q)", "shrink", metric=True),
    _set("dice", f.DICE, "2q / (a + b)", "shrink"),
    _set("overlap", f.OVERLAP, "q / min(a, b)", "shrink"),
    _set("containment", f.CONTAINMENT, "q / a", "shrink", symmetric=False),
    _set(
        "tversky",
        f.TVERSKY,
        "q / (q + alpha (a - q) + beta (b - q))",
        *("alpha", "beta", "shrink"),
        metric=True,
    ),
    _set(
        "smc",
        f.SMC,
        "1 - (a + b - 2q) / dimension",
        "dimension",
        metric=True,
        disjoint=Disjoint.UNKNOWN,
    ),
    _distance(
        "hamming",
        f.HAMMING,
        _VECTOR,
        "the number of positions where x and y differ",
        "dimension",
        bound=rules.counts_or(b.PRESENCE, b.BY_COUNTS),
    ),
    _vector(
        "weighted_jaccard",
        f.WEIGHTED_JACCARD,
        "sum(min(x, y)) / sum(max(x, y))",
        "shrink",
        metric=True,
        non_negative=True,
        bound=rules.counts_or(b.ROOTS, b.BY_TANIMOTO),
        disjoint=Disjoint.WORST,
    ),
    _vector(
        "tanimoto",
        f.TANIMOTO,
        "x.y / (x.x + y.y - x.y)",
        *("shrink", "scaling"),
        lowest=-1 / 3,
        bound=rules.counts_or(b.VALUES, b.BY_TANIMOTO),
        disjoint=Disjoint.ZERO,
    ),
    _vector(
        "cosine",
        f.COSINE,
        "x.y / sqrt(x.x y.y)",
        *("shrink", "scaling"),
        lowest=-1.0,
        bound=rules.counts_or(b.VALUES, b.BY_COSINE),
        disjoint=Disjoint.ZERO,
    ),
    _vector(
        "dot",
        f.DOT,
        "x.y",
        "scaling",
        lowest=-math.inf,
        highest=math.inf,
        identity=False,
        bound=rules.counts_or(b.VALUES, b.BY_DOT),
        disjoint=Disjoint.ZERO,
    ),
    _vector(
        "pearson",
        f.PEARSON,
        "cosine(x - mean x, y - mean y)",
        *("dimension", "scaling"),
        lowest=-1.0,
        bound=rules.correlation,
    ),
    Spec(
        "bm25",
        f.BM25,
        Family.RANKING,
        "sum(x idf y / (y + k1 (1 - b + b length / mean length)))",
        ("k1", "b"),
        highest=math.inf,
        symmetric=False,
        identity=False,
        non_negative=True,
        bound=rules.saturated,
        disjoint=Disjoint.WORST,
    ),
    _divergence(
        "kl", f.KL, "sum(x log(x / y))", "base", "reverse", symmetric=False, bound=rules.likelihood
    ),
    _divergence(
        "cross_entropy",
        f.CROSS_ENTROPY,
        "-sum(x log y)",
        *("base", "reverse"),
        symmetric=False,
        identity=False,
        bound=rules.likelihood,
    ),
    _divergence("js", f.JS, "(kl(x, m) + kl(y, m)) / 2, m = (x + y) / 2", "base", **_UP_TO_ONE),
    _divergence("js_distance", f.JS_DISTANCE, "sqrt(js)", "base", metric=True, **_UP_TO_ONE),
    _divergence(
        "hellinger", f.HELLINGER, "sqrt(sum((sqrt x - sqrt y)^2) / 2)", metric=True, **_UP_TO_ONE
    ),
    _divergence(
        "total_variation", f.TOTAL_VARIATION, "sum(abs(x - y)) / 2", metric=True, **_UP_TO_ONE
    ),
    _divergence("psi", f.PSI, "sum((x - y) ln(x / y))", unit="nats", bound=rules.affinity),
    _minkowski("manhattan", "sum(w abs(x - y))", 1),
    _minkowski("euclidean", "sqrt(sum(w (x - y)^2))", 2),
    _minkowski("chebyshev", "max(w abs(x - y))", math.inf),
    _minkowski("minkowski", "sum(w abs(x - y)^p)^(1 / p)", 2, "p"),
    _distance(
        "mahalanobis",
        f.MAHALANOBIS,
        _PLAIN,
        "sqrt((x - y).precision.(x - y))",
        *("covariance", "precision", "shrinkage"),
        dense_only=True,
        order=2,
        bound=rules.norm,
    ),
    _vector(
        "rbf",
        f.RBF,
        "exp(-gamma sum(w (x - y)^2))",
        *("gamma", "weights", "scaling"),
        order=2,
        bound=rules.norm,
    ),
    GENERATORS["squared"],
    _fuzzy("fuzzy_minkowski", "sum(s^p)^(1 / p)", 2, "p"),
    _fuzzy("fuzzy_hamming", "sum(s)", 1),
    # Missing values break the triangle inequality.
    _distance(
        "gower",
        f.GOWER,
        _PLAIN,
        "sum(w d) / sum(w), over the columns that both records have",
        *("schema", "weights"),
        highest=1.0,
        metric=False,
        bound=rules.norm,
    ),
    _distance(
        "haversine",
        f.HAVERSINE,
        _PLAIN,
        "the great-circle distance between two (latitude, longitude) pairs in degrees",
        highest=math.pi * EARTH_RADIUS,
        unit="metres",
        dense_only=True,
        columns=(Column("latitude", 90), Column("longitude", 360)),
        order=math.inf,
        bound=rules.norm,
    ),
    _of_samples(on_samples.wasserstein, "the integral of abs(F - G)", math.inf),
    _of_samples(on_samples.ks, "max(abs(F - G))", 1.0),
]

SPECS = {spec.name: spec for spec in _SPECS}
