"""The table of measures: what each is called, what it takes, and the laws that it keeps."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from nearwise_server.measures import formula as f


class Family(Enum):
    SET = auto()  # Reads only which features are present.
    VECTOR = auto()  # Reads weights, after the weighting.
    RANKING = auto()  # Reads raw counts, with a collection's statistics.
    PLAIN = auto()  # Reads raw values.
    DISTRIBUTION = auto()  # Reads raw weights, normalised by their total.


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

    @property
    def parameters(self) -> tuple[str, ...]:
        shared = {
            Family.SET: ("weighting",),
            Family.VECTOR: ("weighting", "sublinear_tf"),
            Family.RANKING: (),
            Family.PLAIN: (),
            Family.DISTRIBUTION: ("smoothing", "dimension"),
        }
        return (*self.takes, *shared[self.family], "transform")


def _divergence(
    name: str, code: int, formula: str, *takes: str, highest: float = math.inf, **laws: bool
) -> Spec:
    return Spec(
        name,
        code,
        Family.DISTRIBUTION,
        formula,
        takes,
        larger_is_nearer=False,
        highest=highest,
        non_negative=True,
        **laws,
    )


def _distance(name: str, code: int, family: Family, formula: str, *takes: str, **rest: Any) -> Spec:
    usual: dict[str, Any] = {"larger_is_nearer": False, "highest": math.inf, "metric": True}
    return Spec(name, code, family, formula, takes, **usual | rest)


def _minkowski(name: str, formula: str, order: float, *takes: str) -> Spec:
    return _distance(name, f.MINKOWSKI, _VECTOR, formula, *takes, "weights", "scaling", order=order)


def _fuzzy(name: str, formula: str, order: float, *takes: str) -> Spec:
    formula += ", s = max(min(x, y), min(1 - x, 1 - y))"
    plain = Spec(name, f.FUZZY, _PLAIN, formula, takes, highest=math.inf, identity=False)
    return replace(plain, non_negative=True, dense_only=True, order=order)


def _bregman(code: int, formula: str, **rest: Any) -> Spec:
    return _distance("bregman", code, _PLAIN, formula, "generator", metric=False, order=2, **rest)


_SET, _VECTOR, _PLAIN = Family.SET, Family.VECTOR, Family.PLAIN
_SHRINK, _DIMENSION, _SCALING = ("shrink",), ("dimension",), ("scaling",)

# Bregman under each of its generators.
GENERATORS = {
    "squared": _bregman(f.SQUARED, "sum((x - y)^2)"),
    "generalized_kl": _bregman(
        f.GENERALIZED_KL, "sum(x ln(x / y) - x + y)", symmetric=False, non_negative=True
    ),
    "itakura_saito": _bregman(
        f.ITAKURA_SAITO, "sum(x / y - ln(x / y) - 1)", symmetric=False, non_negative=True
    ),
}

# In the formulas q is the number of shared features, and a and b are the sizes of x and y.
_SPECS = [
    Spec("jaccard", f.JACCARD, _SET, "q / (a + b - q)", _SHRINK, metric=True),
    Spec("dice", f.DICE, _SET, "2q / (a + b)", _SHRINK),
    Spec("overlap", f.OVERLAP, _SET, "q / min(a, b)", _SHRINK),
    Spec("containment", f.CONTAINMENT, _SET, "q / a", _SHRINK, symmetric=False),
    Spec(
        "tversky",
        f.TVERSKY,
        _SET,
        "q / (q + alpha (a - q) + beta (b - q))",
        ("alpha", "beta", "shrink"),
        metric=True,
    ),
    Spec("smc", f.SMC, _SET, "1 - (a + b - 2q) / dimension", _DIMENSION, metric=True),
    Spec(
        "hamming",
        f.HAMMING,
        _VECTOR,
        "the number of positions where x and y differ",
        _DIMENSION,
        larger_is_nearer=False,
        highest=math.inf,
        metric=True,
    ),
    Spec(
        "weighted_jaccard",
        f.WEIGHTED_JACCARD,
        _VECTOR,
        "sum(min(x, y)) / sum(max(x, y))",
        _SHRINK,
        metric=True,
        non_negative=True,
    ),
    Spec(
        "tanimoto",
        f.TANIMOTO,
        _VECTOR,
        "x.y / (x.x + y.y - x.y)",
        _SHRINK + _SCALING,
        lowest=-1 / 3,
    ),
    Spec("cosine", f.COSINE, _VECTOR, "x.y / sqrt(x.x y.y)", _SHRINK + _SCALING, lowest=-1.0),
    Spec(
        "dot", f.DOT, _VECTOR, "x.y", _SCALING, lowest=-math.inf, highest=math.inf, identity=False
    ),
    Spec(
        "pearson",
        f.PEARSON,
        _VECTOR,
        "cosine(x - mean x, y - mean y)",
        _DIMENSION + _SCALING,
        lowest=-1.0,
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
    ),
    _divergence("kl", f.KL, "sum(x log(x / y))", "base", "reverse", symmetric=False),
    _divergence(
        "cross_entropy",
        f.CROSS_ENTROPY,
        "-sum(x log y)",
        "base",
        "reverse",
        symmetric=False,
        identity=False,
    ),
    _divergence("js", f.JS, "(kl(x, m) + kl(y, m)) / 2, m = (x + y) / 2", "base", highest=1.0),
    _divergence("js_distance", f.JS_DISTANCE, "sqrt(js)", "base", highest=1.0, metric=True),
    _divergence(
        "hellinger", f.HELLINGER, "sqrt(sum((sqrt x - sqrt y)^2) / 2)", highest=1.0, metric=True
    ),
    _divergence(
        "total_variation", f.TOTAL_VARIATION, "sum(abs(x - y)) / 2", highest=1.0, metric=True
    ),
    _divergence("psi", f.PSI, "sum((x - y) ln(x / y))"),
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
    ),
    Spec(
        "rbf",
        f.RBF,
        _VECTOR,
        "exp(-gamma sum(w (x - y)^2))",
        ("gamma", "weights", "scaling"),
        order=2,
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
    ),
]

SPECS = {spec.name: spec for spec in _SPECS}
