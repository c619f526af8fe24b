"""A measure with its parameters checked and resolved, and what follows from them."""

import math
from dataclasses import dataclass
from typing import Any

from nearwise_server.errors import InvalidInput
from nearwise_server.lazy import lazy
from nearwise_server.measures import formula as f
from nearwise_server.measures.registry import SPECS, Family, Spec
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
}
_WEIGHTING = ("weighting", "sublinear_tf")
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
        return self.spec.metric and kept and not moving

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
        if self.spec.code == f.PSI:
            return "nats"
        unit = unit_of(self.parameters["base"]) if "base" in self.parameters else ""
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
            alpha=float(get("alpha") or get("k1", 0)),
            beta=float(get("beta") or get("b", 0)),
            log_base=math.log(get("base", math.e)),
            dimension=float(get("dimension", 0)),
            smoothing=self.smoothing.code if self.smoothing else f.NO_SMOOTHING,
            strength=float(self.smoothing.strength) if self.smoothing else 0.0,
        )


def unit_of(base: float) -> str:
    return {2: "bits", math.e: "nats", 10: "hartleys"}.get(base, f"base-{base:g} units")


def resolve(given: Parameters, defaults: Parameters | None = None) -> Measure:
    """Checks a caller's measure, and fills its gaps from a collection's default measure."""
    defaults = defaults or {}
    name = given.get("name") or defaults.get("name")
    if name is None:
        raise InvalidInput(f"measure is missing; choose one of {', '.join(SPECS)}")
    spec = SPECS[name]
    chosen = _inherited(spec, defaults, given) | given
    chosen.pop("name", None)
    if "weighting" not in spec.parameters and chosen.get("weighting") == "none":
        del chosen["weighting"]
    _check(spec, chosen)
    filled = {key: _DEFAULTS[key] for key in spec.parameters if key in _DEFAULTS}
    measure = Measure(spec, filled | chosen)
    measure.formula  # noqa: B018 - building it checks the smoothing.
    return measure


def check_defaults(defaults: Parameters) -> None:
    """Checks a collection's default measure, whose weighting may be meant for other measures."""
    resolve({}, defaults)
    resolve({"name": "cosine"} | {key: defaults[key] for key in _WEIGHTING if key in defaults})


def _inherited(spec: Spec, defaults: Parameters, given: Parameters) -> Parameters:
    """The weighting goes to every vector measure, and the rest to the default measure alone."""
    own = defaults if spec.name == defaults.get("name") else {}
    inherited = {key: value for key, value in own.items() if key not in _WEIGHTING}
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


def check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        start = "above 1" if lowest == math.nextafter(1, 2) else f"at least {lowest:g}"
        raise InvalidInput(f"`{name}` is {value:g}; it must be {start} and at most {highest:g}")
