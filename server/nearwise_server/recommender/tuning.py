"""Chooses parameters by their NDCG on a validation split: a coarse grid, then single steps."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from nearwise_server.core.arrays import Floats
from nearwise_server.core.limits import RECOMMENDER_NEIGHBOURS
from nearwise_server.recommender.evaluation import Protocol, score, split, standard_error
from nearwise_server.recommender.interactions import Interactions
from nearwise_server.recommender.parameters import Parameters

# These three trade off against each other, so no step in one alone finds their best.
_GRID = {"rarity": (0.125, 0.25, 0.375, 0.5), "sharpness": (1.0, 2.0, 3.0), "damping": (0.1, 0.2)}
_STEPS = {
    "damping": (0.0, 0.05, 0.15, 0.25, 0.3),
    "sharpness": (0.5, 1.5, 4.0),
    "rarity": (0.0, 0.625),
}
_RECENCIES = 0.25, 0.5, 0.75, 1.0
_NEIGHBOUR_FACTORS = 0.5, 2, 4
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
    recencies = [{"recency": value} for value in _RECENCIES if has_times]
    changes: list[dict[str, Any]] = [
        *recencies,
        *(dict(zip(_GRID, values, strict=True)) for values in product(*_GRID.values())),
        *({"neighbours": count} for count in counts),
        *({name: value} for name, values in _STEPS.items() for value in values),
        *recencies,
    ]
    default_ndcg = float(ndcgs(best).mean())
    for done, change in enumerate(changes, 1):
        candidate = replace(best, **change)
        gains = ndcgs(candidate) - ndcgs(best)
        if gains.mean() > _LEAST_GAIN * standard_error(gains):
            best = candidate
        yield Progress(done, len(changes), best, float(ndcgs(best).mean()), default_ndcg)
