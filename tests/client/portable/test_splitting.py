"""Large inputs go in parts, and the caller cannot tell."""

import numpy as np
import pytest

import nearwise as nw
from nearwise._inputs import split

COUNT = 60


@pytest.fixture
def small_parts(monkeypatch):
    return lambda: monkeypatch.setattr(split, "PART_BYTES", 400)


def made_items(form):
    random = np.random.default_rng(1)
    rows = [random.choice(40, random.integers(0, 6), replace=False).tolist() for _ in range(COUNT)]
    words = [[f"é{number}" for number in row] for row in rows]
    return {
        "texts": [" ".join(row) for row in words],
        "integer sets": nw.Sets(rows),
        "string weights": [dict.fromkeys(row, 2.5) for row in words],
        "vectors": random.random((COUNT, 3)),
        "mixed": [set(row) if len(row) % 2 else row for row in words],
    }[form]


def everything(client, name, items):
    ids = [f"id{number:02}" for number in range(COUNT)]
    metadata = [{"tags": ["x"] * (i % 3), "n": i or None} for i in range(COUNT)]
    docs = client.create_collection(name, replace=True, ids=ids, items=items, metadata=metadata)
    counts = docs.update(ids, items, "add"), docs.upsert(ids, items), docs.delete(ids[50:] * 9)
    kept = ids[:50]
    answers = [
        list(docs.get(kept)),
        [(list(hits), hits.metadata) for hits in docs.search_many(items, k=3, with_metadata=True)],
        [list(hits) for hits in docs.recommend_many([[each] for each in kept], k=2)],
    ]
    scores = [client.compare_many(items, items), client.matrix(items), docs.matrix(kept, kept[5:])]
    return (counts, answers), np.concatenate([each.ravel() for each in scores])


@pytest.mark.parametrize("form", ["texts", "integer sets", "string weights", "vectors", "mixed"])
def test_parts_give_what_one_request_does(address, name, small_parts, form):
    with nw.connect(address, timeout=120) as client:
        whole, whole_scores = everything(client, name, made_items(form))
        small_parts()
        in_parts, part_scores = everything(client, name, made_items(form))
        client.drop_collection(name)
    assert rounded(in_parts) == rounded(whole)
    np.testing.assert_allclose(part_scores, whole_scores, atol=1e-12)


def rounded(value):
    """The order of a sum may differ with the order in which features were first seen."""
    if isinstance(value, list | tuple):
        return [rounded(each) for each in value]
    return round(value, 10) if isinstance(value, float) else value


def test_a_write_in_parts_is_all_or_nothing(either, name, small_parts):
    docs = either.create_collection(name)
    small_parts()
    with pytest.raises(nw.InvalidInput, match="99"):
        docs.upsert(range(100), [{"x": 1.0}] * 99 + [{"x": np.nan}])
    assert docs.count() == 0


def test_a_wide_frame_goes_in_groups_of_columns(either, small_parts):
    columns = dict(zip("gfedcba", np.random.default_rng(4).integers(0, 3, (7, 20)), strict=True))
    whole = either.mutual_information_matrix(columns)
    small_parts()
    np.testing.assert_allclose(either.mutual_information_matrix(columns), whole, atol=1e-12)


def test_graphs_in_parts(either, name, small_parts):
    small_parts()
    line = np.column_stack((np.arange(100), np.arange(1, 101)))
    graph = either.create_graph(name, line, nodes=range(200))
    assert (graph.info().node_count, graph.info().edge_count) == (200, 100)
    nodes = np.arange(70)
    assert np.array_equal(graph.matrix(nodes), abs(nodes[:, None] - nodes))
    assert graph.paths([0] * 70, nodes).lengths.tolist() == nodes.tolist()
    assert graph.remove_edges(line[10:]) == 90


def test_inputs_above_the_servers_limits(address, name):
    vectors = np.random.default_rng(2).random((9000, 1000))
    with nw.connect(address, timeout=120) as client:
        docs = client.create_collection(name, kind="dense", ids=range(9000), items=vectors)
        assert np.array_equal(docs.get(range(8000, 9000)).items, vectors[8000:])
        client.drop_collection(name)
        graph = client.create_graph(name, [(0, 1, 3)])
        targets = np.arange(250_001) % 2
        assert np.array_equal(graph.distances(np.zeros_like(targets), targets), 3 * targets)
        client.drop_graph(name)


def test_an_item_longer_than_a_reply_comes_back_whole(either, name):
    size = 400_000
    rows = nw.SparseRows([0, 1, size + 1], np.arange(size + 1), np.arange(size + 1) + 1.0)
    docs = either.create_collection(name, ids=[1, 2], items=rows)
    for stored in (docs.get([1, 2]), list(docs.scan())):
        assert sorted((each.id, len(each.item)) for each in stored) == [(1, 1), (2, size)]


def test_hits_too_bulky_for_one_reply_are_streamed(either, name):
    metadata = [{"body": "x" * 500_000}] * 9
    docs = either.create_collection(name, ids=range(9), items=["a"] * 9, metadata=metadata)
    assert docs.search("a", with_metadata=True).metadata == metadata
