"""Linkages and group distances, against SciPy."""

import asyncio
import math

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, is_valid_linkage, linkage
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import entropy

import nearwise as nw

PAIRWISE = ["single", "complete", "average"]
METHODS = [*PAIRWISE, "centroid", "ward"]


def by_first_member(labels):
    numbers = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels]


def assert_tree(found, expected):
    np.testing.assert_allclose(found.tree, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_euclidean_trees_and_cuts_equal_scipy(store, random, method):
    points = random.normal(size=(70, 4))
    items, expected = store(points, measure="euclidean"), linkage(points, method)
    found = items.cluster(5, method)
    assert_tree(found, expected)
    assert (found.ids, found.k, found.method) == (list(range(70)), 5, method)
    if method != "centroid":
        assert found.labels.tolist() == by_first_member(fcluster(expected, 5, "maxclust"))
    for height in found.tree[[10, 40, 60], 2]:
        cut = items.cluster(method=method, distance=height)
        assert cut.labels.tolist() == by_first_member(fcluster(found.tree, height, "distance"))


@pytest.mark.parametrize("method", PAIRWISE)
@pytest.mark.parametrize(
    ("measure", "metric"),
    [("cosine", "cosine"), ("pearson", "correlation"), ("manhattan", "cityblock")],
)
def test_other_measures_equal_scipy(store, random, method, measure, metric):
    points = random.normal(size=(40, 6))
    assert_tree(store(points).cluster(3, method, measure=measure), linkage(points, method, metric))


@pytest.mark.parametrize("method", PAIRWISE)
def test_ties_break_as_in_scipy_and_k_is_exact(store, random, method):
    members = random.random((60, 8)) < 0.5
    members[:, 0] = True
    items = store([set(row.nonzero()[0].tolist()) for row in members], measure="jaccard")
    assert_tree(items.cluster(2, method), linkage(squareform(1 - items.matrix(range(60))), method))
    assert [items.cluster(k, method).k for k in (1, 7, 30, 60)] == [1, 7, 30, 60]


def test_every_symmetric_measure_clusters_by_its_own_scores(client, store, random):
    counts = random.random((12, 4)) * 0.9 + 0.05
    items = store(counts)
    needs = {"rbf": {"gamma": 1}, "bregman": {"generator": "squared"}}
    needs |= {name: {"p": 3} for name in ("minkowski", "fuzzy_minkowski")}
    for info in client.measures():
        is_for_sets = "weighting" in info.parameters and "sublinear_tf" not in info.parameters
        if (
            not info.symmetric
            or is_for_sets
            or info.name in ("gower", "haversine", "ks", "wasserstein")
        ):
            continue
        options = {"measure": info.name, **needs.get(info.name, {})}
        scores = items.matrix(range(12), **options)
        if info.larger_is_nearer:
            scores = (1 if info.highest == 1 else scores.diagonal().max()) - scores
        expected = linkage(squareform(scores, checks=False), "average")
        assert_tree(items.cluster(3, "average", **options), expected)


def test_ward_follows_scaling_weights_and_covariance(store, random):
    points, weights = random.normal(size=(40, 3)) * [1, 10, 100], np.array([1, 4, 9])
    items = store(points, measure="euclidean")
    scaled = points / points.std(axis=0) * np.sqrt(weights)
    found = items.cluster(3, "ward", scaling="zscore", weights=weights)
    assert_tree(found, linkage(scaled, "ward"))
    found = items.cluster(3, "ward", measure="mahalanobis")
    assert_tree(found, linkage(pdist(points, "mahalanobis"), "ward"))


def test_records_cluster_by_gower(client, name, random):
    ages, regions = random.random(20), random.choice(["n", "s", "e"], 20)
    people = client.create_collection(
        name, kind="records", schema={"age": nw.Numeric(range=1), "region": nw.Nominal()}
    )
    people.upsert(range(20), [{"age": a, "region": r} for a, r in zip(ages, regions, strict=True)])
    gower = (abs(ages[:, None] - ages) + (regions[:, None] != regions)) / 2
    assert_tree(people.cluster(3), linkage(squareform(gower), "average"))
    with pytest.raises(nw.InvalidInput, match="Euclidean"):
        people.cluster(3, "ward")


@pytest.mark.parametrize("dense", [False, True])
def test_duplicates_are_at_distance_zero(store, random, dense):
    points = np.tile(random.random((20, 37)), (2, 1))
    items = store(points if dense else [dict(enumerate(row)) for row in points])
    assert items.cluster(distance=0).labels.tolist() == [*range(20)] * 2


def test_sparse_scores_in_bulk_equal_those_of_matrix(store, random):
    counts = random.poisson(0.6, (40, 12)) + np.eye(40, 12)[np.arange(40) % 12]
    items = store([dict(enumerate(row)) for row in counts])
    for measure, options in [
        *((name, {}) for name in ("cosine", "tanimoto", "dice", "overlap")),
        ("smc", {"dimension": 20}),
        ("tversky", {"alpha": 2, "beta": 2, "shrink": 1}),
        ("cosine", {"weighting": "binary"}),
        ("cosine", {"shrink": 3}),
    ]:
        distances = 1 - items.matrix(range(40), measure=measure, **options)
        found = items.cluster(2, "average", measure=measure, **options)
        expected = linkage(squareform(distances, checks=False), "average")
        np.testing.assert_array_equal(found.tree, expected)
    with pytest.raises(nw.InvalidInput, match="`dimension` is 2"):
        items.cluster(2, measure="smc", dimension=2)


def test_a_large_job_equals_scipy_too(store, random):
    points = random.normal(size=(2100, 2))
    assert_tree(store(points, measure="euclidean").cluster(4, "ward"), linkage(points, "ward"))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_magnitudes_only_scale_the_heights(store, random, scale):
    points = random.normal(size=(20, 3))
    tree = store(points * scale, measure="euclidean").cluster(2, "ward").tree
    np.testing.assert_allclose(tree / [1, 1, scale, 1], linkage(points, "ward"), rtol=1e-9)


def test_an_asymmetric_measure_needs_symmetrize(store, random):
    shares = random.dirichlet(np.ones(5), 15)
    items = store(shares, measure="kl")
    with pytest.raises(nw.InvalidInput, match="symmetrize"):
        items.cluster(2)
    kl = cdist(shares, shares, lambda p, q: entropy(p, q, base=2))
    expected = linkage(squareform((kl + kl.T) / 2), "average")
    assert_tree(items.cluster(2, symmetrize="mean"), expected)


def test_ids_exclude_and_where_choose_the_items(store):
    words = {"d": {1, 2}, "b": {1, 2, 3}, "a": {7}, "c": {7, 8}, "e": {9}, "gone": {1}}
    metadata = [{"old": key == "e"} for key in words]
    items = store([*words.values()], ids=[*words], metadata=metadata, measure="jaccard")
    items.delete(["gone"])
    assert items.cluster(3).groups() == [["a", "c"], ["b", "d"], ["e"]]
    assert list(items.cluster(2, ids=["d", "a", "b"])) == [("d", 0), ("a", 1), ("b", 0)]
    assert items.cluster(1, where={"old": False}, exclude=["b", "x"]).ids == ["a", "c", "d"]
    alone = items.cluster(1, ids=["e", "a"], where={"old": True})
    assert (alone.to_polars().rows(), alone.tree.shape) == ([("e", 0)], (0, 4))
    with pytest.raises(nw.NotFound, match="gone"):
        items.cluster(1, ids=["a", "gone"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `k`"),
        ({"k": 2, "distance": 0.5}, "either `k`"),
        ({"k": 0}, "`k` is 0"),
        ({"k": 5}, "`k` is 5"),
        ({"k": 2.5}, "an integer"),
        ({"k": [1, 2], "method": "single"}, "list of `k`"),
        ({"k": 1, "method": "single", "restarts": 2}, "`restarts`"),
        ({"distance": math.nan}, "`distance`"),
        ({"distance": 1, "method": "kmeans"}, "needs `k`"),
        ({"k": 2, "method": "wart"}, "did you mean 'ward'"),
        ({"k": 2, "method": "ward"}, "Euclidean.*cosine"),
        ({"k": 2, "method": "centroid", "measure": "jaccard"}, "Euclidean.*jaccard"),
        ({"k": 2, "method": "kmeans", "measure": "jaccard"}, "Euclidean.*jaccard"),
        ({"k": 2, "method": "average"}, "NaN.* 0 and 3"),
        ({"k": 2, "method": "kmeans"}, "NaN.* id 3"),
        ({"k": 1, "ids": [1, 1]}, "1 twice"),
        ({"k": 1, "ids": []}, "nothing to cluster"),
        ({"k": 1, "seed": -1}, "`seed`"),
    ],
)
def test_refusals(store, options, message):
    with pytest.raises(nw.InvalidInput, match=message):
        store([{1}, {1, 2}, {3}, set()]).cluster(**options)


def test_a_matrix_that_cannot_fit_is_refused_with_its_size(client, store):
    items = store(np.ones((700_000, 1)), measure="euclidean")
    with pytest.raises(nw.LimitExceeded, match=r"700,000 by 700,000 .* 3,738,398 MiB"):
        items.cluster(2, "average")
    client.drop_collection(items.name)


def weighted_graph(random, kind):
    graph = kind(nx.connected_watts_strogatz_graph(30, 4, 0.2, seed=1))
    return kind((a, b, {"weight": random.random()}) for a, b in graph.edges)


@pytest.mark.parametrize("method", PAIRWISE)
def test_graph_trees_equal_scipy(client, name, random, method):
    graph = weighted_graph(random, nx.Graph)
    roads = client.create_graph(name, graph)
    for hops, weight in ((False, "weight"), (True, None)):
        lengths = nx.floyd_warshall_numpy(graph, range(30), weight)
        expected = linkage(squareform(lengths, checks=False), method)
        assert_tree(roads.cluster(3, method, hops=hops), expected)
    for refused in ("ward", "kmeans"):
        with pytest.raises(nw.InvalidInput, match="Euclidean"):
            roads.cluster(3, refused)


def test_a_directed_graph_needs_symmetrize(client, name, random):
    graph = weighted_graph(random, nx.DiGraph)
    roads = client.create_graph(name, graph, directed=True)
    with pytest.raises(nw.InvalidInput, match="symmetrize"):
        roads.cluster(3)
    lengths = nx.floyd_warshall_numpy(graph, range(30))
    for rule in ("min", "max", "mean"):
        both = getattr(np, rule)([lengths, lengths.T], axis=0)
        assert_tree(roads.cluster(3, symmetrize=rule), linkage(squareform(both), "average"))
    assert roads.group_distance([0, 1], [5, 6, 7]) == pytest.approx(lengths[:2, 5:8].mean())


@pytest.mark.parametrize("method", PAIRWISE)
def test_nothing_merges_across_infinity(client, name, method):
    edges = [("a", "b", 1), ("b", "c", 2), ("x", "y", 1000)]
    roads = client.create_graph(name, edges, nodes=["z"])
    for found in (roads.cluster(1, method), roads.cluster(method=method, distance=math.inf)):
        assert found.groups() == [["a", "b", "c"], ["x", "y"], ["z"]]
    second = {"single": 2, "complete": 3, "average": 2.5}[method]
    assert found.tree[:, 2].tolist() == [1, second, 1000, math.inf, math.inf]
    assert is_valid_linkage(found.tree)
    assert roads.group_distance(["a"], ["x"], method) == math.inf


def test_one_infinite_pair_keeps_two_groups_apart_on_average(client, name):
    edges = [(0, 1, 1), (2, 1, 2)]
    roads = client.create_graph(name, edges, directed=True)
    assert roads.cluster(1, "single", symmetrize="min").k == 1
    assert roads.cluster(1, "average", symmetrize="min").groups() == [[0, 1], [2]]


@pytest.mark.parametrize("method", METHODS)
def test_group_distance_is_the_height_of_the_last_merge(store, random, method):
    points = np.vstack([random.normal(size=(7, 3)), random.normal(20, size=(4, 3))])
    found = store(points, measure="euclidean").group_distance(range(7), range(7, 11), method)
    assert found == pytest.approx(linkage(points, method)[-1, 2], rel=1e-12)


def test_group_distance_of_a_similarity_and_its_refusals(store):
    items = store([{1, 2}, {2, 3}, {4}, set()])
    found = items.group_distance([0], [1, 2], measure="jaccard", details=True)
    assert (found.value, found.measure) == (pytest.approx((2 / 3 + 1) / 2), "jaccard")
    for arguments, message in [
        (([], [1]), "`left` is empty"),
        (([0], [3]), "NaN"),
        (([0], [1], "kmeans"), "`linkage`"),
        (([0], [1], "ward"), "Euclidean"),
    ]:
        with pytest.raises(nw.InvalidInput, match=message):
            items.group_distance(*arguments)


def test_asyncio_gives_the_same():
    async def ask():
        async with nw.aio.local() as client:
            items = await client.create_collection(
                "sets", measure="jaccard", ids=range(3), items=[{1, 2}, {2, 3}, {4}]
            )
            found = await items.evaluate(["dice", "jaccard"])
            return (await items.cluster(2)).groups(), await items.group_distance(0, 2), found

    groups, distance, evaluation = asyncio.run(ask())
    assert (groups, distance, evaluation.overlap[0, 1]) == ([[0, 1], [2]], 1, 1)


@pytest.mark.parametrize(
    ("measure", "distance"), [("jaccard", 1 - 0.7), ("jaccard", 1), ("manhattan", 2)]
)
def test_single_linkage_of_many_items_needs_no_matrix(store, random, measure, distance):
    sets = [set(row) for row in random.integers(22, size=(300, 8)).tolist()] + [set(), {1}, set()]
    items = store(sets * 17, measure=measure)
    few = items.cluster(method="single", distance=distance, ids=range(2 * len(sets)))
    many = items.cluster(method="single", distance=distance)
    assert (few.tree is None, many.tree is None) == (False, True)
    assert many.labels[: len(few)].tolist() == few.labels.tolist()
