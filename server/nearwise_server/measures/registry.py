"""The table of measures: what each is called, what it takes, and the laws that it keeps."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from nearwise_server.measures import formula as f


class Family(Enum):
    SET = auto()  # Reads only which features are present.
    VECTOR = auto()  # Reads weights, after the weighting.
    RANKING = auto()  # Reads raw counts, with a collection's statistics.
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

    @property
    def parameters(self) -> tuple[str, ...]:
        shared = {
            Family.SET: ("weighting",),
            Family.VECTOR: ("weighting", "sublinear_tf"),
            Family.RANKING: (),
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


_SET, _VECTOR = Family.SET, Family.VECTOR
_SHRINK, _DIMENSION = ("shrink",), ("dimension",)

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
    Spec("tanimoto", f.TANIMOTO, _VECTOR, "x.y / (x.x + y.y - x.y)", _SHRINK, lowest=-1 / 3),
    Spec("cosine", f.COSINE, _VECTOR, "x.y / sqrt(x.x y.y)", _SHRINK, lowest=-1.0),
    Spec("dot", f.DOT, _VECTOR, "x.y", lowest=-math.inf, highest=math.inf, identity=False),
    Spec("pearson", f.PEARSON, _VECTOR, "cosine(x - mean x, y - mean y)", _DIMENSION, lowest=-1.0),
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
]

SPECS = {spec.name: spec for spec in _SPECS}
