"""A valid call of every route, on a little seeded data, both as JSON and as Python."""

import random

import nearwise as nw
from nearwise_server.api.http.routes import ROUTES

WORDS = ["tea", "milk", "jam", "rye", "oat", "fig", "egg", "ham"]
_TABLE = {"x": [1, 2, 2, 3] * 5, "y": ["a", "b", "b", "a"] * 5}
_KEYS = {
    **{"left": 1, "right": 2, "lefts": [1, 2], "rights": [3, 4], "row_ids": [1, 2]},
    **{"source": 1, "target": 4, "sources": [1, 2], "targets": [4, 5], "nodes": [3]},
}
_BY_OWNER = {
    "": {
        **{"left": "tea jam", "right": "tea rye", "item": "tea tea jam", "measure": "jaccard"},
        **dict.fromkeys(["lefts", "rows", "items", "names"], ("tea jam", "tea jam", "rye")),
        **dict.fromkeys(["frame", "table", "before", "after"], _TABLE),
        "rights": ["tea", "jam", "rye"],
    },
    "collections": {
        **_KEYS,
        **{"ids": [1, 2], "items": ["tea", "fig jam"], "metadata": [{"n": 1}, {"n": 9}]},
        **{"field": "n", "positive": [1], "positives": [[1], [2, 3]]},
        "candidates": ["cosine", {"measure": "minkowski", "p": 3}],
        "frame": {"id": [1, 1], "feature": ["tea", "jam"]},
    },
    "graphs": _KEYS | {"edges": [[1, 2, 0.5]], "pairs": [[1, 2]]},
    "recommenders": {"user": 1, "users": [1, 2], "item": "tea", "items": ["tea", "jam"]},
}
_BY_METHOD = {
    "search": {"item": "tea jam", "with_metadata": True, "with_text": True},
    "search_many": {"ids": [1, 2], "k": 3},
    "explain_hit": {"item": "tea jam", "id": 1},
    "delete": {"where": {"n": 1}},
    "join": {"k": 2, "with_metadata": True},
    "iter_join": {"threshold": 0.5},
    "cluster": {"k": 2},
    "add_edges": {"edges": [[1, 7, 2]]},
    "create_collection": {"replace": True},
    "create_graph": {"replace": True, "edges": [[1, 2]]},
    "create_recommender": {"replace": True, "events": [[1, "tea"]]},
    "create_baseline": {"replace": True},
    "mutual_information": _TABLE,
    "mutual_information_test": _TABLE,
}
_BY_ROUTE = {
    ("collections", "duplicates"): {"threshold": 0.7},
    ("recommenders", "recommend"): {"user": 1, "explain": True},
    ("recommenders", "recommend_many"): {"users": [1, 2], "k": [1, 2]},
}
ROUTE_IDS = ["/".join(key) for key in ROUTES]


def fill(client, name):
    """Makes a collection, a graph, a recommender and a baseline of this name afresh."""
    rng = random.Random(0)
    baskets = [rng.sample(WORDS, 4) for _ in range(30)]
    client.create_collection(
        name,
        ids=range(30),
        items=[" ".join(basket) for basket in baskets],
        metadata=[{"n": n % 3} for n in range(30)],
        replace=True,
    )
    edges = [(n, (n + step) % 9, rng.random()) for n in range(9) for step in (1, 2)]
    client.create_graph(name, edges, replace=True)
    events = [(user, item) for user, basket in enumerate(baskets) for item in basket]
    client.create_recommender(name, events, replace=True)
    client.create_baseline(name, _TABLE, replace=True)


def path_of(route, name):
    return route.path.removeprefix("/v1/").format(name=name)


def arguments_of(route, name):
    known = _BY_OWNER[route.owner] | {"name": name}
    required = {argument: known[argument] for argument in route.required if argument in known}
    return required | _BY_METHOD.get(route.name, {}) | _BY_ROUTE.get((route.owner, route.name), {})


def handle_of(client: nw.Client, route, name):
    return getattr(client, route.owner.removesuffix("s"))(name) if route.owner else client
