"""The recommender's quality beside EASE, and its speed beside implicit and SciPy.

A fifth of each user's events are hidden: the latest on MovieLens, and random ones elsewhere. EASE
gets the penalty that does best on those very events. With NEARWISE_BENCH_FULL=1 more users are
scored, and every set is tuned.
"""

import gzip
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy.linalg
import scipy.sparse as sp
from implicit.nearest_neighbours import CosineRecommender
from sklearn.preprocessing import normalize

import nearwise as nw
from benchmarks.harness import Bench
from benchmarks.racing import microseconds, top_scores

K = 10
IS_FULL = bool(os.environ.get("NEARWISE_BENCH_FULL"))
SCORED_USERS = 10_000 if IS_FULL else 2000
# EASE inverts a matrix of users or of items. Where both are many, it gets the most popular items.
EASE_SIDE = 8000 if IS_FULL else 3000


@dataclass
class Split:
    name: str
    known: pl.DataFrame
    matrix: sp.csr_matrix  # Of the known events.
    users: np.ndarray  # Those who are scored,
    hidden: sp.csr_matrix  # and their hidden events.

    def ndcg(self, ranked: np.ndarray) -> float:
        discounts = 1 / np.log2(np.arange(K) + 2)
        right = self.hidden[np.arange(len(ranked))[:, None], ranked].toarray()
        ideal = discounts.cumsum()[np.minimum(np.diff(self.hidden.indptr), K) - 1]
        return float((right @ discounts / ideal).mean())


