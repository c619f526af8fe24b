"""How good the answers are: retrieval on Cranfield, and recommendation on MovieLens.

Each peer gets the same tokens or ratings. But for the last row it also has the same formula, so
the scores should agree apart from ties and rounding. Higher is better.
"""

import gzip
import warnings
from pathlib import Path

import bm25s
import numpy as np
import polars as pl
import scipy.sparse as sp
from implicit.nearest_neighbours import CosineRecommender
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

import nearwise as nw
from benchmarks.corpora import WORDS
from benchmarks.harness import Bench
from benchmarks.relevance import K, Rankings, cranfield, generated_topics, grouped_draws, ndcg

HELD_OUT = 0.2
SHRINK = 100


def report(bench: Bench, job: str, data: str, ours: float, peer: str, theirs: float) -> None:
    """Gives both scores as one plain figure, since the harness's ratio is one of costs."""
    bench.report(job, data, ours, unit=f"beside {theirs:.3g} for {peer}")


def recall(rankings: Rankings, relevant: Rankings) -> float:
    pairs = zip(rankings, relevant, strict=True)
    return float(np.mean([np.isin(right, found).mean() for found, right in pairs]))


def check_retrieval(bench: Bench) -> None:
    documents, queries, relevant = cranfield(bench.data) if bench.data else generated_topics()
    data, stop_words = "Cranfield" if bench.data else "generated topics", list(ENGLISH_STOP_WORDS)
    analyzer = nw.Analyzer(stop_words=stop_words)
    collection = bench.client.create_collection("abstracts", weighting="tfidf", analyzer=analyzer)
    collection.upsert(np.arange(len(documents)), documents)

    def ours(measure: str) -> float:
        found = collection.search_many(queries, k=K, measure=measure)
        return ndcg([hits.ids for hits in found], relevant)

    vectorizer = TfidfVectorizer(token_pattern=WORDS, stop_words=stop_words).fit(documents)
    cosines = (vectorizer.transform(queries) @ vectorizer.transform(documents).T).toarray()
    peer = ndcg(np.argsort(-cosines, kind="stable")[:, :K], relevant)
    report(bench, f"nDCG@{K}, TF-IDF cosine", data, ours("cosine"), "scikit-learn", peer)

    words, index = vectorizer.build_analyzer(), bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    index.index(list(map(words, documents)), show_progress=False)
    rows, _ = index.retrieve(list(map(words, queries)), k=K, show_progress=False)
    report(bench, f"nDCG@{K}, BM25", data, ours("bm25"), "bm25s", ndcg(rows, relevant))


def read_ratings(data: Path | None) -> pl.DataFrame:
    """Returns ratings whose users and films are numbered from 0."""
    if data:
        file = gzip.decompress((data / "ratings/ml-latest-small-ratings.csv.gz").read_bytes())
        ratings = pl.read_csv(file).select(user="userId", film="movieId", rating="rating")
    else:
        films = grouped_draws(np.arange(600) % 20, 150, 5000, 0.5)
        pairs = pl.DataFrame({"user": np.arange(600).repeat(150), "film": films.ravel()})
        ratings = pairs.group_by("user", "film").agg(rating=pl.len().clip(1, 5).cast(pl.Float64))
    numbered = pl.col("user", "film").rank("dense").cast(pl.Int32) - 1
    return ratings.with_columns(numbered).sort("user", "film")


def check_recommendation(bench: Bench) -> None:
    """Hides a fifth of the ratings at random, and counts the hidden films in each user's top K."""
    ratings = read_ratings(bench.data)
    is_hidden = np.random.default_rng(0).random(len(ratings)) < HELD_OUT
    known = ratings.filter(~is_hidden)
    hidden = ratings.filter(is_hidden).group_by("user", maintain_order=True).agg("film")
    users, relevant = hidden["user"].to_numpy(), hidden["film"].to_list()
    stars, *cells = (known[name].to_numpy() for name in ("rating", "user", "film"))
    matrix = sp.csr_matrix((stars, cells))

    films = bench.client.create_collection("films", measure="cosine")
    films.upsert_rows(known, id="film", feature="user", weight="rating")
    tastes = [dict(zip(row.indices.tolist(), row.data, strict=True)) for row in matrix[users]]

    def ours(shrink: float) -> float:
        found = films.recommend_many(tastes, k=K, shrink=shrink)
        return recall([hits.ids for hits in found], relevant)

    def implicit(neighbours: int) -> float:
        model = CosineRecommender(K=neighbours)
        # It warns about the format of a matrix that it made itself.
        with warnings.catch_warnings(action="ignore"):
            model.fit(matrix, show_progress=False)
        return recall(model.recommend(users, matrix[users], N=K)[0], relevant)

    data = "MovieLens" if bench.data else "generated ratings"
    everything = "implicit with all neighbours", implicit(matrix.shape[1])
    report(bench, f"Hold-out recall@{K}, item cosine", data, ours(0), *everything)
    default = "implicit with its default of 20 neighbours", implicit(20)
    report(bench, f"Hold-out recall@{K}, with shrink={SHRINK}", data, ours(SHRINK), *default)


def run(bench: Bench) -> None:
    check_retrieval(bench)
    check_recommendation(bench)
