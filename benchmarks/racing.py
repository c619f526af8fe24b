"""Times a search beside its peers, after checking that they agree."""

import time
from collections.abc import Callable

import numpy as np

import nearwise as nw
from benchmarks.harness import Bench
from benchmarks.peers import K, Search


def top_scores(hits: nw.HitsBatch) -> np.ndarray:
    """Returns each query's first K scores, padded with 0."""
    places = hits.offsets[:-1, None] + np.arange(K)
    return np.where(places < hits.offsets[1:, None], hits.flat_scores.take(places, mode="clip"), 0)


def microseconds(bench: Bench, search: Callable[[], nw.HitsBatch]) -> float:
    """Returns the cost of a query, once the first call has built the index."""
    count = len(search())
    return bench.seconds(search, repeats=10) / count * 1e6


def race(
    bench: Bench,
    job: str,
    data: str,
    search: Callable[[], nw.HitsBatch],
    peers: dict[str, Search],
    target: float,
    tolerance: float = 1e-4,
) -> float:
    """Reports one row and returns our cost. A slow peer may be given only the first queries."""
    ours, costs = top_scores(search()), {}
    for name, peer in peers.items():
        theirs = peer.read(peer.run())
        np.testing.assert_allclose(theirs, ours[: len(theirs)], tolerance, tolerance, err_msg=name)
        costs[name] = bench.seconds(peer.run, repeats=10, budget=1) / len(theirs) * 1e6
    cost = microseconds(bench, search)
    bench.report(job, data, cost, costs, target)
    return cost


def after_writes(collection: nw.Collection, items: list, **options: object) -> tuple[float, float]:
    """Returns the median microseconds of a search: quiet, and just after a write of one item."""
    timings = []
    for number, (query, written) in enumerate(zip(items[::2], items[1::2], strict=True)):
        collection.upsert([number * 97], [written])
        for _ in range(3):
            start = time.perf_counter()
            collection.search(query, **options)
            timings.append(time.perf_counter() - start)
    return float(np.median(timings[2::3]) * 1e6), float(np.median(timings[::3]) * 1e6)
