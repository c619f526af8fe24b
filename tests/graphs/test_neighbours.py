"""Nodes by shared neighbours, and collection search within a distance of a node."""

import math
from collections import Counter
from itertools import islice

import networkx as nx
import numpy as np
import polars as pl
import pytest

import nearwise as nw

MEASURES = [
    ("jaccard", {}, lambda q, a, b: q / (a + b - q)),
    ("jaccard", {"shrink": 3}, lambda q, a, b: q / (a + b - q + 3)),
    ("dice", {}, lambda q, a, b: 2 * q / (a + b)),
    ("overlap", {}, lambda q, a, b: q / min(a, b)),
    ("containment", {}, lambda q, a, b: q / a),
    ("tversky", {"alpha": 2, "beta": 0.5}, lambda q, a, b: q / (q + 2 * (a - q) + (b - q) / 2)),
    ("cosine", {}, lambda q, a, b: q / math.sqrt(a * b)),
    ("tanimoto", {}, lambda q, a, b: q / (a + b - q)),
    ("dot", {}, lambda q, a, b: q),
]


@pytest.fixture(scope="module", params=[False, True], ids=["undirected", "directed"])
def friends(request, client):
    local = nx.gnm_random_graph(80, 400, seed=2, directed=request.param)
    local.add_edge(3, 3)
    local.add_node(80)
    local = nx.relabel_nodes(local, str)
    return local, client.create_graph(f"friends-{request.param}", local, index_budget_bytes=0)


def ranked(neighbours, source, score, exclude=()):
    own = set(neighbours[source])
    scores = {
        node: score(len(own & set(theirs)), len(own), len(theirs))
        for node, theirs in neighbours.items()
        if own & set(theirs) and node != source and node not in exclude
    }
    return sorted(scores.items(), key=lambda hit: (-hit[1], hit[0]))


@pytest.mark.parametrize(("measure", "parameters", "score"), MEASURES)
def test_similar_equals_a_full_scan(friends, measure, parameters, score):
    local, remote = friends
    found = remote.similar_many(list(local), 5, measure, **parameters)
    assert list(map(list, found)) == [ranked(local.adj, node, score)[:5] for node in local]


@pytest.mark.parametrize("measure", ["adamic_adar", "resource_allocation"])
def test_scores_by_degree_equal_networkx(client, name, measure):
    local = nx.barabasi_albert_graph(60, 3, seed=1)
    remote = client.create_graph(name, local, index_budget_bytes=0)
    for node, hits in zip(local, remote.similar_many(list(local), 99, measure), strict=True):
        pairs = [(node, other) for other in local if other != node]
        scores = {other: s for _, other, s in getattr(nx, f"{measure}_index")(local, pairs) if s}
        assert dict(list(hits)) == pytest.approx(scores)
        assert list(hits) == sorted(hits, key=lambda hit: (-hit[1], hit[0]))
    assert hits.details.measure == measure
    with pytest.raises(nw.InvalidInput, match="nodes of a graph"):
        client.compare({1}, {1}, measure)


def test_suggestions_are_friends_of_friends_and_then_the_popular(friends):
    local, remote = friends
    entering = local.pred if local.is_directed() else local.adj
    degrees = {n: len(entering[n]) + local.is_directed() * len(local[n]) for n in local}
    for node in ("3", "17", "80"):
        barred, scores = {node, "5", *local[node]}, Counter()
        for friend in local[node]:
            for other in set(local[friend]) - barred:
                scores[other] += 1 / math.log(degrees[friend])
        others = [n for n in local if entering[n] and n not in barred and n not in scores]
        hits = remote.suggest(node, k=70, exclude=["5", "no such node"])
        assert dict(list(hits)[: len(scores)]) == pytest.approx(dict(scores))
        popular = sorted(others, key=lambda n: (-len(entering[n]), n))[: 70 - len(scores)]
        assert list(hits)[len(scores) :] == [(other, 0) for other in popular]
        assert remote.suggest(node, exclude=["5"]).ids == hits.ids[:10]


