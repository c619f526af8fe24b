"""The nearest dense vectors and records, beside scikit-learn's brute force and `gower`."""

import gzip
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.neighbors import NearestNeighbors

import nearwise as nw
from benchmarks.harness import Bench
from benchmarks.peers import K, Search
from benchmarks.racing import microseconds, race

ITEMS, WIDTH, QUERIES = 100_000, 64, 1000
VECTORS = f"generated, {ITEMS:,} Gaussian vectors of {WIDTH}"


def run(bench: Bench) -> None:
    _vectors(bench)
    _records(bench)


def _brute_force(metric: str, stored: np.ndarray, queries: np.ndarray) -> Search:
    model = NearestNeighbors(n_neighbors=K, algorithm="brute", metric=metric).fit(stored)
    return Search(lambda: model.kneighbors(queries), lambda found: found[0])


def _brute_cosine(stored: np.ndarray, queries: np.ndarray) -> Search:
    """Its Euclidean search of unit vectors is far quicker than its own cosine."""
    units = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (stored, queries))
    return Search(_brute_force("euclidean", *units).run, lambda found: 1 - found[0] ** 2 / 2)


def _vectors(bench: Bench) -> None:
    random = np.random.default_rng(0)
    stored, queries = random.normal(size=(ITEMS, WIDTH)), random.normal(size=(QUERIES, WIDTH))
    points = bench.client.create_collection("points", kind="dense", ids=range(ITEMS), items=stored)
    races = [
        ("euclidean", _brute_force("euclidean", stored, queries), 2),
        ("cosine", _brute_cosine(stored, queries), 2),
        ("manhattan", _brute_force("manhattan", stored, queries[: QUERIES // 4]), 1),
    ]
    for measure, peer, target in races:
        search = partial(points.search_many, queries, K, measure=measure)
        job = f"{measure.capitalize()} top {K}"
        race(bench, job, VECTORS, search, {"scikit-learn": peer}, target, 1e-9)
    fitted = {
        "Z-scored Euclidean": {"measure": "euclidean", "scaling": "zscore"},
        "Mahalanobis": {"measure": "mahalanobis"},
    }
    for job, options in fitted.items():
        search = partial(points.search_many, queries, K, **options)
        bench.report(f"{job} top {K}", VECTORS, microseconds(bench, search))
        cost = _write_then_search(bench, points, queries, options)
        bench.report(f"One upsert, then one {job} search", VECTORS, cost)


def _write_then_search(
    bench: Bench, points: nw.Collection, rows: np.ndarray, options: dict
) -> float:
    turns = count()

    def turn() -> None:
        row = next(turns)
        points.upsert([row], rows[row : row + 1])
        points.search(rows[row + 1], **options)

    return bench.seconds(turn, repeats=20) * 1e6


def _census(data: Path | None) -> tuple[str, pl.DataFrame]:
    """Returns the complete rows alone, as `gower` has no notion of a missing value."""
    if data is None:
        random, height = np.random.default_rng(0), 30_000
        numbers = [random.gamma(2, 10, height).round() for _ in range(6)]
        labels = [random.geometric(0.5, height).astype(str) for _ in range(9)]
        return f"generated, {height:,} records of 15", pl.DataFrame(numbers + labels)
    text = gzip.decompress((data / "mixed/adult.data.gz").read_bytes()).replace(b", ", b",")
    return "adult census", pl.read_csv(text, has_header=False, null_values="?").drop_nulls()


def _records(bench: Bench) -> None:
    import gower

    name, frame = _census(bench.data)
    people = bench.client.create_collection(
        "people", kind="records", ids=range(len(frame)), items=frame
    )
    chosen = np.random.default_rng(0).choice(len(frame), QUERIES, replace=False)
    # With labels as numbers, `gower` is spared its far slower path through Python objects.
    matrix = frame.with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float64).to_numpy()
    is_label = [column.dtype == pl.String for column in frame]

    def scan() -> np.ndarray:
        distances = gower.gower_matrix(matrix[chosen[:200]], matrix, cat_features=is_label)
        return np.sort(np.partition(distances, K)[:, :K])

    search = partial(people.search_many, frame[chosen], K)
    race(bench, f"Gower top {K}", name, search, {"gower": Search(scan, np.asarray)}, 10, 1e-6)
