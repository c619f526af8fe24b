"""A little of everything that a store can hold, and a way to read it all back."""

import numpy as np

import nearwise as nw

TABLE = {"x": [1.0, 2.0, 4.0, None], "town": ["a", "a", "b", "c"]}


def fill(client):
    analyzer = nw.Analyzer("character", min_n=2, stop_words=["the"])
    metadata = [{"n": 1, "x": 0.5, "s": "é", "on": True, "tags": ["p", "q"]}, {"n": 2**62}, {}]
    texts = client.create_collection("texts", weighting="tfidf", analyzer=analyzer)
    texts.upsert(["a", "😀", "gone"], ["the red fox", "red hen", "owl"], metadata)
    texts.delete(["gone"])
    baskets = client.create_collection("baskets", measure="tversky", alpha=0.25, beta=0.5)
    baskets.upsert([-(2**63), 7], [{1, 2}, {2, 3}])
    topics = client.create_collection("topics", kind="dense", measure="js")
    topics.upsert([1, 2], np.array([[0.1, 0.9], [1e-300, 3]]))
    schema = {"size": nw.Ordinal(["S", "M", "L"]), "spend": nw.Numeric(), "city": nw.Nominal()}
    people = client.create_collection("people", kind="records", schema=schema)
    people.upsert([1, 2], [{"size": "S", "spend": 2.5, "city": "Oslo"}, {"size": "L"}])
    client.create_collection("empty")
    client.create_graph("roads", [("a", "b", 1.5), ("a", "b", 4), ("b", "c", 2)], nodes=["island"])
    client.create_graph("follows", [(1, 2), (2, 3)], directed=True, index_budget_bytes=0)


def edit(client):
    texts, roads = client.collection("texts"), client.graph("roads")
    texts.upsert(["b", "c"], ["blue fox", "hen"], [{"n": 3}, {}])
    texts.set_metadata(["😀"], [{"s": "new"}])
    texts.delete(["c"])
    client.collection("baskets").update([7], [{3: 2.5}], "add")
    client.collection("topics").upsert([3], np.array([[2.0, 2.0]]))
    client.collection("people").upsert([3], [{"size": "M", "spend": 4.0, "city": "Lima"}])
    roads.add_edges([("c", "d", 1), ("d", "e", 7)])
    roads.set_edges([("b", "c", 3)])
    roads.remove_edges([("d", "e")])


def fill_since_format_2(client):
    pages = client.create_collection("pages", measure="bm25", fields={"title": 3, "body": 1})
    pages.upsert([1, 2], [("Crème", "the foxes"), ("Fox", None)], [{"n": 1}, {"n": 2}])
    pages.reindex(nw.Analyzer(stem="english"), fields={"title": 2})
    pages.patch_metadata([1], [{"n": None, "s": "é"}])
    events = {"user": list("aabbbc"), "item": [1, 2, 1, 2, 3, 1], "time": range(6)}
    events["rating"], titles = [5, 1, 4, 4, 5, 3], {3: {"title": "é"}, 4: {}, 5: {}}
    shop = client.create_recommender("shop", events, time="time", min_rating=3, metadata=titles)
    shop.add(["d", "e"], [3, 3])
    shop.remove("e")
    shop.remove_items(5)
    shop.configure(neighbours=7, damping=0.2)
    ring = client.create_graph("ring", [(1, 2), (2, 3), (3, 4), (4, 1)])
    ring.remove_nodes([2, 3])
    ring.add_edges([(3, 1)])
    client.create_baseline("table", TABLE)


def read(client):
    """Returns it all as JSON values."""
    recommenders = {name: _recommender(client.recommender(name)) for name in client.recommenders()}
    baselines = {name: _baseline(client, name) for name in client.baselines()}
    return {
        **({"recommenders": recommenders} if recommenders else {}),
        **({"baselines": baselines} if baselines else {}),
        "collections": {
            name: _collection(client.collection(name)) for name in client.collections()
        },
        "graphs": {name: _graph(client.graph(name)) for name in client.graphs()},
    }


def _collection(collection):
    info, items = collection.info(), sorted(collection.scan(), key=lambda item: item[0])
    rows = [
        [id, sorted(map(list, item.items())) if isinstance(item, dict) else item.tolist(), metadata]
        for id, item, metadata in items
    ]
    described = {"measure": info.measure, "parameters": dict(info.parameters), "items": rows}
    if info.fields:
        described |= {"fields": info.fields, "texts": [item.text for item in items]}
    if collection.name in ("texts", "pages"):  # Depends on the analyser and the weighting.
        described["fox"] = [[id, round(score, 9)] for id, score in collection.search("the fox")]
    if schema := described["parameters"].pop("schema", None):
        described["columns"] = {name: type(each).__name__ for name, each in schema.items()}
        described["gower"] = round(collection.compare(1, 2), 9)
    return described


def _recommender(recommender):
    info, hits = recommender.info(), recommender.recommend("c", with_metadata=True)
    histories = [recommender.history(user).to_polars().rows() for user in "abcde"]
    return {
        "settings": [info.min_rating, info.time_type, info.parameters],
        "events": [list(event) for history in histories for event in history],
        "hits": [hits.ids, hits.scores.round(9).tolist(), hits.metadata],
    }


def _baseline(client, name):
    later = {column: values[1:] for column, values in TABLE.items()}
    report = client.drift(name, later).to_polars()
    return {row["column"]: round(row["score"], 9) for row in report.to_dicts()}


def _graph(graph):
    data = graph.export()
    edges = sorted(map(list, data.to_polars().rows()))
    return {"directed": data.directed, "nodes": sorted(data.nodes.tolist()), "edges": edges}
