"""k-means, against its definition and scikit-learn's figures."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_score

import nearwise as nw


def means(points, labels):
    return np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def assert_converged(found, points):
    """Each item is nearest to its own cluster's mean, and the inertia is by its definition."""
    squares = cdist(points, means(points, found.labels), "sqeuclidean")
    np.testing.assert_array_equal(squares.argmin(axis=1), found.labels)
    assert found.inertia == pytest.approx(squares.min(axis=1).sum(), rel=1e-9)


def test_a_list_of_k_finds_the_blobs_and_gives_the_figures(store):
    points, truth = make_blobs(300, 5, centers=4, random_state=3)
    items = store(points, measure="euclidean")
    found = items.cluster(range(1, 7))
    assert (found.method, found.k, found.tree) == ("kmeans", 4, None)
    assert adjusted_rand_score(truth, found.labels) == 1
    np.testing.assert_allclose(found.centroids, means(points, found.labels))
    assert [fit.k for fit in found.fits] == [1, 2, 3, 4, 5, 6]
    for fit in found.fits[1:]:
        alone = items.cluster(fit.k)
        assert_converged(alone, points)
        assert fit.inertia == alone.inertia
        assert fit.silhouette == pytest.approx(silhouette_score(points, alone.labels))
        assert fit.calinski_harabasz == pytest.approx(calinski_harabasz_score(points, alone.labels))


def test_the_seed_alone_decides_and_restarts_help(store, random):
    points = random.random((400, 3))
    first = store(points, measure="euclidean").cluster(12, restarts=1, seed=1)
    items = store(points[::-1], ids=range(399, -1, -1), measure="euclidean")
    assert items.cluster(12, restarts=1, seed=1).labels.tolist() == first.labels.tolist()
    assert items.cluster(12, restarts=1, seed=2).labels.tolist() != first.labels.tolist()
    assert items.cluster(12, restarts=20, seed=1).inertia < first.inertia


def test_text_is_weighted_and_normalised_under_cosine(store, random):
    topics = [["ant", "bee", "fly", "the"], ["oak", "elm", "ash", "the"], ["cod", "eel", "the"]]
    texts = [" ".join(random.choice(topics[n % 3], 5 + n)) for n in range(45)]
    items = store([*texts, "unused words"], weighting="tfidf")
    items.delete([45])
    vectorizer = TfidfVectorizer()
    points = vectorizer.fit_transform(texts).toarray()
    found = items.cluster(3, "kmeans")
    assert found.labels.tolist() == [0, 1, 2] * 15
    assert found.features == vectorizer.get_feature_names_out().tolist()
    np.testing.assert_allclose(found.centroids, means(points, found.labels), atol=1e-12)
    assert_converged(found, points)


def test_scaling_shapes_the_clusters_but_centroids_keep_their_units(store, random):
    points = random.normal(size=(200, 3)) * [1, 30, 1000] + 1e4
    items = store(points, measure="euclidean")
    found = items.cluster(4, scaling="zscore", weights=[4, 1, 1])
    assert_converged(found, points / points.std(axis=0) * [2, 1, 1])
    np.testing.assert_allclose(found.centroids, means(points, found.labels))
    whitened = points @ np.linalg.cholesky(np.linalg.inv(np.cov(points.T)))
    assert_converged(items.cluster(4, measure="mahalanobis"), whitened)


def test_more_clusters_than_distinct_points_are_refused(store):
    with pytest.raises(nw.InvalidInput, match="only 2 distinct"):
        store([{"a"}, {"a"}, {"b"}, {"b"}]).cluster(3, "kmeans")


def test_a_result_larger_than_one_message_arrives_whole(store):
    width = 300_000
    found = store(np.repeat([[1.0], [-1.0]], width, axis=1)).cluster(2, restarts=1)
    assert found.features == list(range(width))
    np.testing.assert_allclose(found.centroids * width**0.5, np.repeat([[1], [-1]], width, axis=1))
