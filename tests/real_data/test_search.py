"""Search on real collections, against scikit-learn and SciPy, for a sample of queries."""

import gzip

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from scipy import stats
from scipy.spatial import distance
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pairwise_distances

import nearwise as nw
from benchmarks import corpora

K = 10


def sample(count, size):
    return np.random.default_rng(0).choice(count, size, replace=False)


def assert_best(found, queries, expected, *, larger_is_nearer=True, worst=0):
    """Checks the hits of stored queries against all their scores. Ids are row numbers."""
    sign = 1 if larger_is_nearer else -1
    for hits, query, scores in zip(found, queries, expected, strict=True):
        assert query not in hits.ids
        assert hits.scores == pytest.approx(scores[hits.ids], abs=1e-12)
        best = sign * np.sort(sign * np.delete(scores, query))[::-1][:K]
        # What shares nothing with the query, and so has the worst score, is no hit.
        best = best[np.abs(best - worst) > 1e-12]
        assert hits.scores == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize(
    ("load", "measure"), [(corpora.baskets, "jaccard"), (corpora.fingerprints, "tanimoto")]
)
def test_sets(client, name, data_dir, load, measure):
    rows = load(data_dir).counts
    queries = sample(rows.shape[0], 30)
    collection = client.create_collection(name, measure=measure)
    collection.upsert(np.arange(rows.shape[0]), rows)
    # On 0 and 1, the Manhattan distance is the size of the union less that of the intersection.
    apart, sizes = pairwise_distances(rows[queries], rows, metric="manhattan"), rows.sum(axis=1)
    expected = 1 - 2 * apart / (sizes[queries, None] + sizes + apart)
    assert_best(collection.search_many(ids=queries, k=K), queries, expected)
    client.drop_collection(name)


@pytest.mark.parametrize("file", ["wordnet-glosses.parquet", "reuters21578.parquet"])
def test_text(client, name, data_dir, file):
    texts = pl.read_parquet(data_dir / "text" / file)["text"].to_list()
    queries = sample(len(texts), 50)
    collection = client.create_collection(name, measure="cosine", weighting="tfidf")
    collection.upsert(np.arange(len(texts)), texts)
    vectors = TfidfVectorizer(token_pattern=corpora.WORDS).fit_transform(texts)
    assert collection.info().feature_count == vectors.shape[1]
    expected = (vectors[queries] @ vectors.T).toarray()
    assert_best(collection.search_many(ids=queries, k=K), queries, expected)
    client.drop_collection(name)


def test_play_counts_as_distributions(client, name, data_dir):
    with gzip.open(data_dir / "ratings/lastfm-2k-user_artists.dat.gz") as file:
        plays = pl.read_csv(file.read(), separator="\t")
    plays = plays.with_columns(pl.col("userID", "artistID").rank("dense").cast(pl.Int64) - 1)
    collection = client.create_collection(name)
    collection.upsert_rows(plays, id="userID", feature="artistID", weight="weight")
    users, artists, weights = plays.to_numpy().T
    counts = sp.csr_array((weights.astype(float), (users, artists)))
    queries = sample(counts.shape[0], 2)
    blocks = [counts[start : start + 100] for start in range(0, counts.shape[0], 100)]

    def scan(score):
        for query in counts[queries].toarray():
            yield np.concatenate([score(query[None], block.toarray()) for block in blocks])

    js = scan(lambda x, y: distance.jensenshannon(x, y, base=2, axis=1) ** 2)
    found = collection.search_many(ids=queries, k=K, measure="js")
    assert_best(found, queries, js, larger_is_nearer=False, worst=1)
    kl = scan(lambda x, y: stats.entropy(x + 0.5, y + 0.5, base=2, axis=1))
    found = collection.search_many(ids=queries, k=K, measure="kl", smoothing=nw.Additive(0.5))
    assert_best(found, queries, kl, larger_is_nearer=False, worst=np.inf)
    client.drop_collection(name)
