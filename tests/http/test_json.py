"""What JSON lacks, and bodies and results of any size."""

import math
from datetime import UTC, date, datetime
from urllib.parse import quote

import numpy as np
import pytest

import nearwise as nw

WIDE = 2**53 + 1


def test_a_search_is_one_line(web, name):
    created = web(
        "create_collection",
        name=f"{name}/a b",
        measure="jaccard",
        ids=["d1", "d2"],
        items=["sparse vectors", "sparse sets of words"],
        metadata=[{"year": 2021}, {"year": 2023}],
    )
    path = f"collections/{quote(created['name'])}"
    found = web(f"{path}/search", item="sparse words", k=3, where={"year": {"gte": 2022}})
    assert found["hits"] == [{"id": "d2", "score": 0.5}]
    assert found["details"]["measure"] == "jaccard"
    assert web.send("GET", f"/v1/{path}/count").json == {"value": 2}


def test_wide_integers_survive_javascript(web, python, name):
    path = f"collections/{name}"
    ids = [{"$integer": str(WIDE)}, {"$integer": str(-(2**63))}, 7]
    items = [{"set": [1, str(WIDE)]}, {"set": [1]}, {"set": [2]}]
    metadata = [{"owner": {"$integer": str(WIDE)}}, {"owner": 1}, {"owner": 1}]
    web("create_collection", name=name, measure="jaccard", ids=ids, items=items, metadata=metadata)
    assert python.collection(name).get([WIDE])[0] == (WIDE, {1: 1, WIDE: 1}, {"owner": WIDE})
    [hit] = web(f"{path}/search", id=str(WIDE), k=1)["hits"]
    assert hit == {"id": str(-(2**63)), "score": 0.5}
    assert web(f"{path}/search", id=str(WIDE), k=1, exclude=[hit["id"]])["hits"] != [hit]
    [stored] = web(f"{path}/get", ids=[str(WIDE)])["items"]
    assert stored["metadata"] == {"owner": str(WIDE)}
    web(f"{path}/upsert", ids=[8], items=[stored["item"]], metadata=[stored["metadata"]])
    assert python.collection(name).get([8])[0] == (8, {1: 1, WIDE: 1}, {"owner": WIDE})
    assert web(f"{path}/count", where={"owner": str(WIDE)}) == {"value": 2}
    assert web(f"{path}/count", where={"owner": str(WIDE - 1)}) == {"value": 0}
    liked = web(f"{path}/recommend", positive={"8": 2}, k=1)["hits"]
    assert liked == [{"id": str(WIDE), "score": 2}]


def test_strings_of_digits_stay_strings_where_strings_are_stored(web, python, name):
    web("create_collection", name=name, ids=[str(WIDE)], items=[{"12": 1}])
    web(
        f"collections/{name}/upsert",
        ids=[str(WIDE + 1)],
        items=[{"12": 2}],
        metadata=[{"on": "2024-05-01"}],
    )
    stored = python.collection(name).get([str(WIDE + 1)])[0]
    assert stored == (str(WIDE + 1), {"12": 2}, {"on": "2024-05-01"})


def test_numbers_that_are_not_finite_are_strings(web):
    scores = web(
        "compare_many", lefts=[{"a": 1}, {}], rights=[{"b": 1}, {}], measure="kl", smoothing="none"
    )
    assert scores["value"] == ["Infinity", "NaN"]
    assert (
        web("compare", left=[1, 5], right=[2, 9], measure="minkowski", p="Infinity")["value"] == 4
    )


def test_dates_and_timestamps_are_written_and_taken_back(web, python, name):
    path = f"collections/{name}"
    tagged = {
        "day": {"$date": "2024-05-01"},
        "seen": {"at": {"$timestamp": "2024-05-01T12:00:00+02:00"}},
    }
    web("create_collection", name=name, ids=["a"], items=["x"], metadata=[tagged])
    [stored] = web(f"{path}/get", ids=["a"])["items"]
    assert stored["metadata"] == {"day": "2024-05-01", "seen.at": "2024-05-01T10:00:00+00:00"}
    web(f"{path}/upsert", ids=["b"], items=["x"], metadata=[stored["metadata"]])
    row = {
        "id": "c",
        "item": "x",
        "metadata": {"day": "2024-05-01", "seen": {"at": "2024-05-01T10:00:00Z"}},
    }
    assert web.load(f"{path}/upsert", [row]).json == {"value": 1}
    expected = {"day": date(2024, 5, 1), "seen.at": datetime(2024, 5, 1, 10, tzinfo=UTC)}
    assert python.collection(name).get(["a", "b", "c"]).metadata == [expected] * 3
    assert web(f"{path}/count", where={"day": {"gte": "2024-05-01"}}) == {"value": 3}
    assert web(f"{path}/count", where={"seen.at": "2024-05-01"}) == {"value": 3}
    bad = {"ids": ["a"], "metadata": [{"day": "2024-13-01"}]}
    assert web.post(f"{path}/patch_metadata", bad).status == 400
    bad["metadata"] = [{"day": {"$date": "soon"}}]
    assert web.post(f"{path}/patch_metadata", bad).refusal == (400, "INVALID_INPUT", "metadata")


