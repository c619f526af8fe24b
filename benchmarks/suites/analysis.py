"""Clustering and evaluation of stored items, beside SciPy and scikit-learn on arrays in memory."""

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import linkage
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_distances

import nearwise as nw
from benchmarks import corpora
from benchmarks.harness import Bench

TREE_ITEMS = 10_000


def run(bench: Bench) -> None:
    texts = corpora.long_texts(bench.data)
    counts = texts.counts[np.diff(texts.counts.indptr) > 0]
    dense_trees(bench)
    text_tree(bench, texts.name, counts[:TREE_ITEMS])
    graph_tree(bench)
    dense_kmeans(bench)
    text_kmeans(bench, texts.name, counts)
    evaluation(bench, texts.name, counts)


def load(bench: Bench, items, **settings) -> nw.Collection:
    """Fills the suite's one collection, and has the server import and compile what it needs."""
    kind, ids = "sparse" if sp.issparse(items) else "dense", np.arange(items.shape[0])
    collection = bench.client.create_collection(
        "bench", replace=True, kind=kind, ids=ids, items=items, **settings
    )
    for method in ("average", None):
        collection.cluster(2, method, ids=ids[:20])
    return collection


def race(bench: Bench, job: str, data: str, ours, peer: str, theirs):
    """Times both, and returns their results for the caller to compare."""
    results = [None, None]

    def seconds(position: int, call) -> float:
        return bench.seconds(lambda: results.__setitem__(position, call()), repeats=3, budget=3)

    bench.report(job, data, seconds(0, ours), {peer: seconds(1, theirs)}, target=1, unit="s")
    return results


def race_trees(bench: Bench, job: str, data: str, ours, theirs) -> None:
    found, tree = race(bench, job, data, ours, "SciPy", theirs)
    np.testing.assert_allclose(found.tree[:, 2].sum(), tree[:, 2].sum(), rtol=1e-3)


def dense_trees(bench: Bench) -> None:
    points = make_blobs(TREE_ITEMS, 64, centers=20, random_state=0)[0]
    items, data = load(bench, points, measure="euclidean"), f"{TREE_ITEMS:,} by 64, blobs"
    race_trees(
        bench,
        "Ward linkage",
        data,
        lambda: items.cluster(20, "ward"),
        lambda: linkage(points, "ward"),
    )
    half = TREE_ITEMS // 2
    found, expected = race(
        bench,
        "Average distance between two halves",
        data,
        lambda: items.group_distance(np.arange(half), np.arange(half, TREE_ITEMS)),
        "SciPy",
        lambda: cdist(points[:half], points[half:]).mean(),
    )
    np.testing.assert_allclose(found, expected)
    shares = corpora.topics(4000)
    topics = load(bench, shares, measure="js_distance", base=np.e)
    race_trees(
        bench,
        "Average linkage, JS",
        "4,000 by 64, Dirichlet",
        lambda: topics.cluster(20, "average"),
        lambda: linkage(shares, "average", "jensenshannon"),
    )


def text_tree(bench: Bench, name: str, counts: sp.csr_array) -> None:
    docs, vectors = load(bench, counts, weighting="tfidf"), TfidfTransformer().fit_transform(counts)
    race_trees(
        bench,
        "Average linkage, TF-IDF cosine",
        f"{name}, the first {counts.shape[0]:,}",
        lambda: docs.cluster(20, "average"),
        lambda: linkage(squareform(cosine_distances(vectors), checks=False), "average"),
    )


def graph_tree(bench: Bench) -> None:
    edges = nx.to_scipy_sparse_array(nx.grid_2d_graph(70, 70), dtype=float)
    edges = sp.triu(edges, format="csr")
    edges.data = np.random.default_rng(0).uniform(1, 10, edges.nnz)
    grid = bench.client.create_graph("bench", edges)
    grid.wait_indexed()
    grid.cluster(2, ids=range(20))
    race_trees(
        bench,
        "Average linkage, graph distance",
        "a weighted grid of 4,900 nodes",
        lambda: grid.cluster(20),
        lambda: linkage(squareform(dijkstra(edges, directed=False), checks=False), "average"),
    )


def race_kmeans(bench: Bench, data: str, collection: nw.Collection, points) -> None:
    found, model = race(
        bench,
        "k-means, k = 20, 4 restarts",
        data,
        lambda: collection.cluster(20, "kmeans", restarts=4),
        "scikit-learn",
        lambda: KMeans(20, n_init=4, random_state=0).fit(points),
    )
    assert found.inertia <= 1.02 * model.inertia_


def dense_kmeans(bench: Bench) -> None:
    points = make_blobs(100_000, 64, centers=50, random_state=0)[0]
    race_kmeans(bench, "100,000 by 64, blobs", load(bench, points, measure="euclidean"), points)


def text_kmeans(bench: Bench, name: str, counts: sp.csr_array) -> None:
    vectors = TfidfTransformer().fit_transform(counts)
    race_kmeans(bench, name, load(bench, counts, weighting="tfidf"), vectors)


def evaluation(bench: Bench, name: str, counts: sp.csr_array) -> None:
    docs = load(bench, counts, weighting="tfidf")
    seconds = bench.seconds(lambda: docs.evaluate(["cosine", "jaccard", "js"]))
    bench.report("Evaluate three measures, all figures", name, seconds, unit="s")
