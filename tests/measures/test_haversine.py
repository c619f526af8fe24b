"""Great-circle distances, against the textbook formula in 50-digit arithmetic."""

import numpy as np
import pytest

import nearwise as nw
from tests.measures.dense_reference import mp


def reference(x, y):
    (a, s), (b, t) = ([mp.radians(mp.mpf(value)) for value in point] for point in (x, y))
    h = mp.sin((a - b) / 2) ** 2 + mp.cos(a) * mp.cos(b) * mp.sin((s - t) / 2) ** 2
    return float(2 * mp.mpf("6371008.8") * mp.asin(mp.sqrt(min(h, 1))))


def places(random, count):
    """Returns points near the poles, the date line, two antipodes and a city, at every scale."""
    centres = np.array([[90, 0], [-90, 50], [10, 180], [10, -180], [-10, 0], [48.85, 357.6]])
    spreads = 10.0 ** random.integers(-10, 3, (count, 1))
    points = centres[random.integers(6, size=count)] + random.normal(size=(count, 2)) * spreads
    return points.clip([-90, -360], [90, 360])


def test_distances_keep_their_digits(client):
    points = places(np.random.default_rng(0), 40)
    scores = client.matrix(points, measure="haversine")
    expected = [[reference(x, y) for y in points.tolist()] for x in points.tolist()]
    np.testing.assert_allclose(scores, expected, rtol=1e-12, atol=1e-12)
    np.testing.assert_array_equal(scores, scores.T)
    assert scores.max() <= client.measure("haversine").highest
    explained = client.explain(points[0], points[1], "haversine")
    assert explained.contributions.sum() == pytest.approx(scores[0, 1])


@pytest.mark.parametrize("extent", [1, 1e-15])
def test_search_equals_a_full_scan(client, name, extent):
    random = np.random.default_rng(1)
    points = places(random, 3020) * extent + (extent < 1) * 45
    stored, queries = points[20:], points[:20]
    stops = client.create_collection(name, kind="dense", ids=range(3000), items=stored)
    for measure in ("chebyshev", "haversine"):  # The two must not share an index.
        scores = client.matrix(queries, stored, measure)
        found = [hits.ids for hits in stops.search_many(queries, 5, measure=measure)]
        assert found == np.argsort(scores, kind="stable")[:, :5].tolist()


def test_what_is_not_a_place_is_refused(client, name):
    stops = client.create_collection(name, kind="dense", measure="haversine")
    assert not stops.search([0, 0])
    with pytest.raises(nw.InvalidInput, match=r"id 'sf': its latitude is -122\.4"):
        stops.upsert(["sf"], [[-122.4, 37.8]])
    with pytest.raises(nw.InvalidInput, match=r"\(latitude, longitude\), not of length 3"):
        stops.upsert(["high"], [[1, 2, 3]])
    with pytest.raises(nw.InvalidInput, match="query 0: its longitude is 400"):
        stops.search([0, 400])
    other = client.create_collection(name, kind="dense", replace=True, ids=[1], items=[[95, 0]])
    with pytest.raises(nw.InvalidInput, match="holds a latitude of magnitude 95"):
        other.search([0, 0], measure="haversine")
    with pytest.raises(nw.InvalidInput, match="needs dense vectors"):
        client.compare({"a"}, {"b"}, "haversine")