def test_a_load_of_many_blocks_is_one_write_and_scans_back(web, python, name):
    stored = python.create_collection(name)
    rows = [{"id": n, "item": f"w{n % 7} {'x' * 900}", "metadata": {"n": n}} for n in range(3000)]
    before = stored.info().revision
    refused = web.load(f"collections/{name}/upsert", [*rows, {"id": 1}])
    assert refused.status == 400
    assert "line 3,001" in refused.json["error"]["message"]
    assert stored.info().revision == before
    loaded = web.load(f"collections/{name}/upsert", rows)
    assert loaded.json == {"value": 3000}
    assert int(loaded.headers["nearwise-revision"]) == stored.info().revision == before + 1
    lines = web.send("GET", f"/v1/collections/{name}/scan").lines
    assert {line["id"]: line["text"] for line in lines} == {row["id"]: row["item"] for row in rows}
    copy = python.create_collection(f"{name}-copy")
    web.load(f"collections/{name}-copy/upsert", lines)
    assert list(copy.get(range(3000))) == list(stored.get(range(3000)))


def test_edges_and_events_load_as_lines(web, python, name):
    graph, recommender = python.create_graph(name), python.create_recommender(name)
    edges = [{"source": f"{n:0300}", "target": f"{n + 1:0300}", "weight": 2} for n in range(2500)]
    assert web.load(f"graphs/{name}/add_edges", edges).json == {"value": 2500}
    assert graph.distance(edges[0]["source"], edges[-1]["target"]) == 5000
    events = [
        {"user": "u", "item": f"{n:0600}", "time": "2024-05-01T10:00:00Z"} for n in range(2500)
    ]
    assert web.load(f"recommenders/{name}/add", events).json == {"value": 2500}
    assert recommender.info().event_count == 2500


def test_a_large_result_comes_in_chunks_or_as_lines(web):
    rows = np.random.default_rng(0).random((150, 3))
    body = {"rows": rows.tolist(), "measure": "euclidean"}
    expected = np.linalg.norm(rows[:, None] - rows, axis=2)
    whole = web.post("matrix", body)
    assert whole.headers["transfer-encoding"] == "chunked"
    np.testing.assert_allclose(whole.json["value"], expected, atol=1e-7)
    assert web.post("matrix", body, accept="application/x-ndjson").lines == whole.json["value"]


def test_a_write_with_an_idempotency_key_is_applied_once(web, python, name):
    stored = python.create_collection(name)
    body = {"ids": ["a"], "items": [{"x": 1}], "mode": "add"}
    row = {"id": "a", "item": {"x": 10}}
    for _ in range(2):
        reply = web.post(f"collections/{name}/update", body, idempotency_key="one")
        assert (
            web.load(f"collections/{name}/update?mode=add", [row], idempotency_key="two").status
            == 200
        )
    assert stored.get("a")[0].item == {"x": 11}
    path, revision = f"collections/{name}/count", reply.headers["nearwise-revision"]
    assert web.post(path, {}, nearwise_min_revision=revision).json == {"value": 1}
    assert web.post(path, {}, nearwise_min_revision="9" * 12).status == 412


def test_a_collection_that_is_replaced_by_another_kind_is_searched_as_that(web, python, name):
    python.create_collection(name, ids=["a"], items=[{"age": 30}])
    assert web(f"collections/{name}/search", item={"age": 30})["hits"] == [{"id": "a", "score": 1}]
    schema = {"age": nw.Numeric(100)}
    python.create_collection(name, schema=schema, ids=["b"], items=[{"age": 40}], replace=True)
    [hit] = web(f"collections/{name}/search", item={"age": 30})["hits"]
    assert hit["id"] == "b"
    assert math.isclose(hit["score"], 0.1)


def test_a_backup_is_a_download_and_never_a_path(web, python, name, tmp_path):
    python.create_collection(name, ids=["a"], items=["x y"])
    saved = web.post("backup", {"path": str(tmp_path / "backup")})
    assert not list(tmp_path.iterdir())
    python.drop_collection(name)
    assert web.post("restore", {"path": "backup"}).status == 415
    binary = {"content_type": "application/octet-stream"}
    assert web.post(f"restore?only={name}", saved.data[:-9], **binary).status == 400
    assert web.post(f"restore?only={name}", saved.data, **binary).json == {"value": 1}
    assert python.collection(name).get("a").texts == ["x y"]


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("collections/absent/search", {"item": "x"}, (404, "NOT_FOUND", None)),
        ("nothing", {}, (404, "NOT_FOUND", None)),
        ("compare", b"{", (400, "INVALID_INPUT", None)),
        ("compare", b"[]", (400, "INVALID_INPUT", None)),
        ("compare", b'{"left":' + b"[" * 100_000, (400, "INVALID_INPUT", None)),
        ("compare", {"left": "a"}, (400, "INVALID_INPUT", "right")),
        ("compare", {"left": 1, "right": "a"}, (400, "INVALID_INPUT", "left")),
        (
            "compare",
            {"left": "a", "right": "a", "measure": "cos"},
            (400, "INVALID_INPUT", "measure"),
        ),
        ("compare", {"left": "a", "right": "a", "top_k": 1}, (400, "INVALID_INPUT", "top_k")),
        ("collections/absent/search", {"item": "x", "k": "3"}, (400, "INVALID_INPUT", "k")),
        (
            "collections/absent/search",
            {"item": "x", "where": {"a": {"near": 1}}},
            (400, "INVALID_INPUT", "where"),
        ),
        ("collections/absent/join", {"progress": True}, (400, "INVALID_INPUT", "progress")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_has_a_status_a_reason_and_a_field(web, path, body, expected):
    assert web.post(path, body).refusal == expected
