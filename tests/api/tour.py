"""Valid calls of every RPC, recorded as they are made, for the fuzzer to start from."""

import numpy as np
import polars as pl
from google.protobuf.message_factory import GetMessageClass

import nearwise as nw
from tests.api import plain_forms, recommender_tour
from tests.support.servers import METHODS

IDS = ["a", "b", "c", "d"]
TEXTS = ["red fox", "red red hen", "blue fox jumps", "hen"]
WEIGHTS = [{"red": 1, "fox": 2.5}, {"hen": 3}, {"fox": 1, "owl": 4}, {"red": 2}]
VECTORS = np.array([[1, 2, 3], [0, 1, 0], [4, 0, 1], [2, 2, 0.5]])
EXTREMES = np.array([[0, 0, 0], [1e100, 0, 1e100], [1e-100, 1e-100, 1], [0, 0, 0]])
METADATA = [{"n": n, "x": n / 2, "s": s, "on": n > 1, "tags": [s, "t"]} for n, s in enumerate(IDS)]
EDGES = [("a", "b", 1), ("b", "c", 2.5), ("c", "d", 1), ("a", "c", 5)]
RECORDS = [{"size": "SMLS"[n], "spend": n / 2, "city": s, "on": n > 1} for n, s in enumerate(IDS)]
WHERE = {"or": [{"n": {"gte": 1}}, {"not": {"s": {"in": ["a"]}}}], "tags": "t"}


def fill(client):
    recommender_tour.fill(client)
    client.create_collection("sparse", ids=IDS, items=TEXTS, metadata=METADATA, replace=True)
    client.create_collection("dense", kind="dense", ids=[0, 1, 2, 3], items=VECTORS, replace=True)
    schema = {"size": nw.Ordinal(["S", "M", "L"]), "spend": nw.Numeric(), "city": nw.Nominal()}
    schema["on"] = nw.Binary(asymmetric=True)
    records = client.create_collection("records", kind="records", schema=schema, replace=True)
    records.upsert(IDS, RECORDS)
    client.create_collection("extreme", kind="dense", ids=IDS, items=EXTREMES, replace=True)
    pages = client.create_collection("pages", fields={"title": 3, "body": 1}, replace=True)
    pages.upsert(IDS, list(zip(IDS, TEXTS, strict=True)), METADATA)
    client.create_collection("empty", replace=True)
    client.create_graph("graph", EDGES, replace=True)
    client.create_graph("arrows", [(0, 1), (1, 2), (2, 0), (2, 3)], directed=True, replace=True)


def write(client):
    sparse, graph = client.collection("sparse"), client.graph("graph")
    sparse.upsert(IDS, WEIGHTS, METADATA)
    sparse.upsert(IDS[:2], TEXTS[:2])
    sparse.upsert(["e", "f"], [{"red", "owl"}, {"fox"}])
    sparse.update(IDS, WEIGHTS, "add")
    sparse.set_metadata(IDS, METADATA)
    sparse.delete(["e", "f"])
    sparse.patch_metadata(IDS[:2], [{"n": 7, "on": None}, {"tags": ["u"]}])
    sparse.delete(where={"n": {"gt": 100}})
    pages = client.collection("pages")
    pages.upsert(IDS[:2], [{"title": "Crème"}, {"title": "C++", "body": "hens"}])
    pages.reindex(nw.Analyzer(stem="french", fold_accents=False), fields={"title": 2})
    client.collection("dense").upsert([2, 3, 4, 5], VECTORS)
    client.collection("records").upsert(IDS, RECORDS[::-1])
    graph.add_edges([("d", "e", 1), ("e", "e", 2)], nodes=["z"])
    graph.set_edges(EDGES)
    graph.update_edges(EDGES)
    graph.remove_edges([("d", "e")])
    graph.remove_nodes(["z"])
    client.graph("arrows").add_edges([(3, 4), (4, 0)])
    analyzer = nw.Analyzer(unit="character", min_n=2, max_n=3)
    client.create_collection("spare", measure="bm25", analyzer=analyzer, replace=True)
    client.drop_collection("spare")
    client.create_graph("spare", EDGES, replace=True)
    client.drop_graph("spare")


