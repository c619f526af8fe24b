"""The same calls give the same answers over HTTP and gRPC, and fit the OpenAPI document."""

import inspect
import json
import random

import numpy as np
import pytest

import nearwise as nw
from nearwise_server.api.http.results import Rendering
from nearwise_server.api.http.routes import LOCAL_METHODS, OWNERS, ROUTES
from tests.http.sample_calls import ROUTE_IDS, WORDS, arguments_of, fill, handle_of, path_of

NAME = "agreement"
TYPES = {
    **{"string": [str], "integer": [int], "number": [int, float], "boolean": [bool]},
    **{"null": [type(None)], "array": [list, tuple], "object": [dict]},
}


@pytest.fixture(scope="module")
def document(web, python):
    fill(python, NAME)
    return web.send("GET", "/openapi.json").json


def fits(value, schema, named):
    if isinstance(schema, bool):
        return schema
    if "$ref" in schema:
        return fits(value, named[schema["$ref"].rpartition("/")[2]], named)
    if "anyOf" in schema:
        return any(fits(value, each, named) for each in schema["anyOf"])
    if "type" not in schema:
        return True
    if type(value) not in TYPES[schema["type"]] or value not in schema.get("enum", [value]):
        return False
    if isinstance(value, dict):
        others = schema.get("additionalProperties", False)
        members = (
            (each, schema.get("properties", {}).get(key, others)) for key, each in value.items()
        )
        return value.keys() >= set(schema.get("required", ())) and all(
            fits(*each, named) for each in members
        )
    return "items" not in schema or all(fits(each, schema["items"], named) for each in value)


def steady(value):
    """Leaves out what differs between two copies of the same data."""
    if isinstance(value, list):
        return [steady(each) for each in value]
    if isinstance(value, dict):
        passing = {"revision", "memory_bytes", "stored_bytes", "index", "indexed"}
        return {key: steady(each) for key, each in value.items() if key not in passing}
    return pytest.approx(value) if isinstance(value, float) else value


def test_every_public_method_is_served_or_local():
    for owner, kind in OWNERS.items():
        public = {name for name, _ in inspect.getmembers(kind, callable) if name[0] != "_"}
        assert public - LOCAL_METHODS == {name for each, name in ROUTES if each == owner}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTE_IDS)
def test_every_route_answers_as_grpc_and_as_documented(web, python, document, route):
    arguments = arguments_of(route, NAME)
    reply = web.post(path_of(route, NAME), arguments)
    assert reply.status == 200, reply.data
    if wrote := "nearwise-revision" in reply.headers:
        assert "GET" not in route.verbs
        fill(python, NAME)
    details = {"details": True} if "Detailed" in str(route.result) else {}
    result = getattr(handle_of(python, route, NAME), route.name)(**arguments, **details)
    if wrote:
        fill(python, NAME)
    if route.streams:
        expected = b"".join(line for each in result for line in Rendering(each).lines())
    else:
        expected = Rendering(result).whole()
    assert reply.lines
    assert steady(reply.lines) == steady([json.loads(line) for line in expected.splitlines()])
    operation, named = document["paths"][route.path]["post"], document["components"]["schemas"]
    assert fits(arguments, operation["requestBody"]["content"]["application/json"]["schema"], named)
    schema = operation["responses"]["200"]["content"][reply.headers["content-type"]]["schema"]
    assert all(fits(line, schema, named) for line in reply.lines)


def _item(rng):
    """Returns an item as JSON and as Python."""
    words = rng.sample(WORDS, rng.randint(1, 5))
    weights = {word: rng.randint(1, 9) / 2 for word in words}
    paired = {"features": words, "weights": list(weights.values())}
    same = [(each, each) for each in (" ".join(words), words, weights)]
    return rng.choice([*same, ({"set": words}, set(words)), (paired, weights)])


def _options(rng):
    measures = [
        *([{"measure": name}] * 2 for name in ("cosine", "jaccard", "bm25", "euclidean", "nope")),
        [{"measure": "kl", "smoothing": each} for each in ({"additive": 2}, nw.Additive(2))],
        [{"measure": "kl", "smoothing": each} for each in ({"dirichlet": 9}, nw.Dirichlet(9))],
    ]
    offered = {
        "k": rng.choice([-1, 1, 5, 200]),
        "where": rng.choice([{"n": 1}, {"n": {"in": [0, 2]}}, {"not": {"n": {"gt": 0}}}]),
        "exclude": rng.sample(range(30), 3),
        "offset": 2,
        "group_by": "n",
    }
    shared = {name: value for name, value in offered.items() if rng.random() < 0.4}
    return [shared | each for each in rng.choice(measures)]


def test_generated_searches_agree(web, python, name):
    fill(python, name)
    rng, stored, answered = random.Random(1), python.collection(name), 0
    for _ in range(150):
        (written, item), (members, options) = _item(rng), _options(rng)
        reply = web.post(f"collections/{name}/search", {"item": written, **members})
        try:
            hits = stored.search(item, **options)
        except nw.InvalidInput:
            assert reply.status == 400
            continue
        answered += 1
        assert [hit["id"] for hit in reply.json["hits"]] == hits.ids
        np.testing.assert_allclose([float(hit["score"]) for hit in reply.json["hits"]], hits.scores)
    assert answered > 80


def test_options_that_are_objects_agree(web, python, name):
    records = [{"age": 30, "size": "s"}, {"age": 50, "size": "l"}]
    schema = {
        "age": {"kind": "numeric", "range": 80},
        "size": {"kind": "ordinal", "levels": ["s", "m", "l"]},
    }
    web("create_collection", name=name, schema=schema, ids=[1, 2], items=records)
    assert web(f"collections/{name}/compare", left=1, right=2)["value"] == (20 / 80 + 1) / 2
    shown = web(f"collections/{name}/info")["schema"]
    assert (
        web("compare", left=records[0], right=records[1], measure="gower", schema=shown)["value"]
        == 0.625
    )
    stemmed = web("compare", left="cats", right="cat", analyzer={"stem": "english"})
    assert stemmed["value"] == pytest.approx(1)
    sample = {"sample": [1.5, 2.5, 3.5, 9.5], "bins": [0, 2, 3, 10]}
    assert web("entropy", item=sample)["value"] == python.entropy(nw.Sample(*sample.values()))