def generated_events(users: int, items: int, tastes: int, each: int = 1) -> pl.DataFrame:
    """Popularity follows Zipf's law, among all items and within each of a user's `each` tastes."""
    random = np.random.default_rng(0)
    who = np.arange(users).repeat(random.lognormal(3.3, 0.8, users).clip(3, 2000).astype(int))

    def zipf(count: int) -> np.ndarray:
        return (3 * (count / 3 + 1) ** random.random(len(who)) - 3).astype(int)

    taste = random.integers(tastes, size=(users, each))[who, random.integers(each, size=len(who))]
    is_general = random.random(len(who)) < 0.3
    what = np.where(is_general, zipf(items), zipf(items // tastes) * tastes + taste)
    return pl.DataFrame({"user": who, "item": what}).unique(maintain_order=True)


def data_sets(bench: Bench) -> Iterator[tuple[str, pl.DataFrame]]:
    if folder := bench.data:
        films = pl.read_csv(folder / "ratings/ml-latest-small-ratings.csv.gz")
        yield "MovieLens", films.select(user="userId", item="movieId", time="timestamp")
        plays = pl.read_csv(folder / "ratings/lastfm-2k-user_artists.dat.gz", separator="\t")
        yield "Last.fm", plays.select(user="userID", item="artistID")
        lines = gzip.decompress((folder / "sets/retail.dat.gz").read_bytes()).splitlines()
        baskets = pl.DataFrame({"item": [list(map(int, line.split())) for line in lines]})
        yield "retail baskets", baskets.with_row_index("user").explode("item")
    else:
        yield "generated, 60,000 events", generated_events(2000, 3000, 20)
    yield "generated, 3 million events", generated_events(94_000, 10_000, 40)
    if IS_FULL:
        yield "generated, three tastes a user", generated_events(94_000, 4000, 40, each=3)


def split(name: str, events: pl.DataFrame) -> Split:
    random = np.random.default_rng(1)
    events = events.with_columns(pl.col("user", "item").rank("dense").cast(pl.Int64) - 1)
    order = [column for column in ("user", "time") if column in events.columns]
    events = events[random.permutation(len(events))].sort(order, maintain_order=True)
    who = events["user"].to_numpy()
    counts = np.bincount(who)
    later = counts.cumsum()[who] - 1 - np.arange(len(who))
    is_hidden = later < np.minimum(np.maximum(counts // 5, 1), counts - 1)[who]
    shape = len(counts), events["item"].max() + 1

    def matrix(rows: pl.DataFrame) -> sp.csr_matrix:
        cells = rows["user"].to_numpy(), rows["item"].to_numpy()
        return sp.csr_matrix((np.ones(len(rows), np.float32), cells), shape)

    known, users = events.filter(~is_hidden), random.permutation((counts > 1).nonzero()[0])
    users = users[:SCORED_USERS]
    return Split(name, known, matrix(known), users, matrix(events.filter(is_hidden))[users])


def best_unseen(scores: np.ndarray, seen: sp.csr_matrix) -> np.ndarray:
    scores[seen.nonzero()] = -np.inf
    best = np.argpartition(-scores, K, axis=1)[:, :K]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)


def ease(data: Split) -> Callable[[float], np.ndarray]:
    """Returns EASE's rankings as a function of its penalty: P = (X'X + penalty I)^-1, and an
    item's score is -(xP) / diag(P), but for the items that are seen."""
    events, seen = data.matrix, data.matrix[data.users]
    is_dual = events.shape[0] <= EASE_SIDE
    items = np.argsort(-events.sum(axis=0).A1)[: None if is_dual else EASE_SIDE]
    events, seen = events[:, items], seen[:, items]
    gram = (events @ events.T if is_dual else events.T @ events).toarray()

    def ranked(penalty: float) -> np.ndarray:
        ridge = gram + np.diag(np.full(len(gram), penalty, np.float32))
        inverse = scipy.linalg.inv(ridge, assume_a="pos")
        if not is_dual:
            return items[best_unseen(-(seen @ inverse) / inverse.diagonal(), seen)]
        solved = (events.T @ inverse).T  # By Woodbury's identity this is XP.
        diagonal = (1 - events.multiply(solved).sum(axis=0).A1) / penalty
        return items[best_unseen(-solved[data.users] / diagonal, seen)]

    return ranked


def best_ease(data: Split) -> float:
    """Walks from 300 by factors of three, for as long as that gains."""
    ranked = ease(data)
    penalty, best = 300.0, data.ndcg(ranked(300))
    for factor in 3, 1 / 3:
        start = penalty
        while (found := data.ndcg(ranked(penalty * factor))) > best + 1e-4:
            penalty, best = penalty * factor, found
        if penalty != start:
            break
    return best


def report_quality(
    bench: Bench, job: str, data: str, ndcg: float, peer: float, target: float
) -> None:
    """The harness takes costs, so a figure where higher is better goes in as its reciprocal."""
    bench.report(f"1 / NDCG@{K}, {job}", data, 1 / ndcg, {"EASE": 1 / peer}, target, unit="")


def check_recommender(bench: Bench, data: Split, is_large: bool) -> None:
    time = "time" if "time" in data.known.columns else None
    shop = bench.client.create_recommender("bench", data.known, time=time, replace=True)

    def recommend() -> nw.HitsBatch:
        return shop.recommend_many(data.users, K)

    peer = best_ease(data)
    ndcg = data.ndcg(recommend().flat_ids.reshape(-1, K))
    report_quality(bench, "with no settings", data.name, ndcg, peer, 0.92)

    model, seen = CosineRecommender(K=20), data.matrix[data.users]
    with warnings.catch_warnings(action="ignore"):  # About a matrix that it made itself.
        model.fit(data.matrix, show_progress=False)
    cost = bench.seconds(lambda: model.recommend(data.users, seen, N=K), 3) / len(data.users) * 1e6
    their_ndcg = data.ndcg(model.recommend(data.users, seen, N=K)[0])
    job = f"Recommend for a user: NDCG {ndcg:.3f} against {their_ndcg:.3f}"
    bench.report(job, data.name, microseconds(bench, recommend), {"implicit": cost}, 2 - is_large)

    if IS_FULL or not is_large:
        shop.tune(progress=False)
        ndcg = data.ndcg(recommend().flat_ids.reshape(-1, K))
        report_quality(bench, "after `tune`", data.name, ndcg, peer, 0.97)


def check_collection(bench: Bench, data: Split, is_signed: bool) -> None:
    """Items are rows of users. Signed ones stand for ratings less their mean, with dislikes."""
    random = np.random.default_rng(2)
    events = sp.csr_array(data.matrix, dtype=np.float64)
    if is_signed:
        events.data = random.choice([-2, -1, 0.5, 1, 2], events.nnz)
    rows, tastes = sp.csr_array(events.T), events[data.users[:500]]
    items = bench.client.create_collection(
        "bench", ids=range(rows.shape[0]), items=rows, replace=True
    )
    opinions = [list(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in tastes]
    likes = [{item: weight for item, weight in each if weight > 0} for each in opinions]
    dislikes = [{item: -weight for item, weight in each if weight < 0} for each in opinions]
    units = normalize(rows)
    columns = sp.csr_array(units.T)

    def scipy_products() -> np.ndarray:
        sums = (tastes @ units @ columns).toarray()
        sums[tastes.nonzero()] = -np.inf
        return -np.sort(np.partition(-sums, K, axis=1)[:, :K])

    def ours() -> nw.HitsBatch:
        return items.recommend_many(likes, dislikes, k=K)

    has_likes = [bool(each) for each in likes]
    np.testing.assert_allclose(
        top_scores(ours())[has_likes], scipy_products()[has_likes], atol=1e-9
    )
    peers = {"two SciPy products": bench.seconds(scipy_products, 3, 1) / len(likes) * 1e6}
    job = "`recommend` on a collection" + ", with negative weights" * is_signed
    bench.report(job, data.name, microseconds(bench, ours), peers, 2)


def run(bench: Bench) -> None:
    for name, events in data_sets(bench):
        data = split(name, events)
        check_recommender(bench, data, is_large=len(events) > 2_000_000)
        if len(events) < 200_000:
            check_collection(bench, data, is_signed=False)
            check_collection(bench, data, is_signed=True)
