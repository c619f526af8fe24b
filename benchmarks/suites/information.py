"""Entropy, mutual information and drift on generated input, against SciPy and scikit-learn."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy import stats
from sklearn import metrics

import nearwise as nw
from benchmarks.harness import Bench

OBSERVATIONS = 1_000_000
BINS = 10


def race(
    bench: Bench,
    job: str,
    data: str,
    ours: Callable[[], object],
    peer: str,
    theirs: Callable[[], object],
) -> None:
    np.testing.assert_allclose(ours(), theirs(), rtol=1e-7, atol=1e-9)
    costs = {peer: bench.seconds(theirs) * 1e3}
    bench.report(job, data, bench.seconds(ours) * 1e3, costs, target=1, unit="ms")


def related_labels(count: int, labels: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(labels)
    x, noise = random.integers(labels, size=(2, count))
    return x, np.where(random.random(count) < 0.5, x, noise)


def cut_points(values: np.ndarray) -> np.ndarray:
    return np.quantile(values, np.arange(1, BINS) / BINS)


def time_entropy(bench: Bench) -> None:
    """One logarithm a number is so little work that sending the numbers costs more."""
    rows = np.random.default_rng(0).dirichlet(np.full(64, 0.5), 50_000)
    ours = partial(bench.client.entropy_many, rows, base=math.e)
    race(bench, "Entropy", "50,000 x 64", ours, "SciPy", partial(stats.entropy, rows, axis=1))


def time_labels(bench: Bench) -> None:
    information = partial(bench.client.mutual_information, base=math.e)
    for job, normalize, count, labels, peer in [
        ("Mutual information", None, OBSERVATIONS, 100, metrics.mutual_info_score),
        ("Mutual information", None, OBSERVATIONS, 100_000, metrics.mutual_info_score),
        ("NMI", "nmi", OBSERVATIONS, 100, metrics.normalized_mutual_info_score),
        ("AMI", "ami", 100_000, 100, metrics.adjusted_mutual_info_score),
    ]:
        x, y = related_labels(count, labels)
        data, ours = (
            f"{count:,} pairs of {labels:,} labels",
            partial(information, x, y, normalize=normalize),
        )
        race(bench, job, data, ours, "scikit-learn", partial(peer, x, y))
    table = np.random.default_rng(0).poisson(3, (1000, 1000))
    theirs = partial(metrics.mutual_info_score, None, None, contingency=table)
    ours = partial(information, table=table)
    race(bench, "Mutual information", "a 1,000 x 1,000 table", ours, "scikit-learn", theirs)


def time_matrix(bench: Bench) -> None:
    columns = np.random.default_rng(0).normal(size=(20, 100_000)).cumsum(axis=0)

    def theirs() -> np.ndarray:
        codes, matrix = [np.digitize(one, cut_points(one)) for one in columns], np.empty((20, 20))
        for i, j in zip(*np.triu_indices(20), strict=True):
            matrix[i, j] = matrix[j, i] = metrics.mutual_info_score(codes[i], codes[j])
        return matrix

    frame = pl.DataFrame(columns, orient="col")
    ours = partial(bench.client.mutual_information_matrix, frame, bins=BINS, base=math.e)
    race(bench, "Mutual information matrix", "100,000 x 20, binned", ours, "scikit-learn", theirs)


def time_drift(bench: Bench) -> None:
    before, after = np.random.default_rng(0).normal([[0], [0.1]], size=(2, OBSERVATIONS))

    def theirs() -> float:
        cuts = cut_points(before)
        return stats.entropy(*(np.bincount(np.digitize(side, cuts)) for side in (before, after)), 2)

    ours = partial(bench.client.compare, nw.Sample(before, bins=BINS), nw.Sample(after), "kl")
    race(bench, "KL of two samples", f"{OBSERVATIONS:,} numbers each", ours, "SciPy", theirs)


def run(bench: Bench) -> None:
    time_entropy(bench)
    time_labels(bench)
    time_matrix(bench)
    time_drift(bench)
