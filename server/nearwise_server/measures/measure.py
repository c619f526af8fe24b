"""A measure with its parameters checked and resolved, and what follows from them."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwise_server.core.arrays import Floats, Ints
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.lazy import lazy
from nearwise_server.items.attributes import Attributes, check_weight, from_json
from nearwise_server.measures import covariance
from nearwise_server.measures import formula as f
from nearwise_server.measures.registry import GENERATORS, SPECS, Family, Spec
from nearwise_server.measures.smoothing import Smoothing

# A measure as a caller gave it, in JSON values: the fields of the `Measure` message that are set.
Parameters = dict[str, Any]

# Up to this magnitude no parameter can overflow a definition.
_LARGEST = 1e50

_DEFAULTS: Parameters = {
    "alpha": 1.0,
    "beta": 1.0,
    "k1": 1.2,
    "b": 0.75,
    "base": 2.0,
    "shrink": 0.0,
    "p": 2.0,
    "gamma": 1.0,
    "shrinkage": 0.0,
    "generator": "squared",
    "scaling": "none",
    "reverse": False,
    "sublinear_tf": False,
    "transform": "none",
    "weighting": "none",
}
_RANGES = {
    "alpha": (0, _LARGEST),
    "beta": (0, _LARGEST),
    "k1": (0, _LARGEST),
    "b": (0, 1),
    "base": (math.nextafter(1, 2), _LARGEST),
    "shrink": (0, _LARGEST),
    "dimension": (1, 2**53),
    "p": (1e-3, math.inf),
    "gamma": (1 / _LARGEST, _LARGEST),
    "shrinkage": (0, 1),
}
_WEIGHTING = ("weighting", "sublinear_tf")
_MATRICES = ("covariance", "precision")
_TRANSFORMS = {
    "none": f.NO_TRANSFORM,
    "one_minus": f.ONE_MINUS,
    "reciprocal": f.RECIPROCAL,
    "exp": f.EXP,
}


@dataclass(frozen=True, eq=False)
class Measure:
    spec: Spec
    parameters: Parameters  # All that the measure takes, but for those that have no default.

    @property
    def name(self) -> str:
        return self.spec.name

    @lazy
    def smoothing(self) -> Smoothing | None:
        """None unless the caller chose, even if the choice was no smoothing."""
        given = self.parameters.get("smoothing")
        return Smoothing(**given) if given else None

    @property
    def is_tfidf(self) -> bool:
        return self.parameters.get("weighting") == "tfidf"

    @property
    def scaling(self) -> str:
        """The fitted scaling, or nothing."""
        return str(self.parameters.get("scaling", "")).replace("none", "")

    @lazy
    def attributes(self) -> Attributes:
        return from_json(self.parameters.get("schema", []))

    @lazy
    def given_table(self) -> Floats | None:
        """The table of a Mahalanobis distance whose matrix the caller gave."""
        for name in _MATRICES:
            if name in self.parameters:
                shrinkage = self.parameters["shrinkage"]
                return covariance.given_table(name, self.parameters[name], shrinkage)
        return None

    @lazy
    def geometry(self) -> Hashable:
        """Tells apart the measures that should not share an index of distances."""
        shaping = map(self.parameters.get, ("scaling", "shrinkage", *_WEIGHTING))
        # Bulky parameters may collide: that costs an index's time, and never its safety.
        given = b"" if self.given_table is None else self.given_table.tobytes()
        weights = "" if self.spec.code == f.GOWER else repr(self.parameters.get("weights"))
        code = f.MINKOWSKI if self.spec.code in (f.RBF, f.SQUARED) else self.spec.code
        return code, self.formula.alpha, *shaping, hash((given, weights))

    @property
    def is_euclidean(self) -> bool:
        """Whether the score before any transform is the distance between `coordinates`."""
        return self.spec.code in (f.MINKOWSKI, f.MAHALANOBIS) and self.formula.alpha == 2

    @property
    def larger_is_nearer(self) -> bool:
        """The direction of the reported score."""
        return self.spec.larger_is_nearer == (self.formula.transform == f.NO_TRANSFORM)

    @property
    def symmetric(self) -> bool:
        return self.spec.symmetric and self.parameters.get("alpha") == self.parameters.get("beta")

    @property
    def identity(self) -> bool:
        return self.spec.identity and not self.parameters.get("shrink")

    @property
    def metric(self) -> bool:
        # Smoothing gives each pair its own support, unless `dimension` fixes it.
        moving = bool(self.formula.smoothing) and not self.formula.dimension
        kept = self.symmetric and self.identity and self.parameters.get("alpha", 1) >= 1
        weights = self.parameters.get("weights", {}).get("values", ())
        is_norm = self.parameters.get("p", 1) >= 1 and all(weights)
        return self.spec.metric and kept and is_norm and not moving

    @lazy
    def raw_range(self) -> tuple[float, float]:
        """The lowest and the highest score before the transform."""
        highest = self.spec.highest
        if self.spec.code == f.HAMMING and self.formula.dimension:
            highest = 1.0
        if self.spec.code in (f.JS, f.JS_DISTANCE):
            highest = math.log(2) / self.formula.log_base
        return self.spec.lowest, math.sqrt(highest) if self.spec.code == f.JS_DISTANCE else highest

    @property
    def unit(self) -> str:
        if self.parameters["transform"] != "none":
            return ""
        unit = unit_of(self.parameters["base"]) if "base" in self.parameters else self.spec.unit
        return f"square root of {unit}" if self.spec.code == f.JS_DISTANCE else unit

    @lazy
    def formula(self) -> f.Formula:
        """The formula for sparse rows, without statistics."""
        get = self.parameters.get
        return f.Formula(
            code=self.spec.code,
            sign=1.0 if self.spec.larger_is_nearer else -1.0,
            transform=_TRANSFORMS[self.parameters["transform"]],
            binary=get("weighting") == "binary",
            sublinear=get("sublinear_tf", False),
            reverse=get("reverse", False),
            shrink=float(get("shrink", 0)),
            alpha=float(get("alpha") or get("k1") or get("p", self.spec.order)),
            beta=float(get("beta") or get("b") or get("gamma", 0)),
            log_base=math.log(get("base", math.e)),
            dimension=float(get("dimension", 0)),
            smoothing=self.smoothing.code if self.smoothing else f.NO_SMOOTHING,
            strength=float(self.smoothing.strength) if self.smoothing else 0.0,
        )

    def on_columns(self, kept: Ints, width: int) -> "Measure":
        """Returns the measure for dense vectors that are cut down to some of their columns."""
        parameters = dict(self.parameters)
        if weights := parameters.get("weights"):
            values = np.ones(width)
            values[weights["features"] or slice(None)] = weights["values"]
            parameters["weights"] = {"features": [], "values": values[kept].tolist()}
        if "precision" in parameters:
            # Dropping columns cuts down the covariance, and not its inverse.
            precision = np.reshape(parameters.pop("precision"), (width, width))
            parameters["covariance"] = np.linalg.inv(precision)
        if "covariance" in parameters:
            matrix = np.reshape(parameters["covariance"], (width, width))[np.ix_(kept, kept)]
            parameters["covariance"] = ((matrix + matrix.T) / 2).ravel().tolist()
        return Measure(self.spec, parameters)


def unit_of(base: float) -> str:
    return {2: "bits", math.e: "nats", 10: "hartleys"}.get(base, f"base-{base:g} units")


def resolve(given: Parameters, defaults: Parameters | None = None) -> Measure:
    """Checks a caller's measure, and fills its gaps from a collection's default measure."""
    defaults = defaults or {}
    name = given.get("name") or defaults.get("name")
    if name is None:
        raise InvalidInput(f"measure is missing; choose one of {', '.join(SPECS)}")
    if name not in SPECS:
        raise InvalidInput(f"{name} compares the nodes of a graph; pass it to `graph.similar`")
    spec = SPECS[name]
    chosen = _inherited(spec, defaults, given) | given
    chosen.pop("name", None)
    if "weighting" not in spec.parameters and chosen.get("weighting") == "none":
        del chosen["weighting"]
    if chosen.get("scaling") == "none":
        del chosen["scaling"]
    _check(spec, chosen)
    _check_combinations(chosen)
    spec = GENERATORS.get(chosen.get("generator", ""), spec)
    filled = {key: _DEFAULTS[key] for key in spec.parameters if key in _DEFAULTS}
    measure = Measure(spec, filled | chosen)
    measure.formula, measure.given_table  # noqa: B018 - building them checks the parameters.
    return measure


def check_defaults(defaults: Parameters) -> None:
    """Checks a collection's default measure, whose weighting may be meant for other measures."""
    resolve({}, defaults)
    resolve({"name": "cosine"} | {key: defaults[key] for key in _WEIGHTING if key in defaults})


