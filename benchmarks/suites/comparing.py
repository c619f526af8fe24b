"""Compare and matrix, from 100 to a million pairs, beside SciPy and scikit-learn."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.spatial import distance
from scipy.special import rel_entr
from sklearn.metrics import pairwise

from benchmarks import corpora
from benchmarks.harness import Bench

SIDE, WIDTH = 1000, 64


def run(bench: Bench) -> None:
    random, client = np.random.default_rng(11), bench.client
    dense = random.dirichlet(np.ones(WIDTH), 200_000)
    counts = corpora.generated(200_000, 30, 30_000).counts
    for count in (100, 100_000):
        x, y = dense[:count], dense[-count:]
        a, b = counts[:count], counts[-count:]
        shape = f"{count:,} pairs of {WIDTH} values"
        _pairs(bench, "cosine", shape, x, y, "scikit-learn", _paired_cosine)
        _pairs(
            bench,
            "js_distance",
            shape,
            x,
            y,
            "SciPy",
            lambda p, q: distance.jensenshannon(p, q, 2, axis=1),
        )
        _pairs(
            bench, "kl", shape, x, y, "SciPy", lambda p, q: rel_entr(p, q).sum(axis=1) / np.log(2)
        )
        _pairs(bench, "cosine", f"{count:,} sparse pairs", a, b, "scikit-learn", _paired_cosine)
    x, y, a, b = dense[:SIDE], dense[-SIDE:], counts[:SIDE], counts[-SIDE:]
    dense_shape, sparse_shape = (
        f"{SIDE:,} x {SIDE:,} of {WIDTH} values",
        f"{SIDE:,} x {SIDE:,} sparse",
    )
    for measure, data, left, right, peer, call in [
        ("cosine", dense_shape, x, y, "scikit-learn", pairwise.cosine_similarity),
        ("euclidean", dense_shape, x, y, "SciPy", distance.cdist),
        ("js_distance", dense_shape, x, y, "SciPy", _js_matrix),
        ("cosine", sparse_shape, a, b, "scikit-learn", pairwise.cosine_similarity),
        ("jaccard", sparse_shape, a.sign(), b.sign(), "SciPy", _jaccard_matrix),
    ]:
        _race(bench, f"Matrix, {measure}", data, client.matrix, measure, left, right, peer, call)


def _pairs(bench: Bench, measure: str, data: str, *rest: object) -> None:
    _race(bench, f"Compare, {measure}", data, bench.client.compare_many, measure, *rest)


def _race(
    bench: Bench,
    job: str,
    data: str,
    ours: Callable[..., np.ndarray],
    measure: str,
    left: np.ndarray,
    right: np.ndarray,
    peer: str,
    theirs: Callable[..., np.ndarray],
) -> None:
    scores = ours(left, right, measure)
    np.testing.assert_allclose(scores, theirs(left, right), atol=1e-9)
    cost = bench.seconds(lambda: ours(left, right, measure), budget=0.5) * 1e3
    peers = {peer: bench.seconds(lambda: theirs(left, right), budget=0.5) * 1e3}
    bench.report(job, data, cost, peers, 1 if scores.size >= 100_000 else None, "ms")


def _paired_cosine(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return 1 - pairwise.paired_cosine_distances(left, right)


def _js_matrix(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return distance.cdist(left, right, "jensenshannon") / np.sqrt(np.log(2))


def _jaccard_matrix(left: sp.csr_array, right: sp.csr_array) -> np.ndarray:
    shared = (left @ right.T).toarray()
    return shared / (left.sum(axis=1)[:, None] + right.sum(axis=1) - shared)
