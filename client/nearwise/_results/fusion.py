"""Joins several rankings into one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nearwise._errors import InvalidInput, show
from nearwise._results.hits import Hits
from nearwise.v1 import measure_pb2


def fuse(
    rankings: Sequence[Hits],
    weights: Sequence[float] | None = None,
    k: int = 10,
    *,
    constant: float = 60,
) -> Hits:
    """Joins the hits of several searches by reciprocal rank fusion, and returns the best `k`.

    An id scores the sum of weight / (constant + rank) over the rankings that have it, where the
    first rank is 1. Ties go by ascending id. A hit keeps the metadata and text that it came with.
    """
    rankings = list(rankings)
    weights = [1.0] * len(rankings) if weights is None else list(weights)
    _check(rankings, weights, k, constant)
    terms: dict[Any, list[float]] = {}
    metadata: dict[Any, dict[str, Any]] = {}
    texts: dict[Any, Any] = {}
    for hits, weight in zip(rankings, weights, strict=True):
        for rank, key in enumerate(hits.ids, 1):
            if weight:
                terms.setdefault(key, []).append(weight / (constant + rank))
        for key, record in zip(hits.ids, hits.metadata or (), strict=False):
            metadata[key] = record | metadata.get(key, {})
        for key, text in zip(hits.ids, hits.texts or (), strict=False):
            texts[key] = text if texts.get(key) is None else texts[key]
    if len({isinstance(key, str) for key in terms}) > 1:
        raise InvalidInput("some rankings have string ids and others integers, so none can match")
    scores = {key: math.fsum(each) for key, each in terms.items()}
    ids = sorted(scores, key=lambda key: (-scores[key], key))[:k]
    has_metadata = any(hits.metadata is not None for hits in rankings)
    has_text = any(hits.texts is not None for hits in rankings)
    return Hits(
        ids,
        np.array([scores[key] for key in ids], np.float64),
        [metadata.get(key, {}) for key in ids] if has_metadata else None,
        measure_pb2.Computed(larger_is_nearer=True),
        [texts.get(key) for key in ids] if has_text else None,
    )


def _check(rankings: list[Hits], weights: Sequence[float], k: int, constant: float) -> None:
    for position, hits in enumerate(rankings):
        if not isinstance(hits, Hits):
            raise InvalidInput(f"rankings[{position}] is {show(hits)}, not the hits of one search")
    if len(weights) != len(rankings):
        raise InvalidInput(f"there are {len(rankings)} rankings but {len(weights)} weights")
    named = [("a weight", weight) for weight in weights] + [("constant", constant)]
    for name, number in named:
        if not (isinstance(number, int | float | np.number) and 0 <= number < math.inf):
            raise InvalidInput(f"{name} is {show(number)}; it must be a finite number from 0 up")
    if not isinstance(k, int | np.integer) or k < 0:
        raise InvalidInput(f"k is {show(k)}; it must be an integer from 0 up")