def search(client):
    sparse, dense = client.collection("sparse"), client.collection("dense")
    sparse.search("red fox", k=2, weighting="tfidf", where=WHERE, exclude=["d"], with_metadata=True)
    sparse.search(id="a", measure="jaccard", within=nw.Within("graph", source="a", radius=4))
    sparse.search_many(WEIGHTS, k=3, measure="kl", smoothing=nw.Additive(1))
    sparse.search_many(ids=IDS, measure="tanimoto", threshold=0.2, with_metadata=True)
    dense.search(VECTORS[0], k=2, measure="js")
    dense.search_many(VECTORS, k=2, measure="euclidean")
    dense.search(VECTORS[0], k=2, measure="mahalanobis")
    dense.search(id=1, k=2, measure="minkowski", p=3, scaling="zscore")
    client.collection("records").search_many(RECORDS, k=2)
    client.collection("records").get(IDS)
    sparse.recommend({"a": 2, "b": 1}, ["c"], k=2)
    sparse.join(threshold=0.1, where=WHERE)
    sparse.join(k=1, same="on", with_metadata=["n"], exclude=["d"])
    sparse.duplicates(0.5, same="on", where=WHERE), dense.duplicates(2, measure="euclidean")
    client.duplicates(TEXTS, same="on", metadata=METADATA, analyzer=nw.Analyzer("character"))
    dense.join(k=2, other="extreme", measure="manhattan")
    for name in "extreme", "empty":
        client.collection(name).join(k=1)
    pages = client.collection("pages")
    pages.search("fox", offset=1, boost="x", group_by="on", per_group=2, with_text=True)
    pages.search_many(TEXTS, group_by="s", with_metadata=["n"], with_text=True)
    pages.count(WHERE), pages.count_by("tags", WHERE, k=2), list(pages.scan(WHERE))
    sparse.get(IDS), list(dense.scan()), client.collections()


def compare_and_measure(client):
    client.compare({"a", "b"}, {"a"}, "tversky", alpha=0.3, beta=0.6)
    client.compare(nw.Sample([0.1, 0.5, 0.9], bins=2), nw.Sample([0.2, 0.3, 0.8]), "js")
    client.compare_many(VECTORS, VECTORS[::-1], "kl", smoothing=nw.Additive(1), base=2)
    client.matrix(WEIGHTS, TEXTS, "cosine")
    client.explain(WEIGHTS[0], WEIGHTS[2], "cosine")
    client.collection("sparse").matrix(IDS, IDS[:2])
    client.collection("dense").explain(0, 2)
    client.matrix(VECTORS, measure="rbf", gamma=2)
    client.collection("records").explain("a", "b")
    client.measure("bm25", k1=2)
    client.entropy_many(VECTORS)
    client.mutual_information(table=[[10, 1], [2, 10]])
    client.mutual_information(x=["a", "b", "a", "b"], y=[1, 2, 1, 1])
    client.mutual_information_matrix(
        pl.DataFrame({"s": IDS, "x": [0.5, 1, 2, 4]}, strict=False), bins=2
    )


def walk(client):
    for graph, nodes in (client.graph("graph"), IDS), (client.graph("arrows"), [0, 1, 2, 3]):
        graph.distances(nodes, nodes[::-1])
        graph.matrix(nodes, nodes[:2], hops=True)
        graph.paths(nodes, nodes[::-1])
        graph.nearest_many(nodes, k=2, radius=9, among=nodes[1:])
        graph.similar_many(nodes, k=2)
        graph.suggest_many(nodes, k=2, exclude=nodes[:1])
    client.graph("graph").export(), client.graphs()


def analyse(client):
    sparse, dense = client.collection("sparse"), client.collection("dense")
    sparse.cluster(k=2, method="average", exclude=["d"])
    dense.cluster(k=2, method="kmeans", restarts=2)
    client.collection("extreme").cluster(distance=1, method="ward", measure="euclidean")
    client.collection("records").cluster(k=2)
    client.collection("records").evaluate(["gower"], k=1)
    client.graph("arrows").cluster(k=2, hops=True, symmetrize="min")
    client.graph("graph").cluster(k=2, ids=IDS)
    dense.group_distance([0, 1], [2, 3])
    sparse.evaluate(["jaccard", "cosine"], k=2, label="on")


def check_drift(client):
    client.create_baseline("baseline", METADATA, replace=True)
    client.drift(METADATA, RECORDS, min_score=0.1, ignore="n")
    client.drift("baseline", METADATA[1:], alpha=0.2)
    client.baseline("baseline"), client.baselines()
    client.create_baseline("spare", RECORDS, replace=True)
    client.drop_baseline("spare")


def recorded_requests(client):
    """Returns distinct one-part requests."""
    requests, prepare = [], client._driver.prepare
    client._driver.prepare = lambda request: requests.append(request) or prepare(request)
    for part in (fill, write, search, compare_and_measure, walk, analyse, check_drift):
        part(client)
    recommender_tour.recommend(client)
    del client._driver.prepare
    requests = [request for request in requests if getattr(request, "last", True)]
    for request in requests:
        for name in {"request_id", "min_revision"} & set(request.DESCRIPTOR.fields_by_name):
            request.ClearField(name)
    requests += plain_forms.requests()
    requests = list({(type(each), each.SerializeToString()): each for each in requests}.values())
    return requests + list(bulk_forms(requests))


def bulk_forms(requests):
    for method in METHODS:
        for field in method.input_type.fields if method.client_streaming else ():
            for request in requests:
                if request.DESCRIPTOR is field.message_type:
                    yield GetMessageClass(method.input_type)(**{field.name: request}, last=True)
