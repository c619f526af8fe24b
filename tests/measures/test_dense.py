"""Known answers, refusals and fitted values of the distances between vectors."""

import itertools
import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import nearwise as nw

POINTS = [[1, 2], [3, 5], [2, 0], [4, 5]]
TILTED = [[2, 1], [1, 2]]

ANSWERS = [
    ([0, 0], [3, 4], "manhattan", {}, 7),
    ([0, 0], [0, 6], "manhattan", {}, 6),
    ([0, 0], [3, 4], "euclidean", {}, 5),
    ([0, 0], [0, 6], "euclidean", {}, 6),
    ([0, 0], [3, 4], "chebyshev", {}, 4),
    ([0, 0], [0, 6], "chebyshev", {}, 6),
    ([0, 0], [3, 4], "minkowski", {"p": math.inf, "weights": [2, 1]}, 6),
    ([1, 2, 4], [4, 4, 8], "minkowski", {"p": 3}, 99 ** (1 / 3)),
    ([0, 0], [3, 0], "euclidean", {"weights": [4, 1]}, 6),
    ({"a": 3}, {"b": 4}, "manhattan", {"weights": {"a": 2, "unused": 9}}, 10),
    ([3, 1], [0, 0], "mahalanobis", {"covariance": [[9, 0], [0, 1]]}, math.sqrt(2)),
    ([1, 1], [0, 0], "mahalanobis", {"covariance": TILTED}, math.sqrt(2 / 3)),
    ([1, -1], [0, 0], "mahalanobis", {"covariance": TILTED}, math.sqrt(2)),
    ([0], [2], "bregman", {"generator": "squared"}, 4),
    ([1], [0], "bregman", {"generator": "generalized_kl"}, math.inf),
    ([0], [10], "euclidean", {"transform": "reciprocal"}, 1 / 11),
    ([1, 0.5, 0.2], [1, 0.5, 0.9], "fuzzy_hamming", {}, 1.7),
    ([1e9, 0], [1e9 + 3, 4], "euclidean", {}, 5),
    (np.uint8([10, 20]), np.uint8([13, 24]), "euclidean", {}, 5),
    ([3e-300, 0], [0, 4e-300], "euclidean", {}, 5e-300),
    ([1.5e308], [-1.5e308], "euclidean", {"weights": [0.01]}, 3e307),
    ([1.5e308, 1], [-1.5e308, 0], "manhattan", {"weights": [0, 1]}, 1),
    ([1.5e308], [-1.5e308], "chebyshev", {}, math.inf),
    ([1e150, 1e-150], [0, 0], "mahalanobis", {"covariance": np.diag([1e300, 1e-300])}, 2**0.5),
]


@pytest.mark.parametrize(("left", "right", "measure", "parameters", "expected"), ANSWERS)
def test_known_answer(client, left, right, measure, parameters, expected):
    score = client.compare(left, right, measure, **parameters)
    assert score == pytest.approx(expected, rel=1e-13, abs=0)


def test_known_matrices(client):
    assert client.matrix(POINTS, measure="euclidean")[2].round(2).tolist() == [2.24, 5.1, 0, 5.39]
    assert client.matrix(POINTS, measure="manhattan")[3].tolist() == [6, 1, 7, 0]
    assert client.matrix(POINTS, measure="chebyshev")[3].tolist() == [3, 1, 5, 0]
    kernel = client.matrix([[0], [1], [2]], measure="rbf", gamma=1)
    assert kernel[0].round(3).tolist() == [1, 0.368, 0.018]
    patients = itertools.combinations([{"f", "t1"}, {"f", "t1", "t3"}, {"f", "c"}], 2)
    scores = [client.compare(x, y, "jaccard", transform="one_minus") for x, y in patients]
    assert np.round(scores, 2).tolist() == [0.33, 0.67, 0.75]


def test_weights_go_by_the_columns_of_a_sparse_matrix(client):
    matrix, weights = sp.csr_array([[0.0, 2, 0], [1, 0, 5]]), [1, 3, 0.5]
    scores = client.matrix(matrix, measure="euclidean", weights=weights)
    np.testing.assert_allclose(scores, cdist(matrix.toarray(), matrix.toarray(), w=weights))


def test_laws_follow_parameters(client):
    assert client.measure("minkowski", p=1, weights=[1, 2]).metric
    assert not client.measure("minkowski", p=0.5).metric
    assert not client.measure("euclidean", weights=[1, 0]).metric
    assert client.measure("bregman").symmetric
    assert not client.measure("bregman", generator="itakura_saito").symmetric