def test_suggestions_beat_popularity_on_held_out_edges(client, name, data_dir):
    edges = pl.read_csv(data_dir / "graphs" / "musae-github-edges.csv.gz").to_numpy()
    is_held = np.random.default_rng(0).random(len(edges)) < 0.1
    known, held = nx.Graph(edges[~is_held].tolist()), nx.Graph(edges[is_held].tolist())
    users = [user for user in sorted(held)[::5] if user in known]
    popular = sorted(known, key=known.degree, reverse=True)

    def recall(lists):
        pairs = zip(users, lists, strict=True)
        return np.mean([len(held[user].keys() & ids) / len(held[user]) for user, ids in pairs])

    def by_popularity(user):
        return list(islice((n for n in popular if n != user and n not in known[user]), 10))

    graph = client.create_graph(name, edges[~is_held], index_budget_bytes=0)
    ours = recall(hits.ids for hits in graph.suggest_many(users))
    assert ours > 1.1 * recall(map(by_popularity, users))


def test_similar_options(friends):
    (local, remote), jaccard = friends, MEASURES[0][2]
    inward = local.pred if local.is_directed() else local.adj
    for node in ("3", "17", "80"):
        expected = ranked(local.adj, node, jaccard)
        assert list(remote.similar(node)) == expected[:10]
        assert list(remote.similar(node, k=0)) == []
        assert list(remote.similar(node, threshold=0.125)) == [h for h in expected if h[1] >= 0.125]
        turned = remote.similar(node, threshold=0.875, transform="one_minus")
        assert list(turned) == [(other, 1 - score) for other, score in expected if score >= 0.125]
        new = remote.similar(node, k=99, exclude_neighbors=True, direction="in")
        assert list(new) == ranked(inward, node, jaccard, exclude=inward[node])


def test_similar_follows_edits(client, name):
    graph = client.create_graph(name, [("a", "x"), ("b", "x"), ("b", "y")])
    assert list(graph.similar("a")) == [("b", 0.5)]
    graph.add_edges([("a", "y", 7)])
    assert list(graph.similar("a")) == [("b", 1)]
    graph.remove_edges([("x", "b"), ("y", "b")])
    assert list(graph.similar("a")) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "smc", "dimension": 99}, "smc cannot rank"),
        ({"measure": "kl"}, "kl cannot rank"),
        ({"measure": "cosine", "weighting": "tfidf"}, "tfidf"),
        ({"measure": "adamic_adar", "shrink": 1}, "does not take `shrink`"),
        ({"base": 2}, "does not take `base`"),
        ({"threshold": math.nan}, "threshold"),
    ],
)
def test_similar_refuses(friends, options, message):
    with pytest.raises(nw.InvalidInput, match=message):
        friends[1].similar("3", **options)


def test_search_within_a_distance(client, name):
    graph = client.create_graph(name, [("ann", "bob", 5), ("bob", "cy", 1), ("cy", "dee", 1)])
    graph.add_edges([("ann", "no item", 0)])
    tastes = client.create_collection(name, measure="jaccard")
    items = {"ann": {1}, "bob": {1, 2, 9}, "cy": {1, 2}, "dee": {1, 2, 3}, "no node": {1, 2, 3}}
    tastes.upsert(list(items), list(items.values()))

    def search(k=10, **within):
        return tastes.search({1, 2, 3}, k, within=nw.Within(name, **within)).ids

    assert search(source="ann", radius=2, hops=True) == ["cy", "bob", "ann"]
    assert search(k=1, source="ann", radius=5) == ["bob"]
    assert search(source="ann", radius=0) == ["ann"]
    graph.add_edges([("dee", "ann", 2)])
    assert search(source="ann", radius=3) == ["dee", "cy", "ann"]
    with pytest.raises(nw.NotFound, match="'zed'"):
        search(source="zed", radius=1)
    with pytest.raises(nw.InvalidInput, match="radius"):
        search(source="ann", radius=-1)
