"""Valid requests in the forms, and with the fields, that the library's own calls leave out."""

from nearwise.v1 import admin_service_pb2 as admin
from nearwise.v1 import analysis_service_pb2 as analysis
from nearwise.v1 import collection_service_pb2 as collections
from nearwise.v1 import compare_service_pb2 as compare
from nearwise.v1 import graph_service_pb2 as graphs
from nearwise.v1 import information_service_pb2 as information
from nearwise.v1 import search_service_pb2 as search

KEYS = {"strings": ["a", "b"]}
WEIGHTS = {"features": KEYS, "values": [1, 2]}
VECTOR = {"vector": {"values": [0.25, 0.5, 1]}}
SAMPLE = {
    "values": {"type": "VALUE_TYPE_NUMBER", "numbers": [1, 2, 0, 4], "missing": [2]},
    "bins": {"edges": [1.5, 3]},
}
SPARSE = [{"text": "red"}, {"tokens": KEYS}, {"set": KEYS}, {"weights": WEIGHTS}]
RECORD = {"fields": {"size": {"text": "M"}, "spend": {"number": 2}, "on": {"flag": True}}}
METADATA = {"fields": {"day": {"date": 3}, "at": {"timestamp": 4}, "tags": {"list": KEYS}}}
COLUMNS = [
    {"name": "on", "type": "VALUE_TYPE_FLAG", "flags": [True, False], "missing": [1]},
    {"name": "tags", "type": "VALUE_TYPE_TEXT_LIST", **KEYS, "offsets": [0, 2, 2]},
]
ANALYZER = {"max_n": 2, "stop_words": ["the"]}
SCHEMA = {
    "attributes": [
        {
            "name": "size",
            "kind": "ATTRIBUTE_KIND_ORDINAL",
            "levels": {"type": "VALUE_TYPE_TEXT", "strings": ["S", "M", "L"]},
            "positions": [0, 1, 5],
        },
        {"name": "spend", "kind": "ATTRIBUTE_KIND_NUMERIC", "range": 2},
        {"name": "on", "kind": "ATTRIBUTE_KIND_BINARY"},
    ]
}
MATRIX = [2, 1, 0, 1, 2, 0, 0, 0, 1]
BY_POSITION = {"features": {"integers": [0, 2]}, "values": [2, 0]}
PLAIN_MEASURES = "dice overlap containment hamming weighted_jaccard dot js_distance hellinger"
SPARSE_MEASURES = [
    *((name, {}) for name in PLAIN_MEASURES.split()),
    ("smc", {"dimension": 9}),
    ("pearson", {"dimension": 9}),
    ("bm25", {"b": 0.5}),
    ("cosine", {"weighting": "WEIGHTING_TFIDF", "sublinear_tf": True, "shrink": 2}),
    ("kl", {"smoothing": {"dirichlet": 2, "background": {"text": "red fox hen"}}, "reverse": True}),
    ("cross_entropy", {"smoothing": {"jelinek_mercer": 0.5}}),
    ("psi", {"smoothing": {"none": True}}),
    ("total_variation", {"transform": "TRANSFORM_ONE_MINUS"}),
]
DENSE_MEASURES = [
    ("chebyshev", {"weights": BY_POSITION, "scaling": "SCALING_MAD"}),
    ("mahalanobis", {"covariance": MATRIX}),
    ("mahalanobis", {"precision": MATRIX}),
    ("mahalanobis", {"shrinkage": 0.5}),
    ("bregman", {"generator": "GENERATOR_GENERALIZED_KL"}),
]


def operand(*items):
    return {"items": {"plain": items}}


def searches(collection, item, measures):
    for name, parameters in measures:
        options = {"k": 2, "measure": {"name": f"MEASURE_NAME_{name.upper()}", **parameters}}
        yield search.SearchRequest(collection=collection, item=item, options=options)


def requests():
    tests = [{"exists": True}, *({name: {"integer": 1}} for name in ("gt", "lt", "lte", "ne"))]
    where = {"any_of": {"filters": [{"condition": {"field": "n", **test}} for test in tests]}}
    edge = {"source": {"text": "a"}, "target": {"text": "z"}, "weight": 2}
    record, items = operand({"record": RECORD}), {"plain": SPARSE[:2], "first_position": 1}
    gower = {"name": "MEASURE_NAME_GOWER", "schema": SCHEMA}
    options = {"base": 3, "estimator": "ESTIMATOR_SHRINKAGE", "normalize": "NORMALIZATION_NMI"}
    return [
        *searches("sparse", {"set": {"strings": ["red", "owl"]}}, SPARSE_MEASURES),
        *searches("dense", VECTOR, DENSE_MEASURES),
        admin.BackupRequest(),
        compare.MatrixRequest(
            rows=operand(*SPARSE), measure={"name": "MEASURE_NAME_DOT"}, analyzer=ANALYZER
        ),
        compare.MatrixRequest(
            rows=operand(VECTOR, VECTOR), measure={"name": "MEASURE_NAME_FUZZY_HAMMING"}
        ),
        compare.CompareRequest(left=record, right=record, measure=gower),
        compare.CompareRequest(collection="dense", left=operand(VECTOR), right=operand(VECTOR)),
        collections.ListCollectionsRequest(page_size=2),
        graphs.ListGraphsRequest(page_size=1),
        collections.UpsertRequest(
            collection="sparse", ids=KEYS, items=items, metadata={"records": [METADATA, {}]}
        ),
        collections.UpsertRequest(
            collection="empty", ids=KEYS, items=items, metadata={"columns": COLUMNS}
        ),
        graphs.AddEdgesRequest(graph="graph", edges={"list": [edge]}),
        graphs.CreateGraphRequest(graph="unindexed", index_budget_bytes=0, exist_ok=True),
        analysis.ClusterRequest(space={"collection": "sparse"}, k=[2], where=where, seed=1),
        analysis.EvaluateRequest(
            collection="sparse",
            candidates=[{"name": "MEASURE_NAME_JS"}],
            queries={"items": items},
            label="s",
            query_labels={"type": "VALUE_TYPE_TEXT", **KEYS},
            drop=0.5,
        ),
        information.EntropyRequest(items=items, base=3, smoothing={"additive": 1}, dimension=9),
        information.MutualInformationRequest(x=SAMPLE, y=SAMPLE, options=options),
    ]