@pytest.mark.parametrize(
    ("left", "measure", "parameters", "message"),
    [
        ([1, 2], "minkowski", {"p": 0}, "`p` is 0"),
        ([1, 2], "euclidean", {"p": 3}, "does not take `p`"),
        ([1, 2], "euclidean", {"weights": [1]}, "1 values, but the items have 2"),
        ([1, 2], "euclidean", {"weights": [1, -1]}, "weight 1 of `weights` is -1"),
        ([1, 2], "euclidean", {"weights": [1, math.nan]}, "weight 1 of `weights` is nan"),
        ([1, 2], "euclidean", {"weights": {2: 1}}, "positions below 2"),
        ([1, 2], "euclidean", {"scaling": "zscore"}, "fitted on a collection"),
        ({"a": 1}, "euclidean", {"scaling": "zscore"}, "needs dense vectors"),
        ([1, 2], "rbf", {"gamma": 0}, "`gamma` is 0"),
        ([1, 2], "mahalanobis", {}, "needs `covariance`"),
        ([1, 2], "mahalanobis", {"covariance": [[1, 1], [1, 1]]}, "pass `shrinkage`"),
        ([1, 2], "mahalanobis", {"covariance": [[1, 0], [0.5, 1]]}, "symmetric"),
        ([1, 2], "mahalanobis", {"covariance": np.eye(3)}, "3 by 3"),
        ([1, 2], "mahalanobis", {"precision": [[1, 2], [2, 1]]}, "not positive definite"),
        ([1, 2], "mahalanobis", {"precision": TILTED, "covariance": TILTED}, "neither"),
        ([1, -2], "bregman", {"generator": "generalized_kl"}, "feature 1 has weight -2"),
        ([1, 2], "fuzzy_hamming", {}, "feature 1 has weight 2"),
    ],
)
def test_refusal(client, left, measure, parameters, message):
    with pytest.raises(nw.InvalidInput, match=message):
        client.compare(left, left, measure, **parameters)


def test_a_singular_collection_offers_shrinkage(client, name):
    points = client.create_collection(name, kind="dense", measure="mahalanobis")
    assert not points.search([1, 2])
    points.upsert(range(3), [[0, 0], [1, 2], [2, 4]])
    with pytest.raises(nw.InvalidInput, match="not positive definite; pass `shrinkage`"):
        points.search([1, 2])
    assert points.search([1, 2], shrinkage=0.1).ids == [1, 0, 2]


def test_bulky_defaults_come_back_from_info(client, name):
    settings = {"kind": "dense", "measure": "minkowski", "p": math.inf, "weights": [2.0, 1.0]}
    points = client.create_collection(name, ids=range(4), items=POINTS, **settings)
    assert points.info().parameters == {"p": math.inf, "weights": [2, 1]}
    assert client.create_collection(name, exist_ok=True, **settings).compare(0, 1) == 4
    with pytest.raises(nw.InvalidInput, match="2 values"):
        client.create_collection(name, replace=True, ids=[0], items=[[1, 2, 3]], **settings)


def fitted_distances(stored, queries):
    """Yields the options of each fitted measure, and SciPy's distances under it."""
    spreads = {
        "zscore": stored.std(axis=0),
        "minmax": np.ptp(stored, axis=0),
        "mad": np.abs(stored - stored.mean(axis=0)).mean(axis=0),
    }
    metrics = {"euclidean": "euclidean", "chebyshev": "chebyshev", "manhattan": "cityblock"}
    for (scaling, spread), measure in zip(spreads.items(), metrics, strict=True):
        distances = cdist(queries / spread, stored / spread, metrics[measure])
        yield {"measure": measure, "scaling": scaling}, distances
    precision = np.linalg.inv(np.cov(stored.T))
    yield {"measure": "mahalanobis"}, cdist(queries, stored, "mahalanobis", VI=precision)


def test_fitted_values_follow_the_live_items_far_from_the_origin(client, name):
    random, far = np.random.default_rng(3), 2.0**36

    def draw(count, spread=1):
        # Multiples of 2^-10, so that moving them far away rounds nothing.
        mixed = random.normal(size=(count, 4)) @ np.triu(np.ones((4, 4))) * [1, 30, 0.2, 500]
        return np.round(mixed * spread * 1024) / 1024

    stored, queries = dict(enumerate(draw(9000))), draw(5)
    points = client.create_collection(name, kind="dense")
    points.upsert(list(stored), np.array(list(stored.values())) + far)
    for ids, spread in [([9000], 1), (range(4000, 4200), 2), ([9001], 1000), ([9001, 7], 0)]:
        if spread:
            stored.update(zip(ids, written := draw(len(ids), spread), strict=True))
            points.upsert(ids, written + far)
        else:
            stored = {key: row for key, row in stored.items() if key not in ids}
            points.delete(ids)
        for options, distances in fitted_distances(np.array(list(stored.values())), queries):
            found = points.search_many(queries + far, k=5, **options)
            np.testing.assert_allclose(found.flat_scores, np.sort(distances)[:, :5].ravel(), 1e-9)
