"""Chooses parameters by coordinate ascent of NDCG on a validation split."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from nearwise_server.core.arrays import Floats
from nearwise_server.core.limits import RECOMMENDER_NEIGHBOURS
from nearwise_server.recommender.evaluation import Protocol, score, split, standard_error
from nearwise_server.recommender.interactions import Interactions
from nearwise_server.recommender.parameters import Parameters

_ROUNDS = 2
_NEIGHBOUR_FACTORS = 0.25, 0.5, 2, 4
_CHOICES: dict[str, tuple[Any, ...]] = {
    "recency": (0.0, 0.25, 0.5, 0.75, 1.0),
    "damping": (0.0, 0.05, 0.1, 0.2, 0.3, 0.4),
    "sharpness": (1.0, 2.0, 3.0, 4.0, 6.0),
    "rarity": (0.0, 0.125, 0.25, 0.375, 0.5),
}
# A change must gain this many standard errors, or tuning on few users would chase noise.
_LEAST_GAIN = 0.5


class Progress(NamedTuple):
    done: int
    total: int
    best: Parameters
    ndcg: float
    default_ndcg: float


def tune(data: Interactions, protocol: Protocol, has_times: bool) -> Iterator[Progress]:
    """Starts from the defaults, and reports after each candidate."""
    # Splitting twice keeps out of sight all that an evaluation would hide.
    validation, k = split(split(data, protocol).known, protocol), protocol.k
    best, outcomes = Parameters(), dict[Parameters, Floats]()

    def ndcgs(parameters: Parameters) -> Floats:
        if parameters not in outcomes:
            outcomes[parameters] = score(validation, parameters, k).ndcgs
        return outcomes[parameters]

    usual = best.neighbours_among(len(validation.known.tastes))
    counts = [min(int(usual * factor), RECOMMENDER_NEIGHBOURS) for factor in _NEIGHBOUR_FACTORS]
    choices = _CHOICES | {"neighbours": (None, *counts)}
    changes: list[tuple[str, Any]] = [(name, value) for name in choices for value in choices[name]]
    changes = [change for change in changes if has_times or change[0] != "recency"] * _ROUNDS
    default_ndcg = float(ndcgs(best).mean())
    for done, (name, value) in enumerate(changes, 1):
        candidate = replace(best, **{name: value})
        gains = ndcgs(candidate) - ndcgs(best)
        if gains.mean() > _LEAST_GAIN * standard_error(gains):
            best = candidate
        yield Progress(done, len(changes), best, float(ndcgs(best).mean()), default_ndcg)