def _inherited(spec: Spec, defaults: Parameters, given: Parameters) -> Parameters:
    """The weighting goes to every vector measure, and the rest to the default measure alone."""
    own = defaults if spec.name == defaults.get("name") else {}
    inherited = {key: value for key, value in own.items() if key not in _WEIGHTING}
    if given.keys() & _MATRICES:
        inherited = {key: value for key, value in inherited.items() if key not in _MATRICES}
    weighting = defaults.get("weighting")
    applies = spec.family is Family.VECTOR or (spec.family is Family.SET and weighting == "binary")
    if applies and given.get("weighting", weighting) == weighting:
        inherited |= {key: defaults[key] for key in _WEIGHTING if key in defaults}
    return {key: value for key, value in inherited.items() if value or key not in _WEIGHTING}


def _check(spec: Spec, chosen: Parameters) -> None:
    for key, value in chosen.items():
        if key not in spec.parameters:
            raise InvalidInput(
                f"{spec.name} does not take `{key}`; it takes {', '.join(spec.parameters)}"
            )
        if key in _RANGES:
            check_range(key, value, *_RANGES[key])
    if spec.family is Family.SET and chosen.get("weighting") == "tfidf":
        raise InvalidInput(f"{spec.name} reads only presence, so `weighting` cannot be tfidf")
    if chosen.get("sublinear_tf") and chosen.get("weighting") != "tfidf":
        raise InvalidInput("`sublinear_tf` needs weighting tfidf")
    if spec.larger_is_nearer and chosen.get("transform") in ("reciprocal", "exp"):
        raise InvalidInput(
            f"transform {chosen['transform']} is for distances, and {spec.name} is a similarity"
        )


def _check_combinations(chosen: Parameters) -> None:
    if "scaling" in chosen and chosen.get("weighting", "none") != "none":
        raise InvalidInput('`scaling` reads raw values; pass weighting="none" with it')
    if "precision" in chosen and ("covariance" in chosen or chosen.get("shrinkage")):
        raise InvalidInput("`precision` goes with neither `covariance` nor `shrinkage`")
    if weights := chosen.get("weights"):
        features, values = weights["features"], weights["values"]
        if not values or len(features) not in (0, len(values)):
            raise InvalidInput("`weights` needs a value for each position, or for each feature")
        if len(set(features)) < len(features):
            raise InvalidInput("`weights` lists a feature twice")
        for position, value in enumerate(values):
            check_weight(f"weight {position} of `weights`", value)


def check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        start = "above 1" if lowest == math.nextafter(1, 2) else f"at least {lowest:g}"
        raise InvalidInput(f"`{name}` is {value:g}; it must be {start} and at most {highest:g}")
