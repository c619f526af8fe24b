"""Groups of duplicates, and joins within a field's value, against the full matrix of scores."""

import math

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import nearwise as nw
from benchmarks import names as name_lists

COUNT = 700


@pytest.fixture(scope="module")
def names():
    random = np.random.default_rng(0)
    rows, _ = name_lists.with_misspellings(name_lists.people(250, random), COUNT - 100, random)
    return [*rows, *random.choice(rows, 97).tolist(), "", "", "?!"]


@pytest.fixture(scope="module")
def fields():
    """One large block and many small ones, of which some items lack the field."""
    towns = np.random.default_rng(1).choice(41, COUNT, p=[0.76, *[0.006] * 40]).tolist()
    return [
        {"n": n % 2} | ({"town": f"t{town}"} if town < 38 else {}) for n, town in enumerate(towns)
    ]


@pytest.fixture(scope="module")
def people(client, names, fields):
    analyzer = nw.Analyzer("character")
    stored = client.create_collection("duplicated people", measure="dice", analyzer=analyzer)
    stored.upsert(range(100, COUNT), names[100:], fields[100:])
    stored.upsert(range(100), names[:100], fields[:100])
    return stored


def agreement(fields, *same):
    keys = np.array([str([each.get(name, n) for name in same]) for n, each in enumerate(fields)])
    return keys[:, None] == keys


def groups_of(linked):
    labels = connected_components(linked, directed=False)[1]
    groups = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    return sorted(group for group in groups if len(group) > 1)


@pytest.mark.parametrize("same", [(), ("town",), ("town", "n")], ids=len)
@pytest.mark.parametrize(
    ("threshold", "options"),
    [
        (0.75, {}),
        (0.3, {}),
        (0.5, {"measure": "jaccard"}),
        (0.62, {"measure": "jaccard", "shrink": 8}),
        (0.6, {"measure": "cosine", "weighting": "tfidf"}),
        (0.4, {"measure": "tanimoto", "transform": "one_minus"}),
        (0.8, {"measure": "containment"}),
        (0.3, {"measure": "js"}),
    ],
    ids=str,
)
def test_groups_are_the_components_of_the_matrix(people, fields, threshold, options, same):
    found = people.duplicates(threshold, same, **options)
    filled = range(COUNT - 3)
    scores = people.matrix(filled, **options)
    linked = scores >= threshold if found.details.larger_is_nearer else scores <= threshold
    assert list(found) == groups_of(linked & agreement(fields[:-3], *same)) != []
    firsts = [group[0] for group in found for _ in group]
    assert found.to_polars()["score"].to_list() == scores[found.flat_ids, firsts].tolist()


def test_large_groups_are_peeled_off_without_loss(client, name):
    random = np.random.default_rng(2)
    points = np.concatenate([random.normal(centre, 1, (500, 2)) for centre in (0, 7, 30, 90)])
    points = random.permutation(np.concatenate([points, random.uniform(-9, 99, (300, 2))]))
    stored = client.create_collection(name, kind="dense", ids=range(len(points)), items=points)
    linked = np.linalg.norm(points[:, None] - points, axis=2) <= 2.5
    assert list(stored.duplicates(2.5, measure="euclidean")) == groups_of(linked)
    with pytest.raises(nw.InvalidInput, match="need a `threshold`"):
        stored.duplicates(measure="euclidean")


def test_very_many_copies_and_near_copies_cost_no_pairs(client):
    shared = "the quick brown fox jumps over the lazy dog again"
    texts = ["same old name"] * 30_000 + [f"{shared} {n}" for n in range(30_000)] + ["alone"]
    found = client.with_timeout(30).duplicates(texts, analyzer=nw.Analyzer(), measure="dice")
    assert list(found) == [list(range(30_000)), list(range(30_000, 60_000))]


def test_names_need_no_settings(client):
    names = ["Jon Smith", None, "Acme Corp", "SMITH, John", "Jane Doe", "ACME Corp.", "", math.nan]
    assert list(client.duplicates(names)) == [[0, 3], [2, 5]]
    towns = {"town": ["a", "a", "b", "a", "a", "c", "a", "a"]}
    assert list(client.duplicates(names, same="town", metadata=towns)) == [[0, 3]]
    assert list(client.duplicates([])) == list(client.duplicates(["?"])) == []


def test_a_common_suffix_makes_no_duplicates(client):
    random = np.random.default_rng(3)
    firms = [f"{name.split()[1]} Holdings Limited" for name in name_lists.people(150, random)]
    found = client.duplicates(
        [*sorted(set(firms)), "Northwind Holdings Limited", "Nortwind Holdings Limited"]
    )
    assert found[-1] == [len(set(firms)), len(set(firms)) + 1]
    assert max(map(len, found)) <= 3


def test_a_filter_chooses_the_items(people):
    scores = people.matrix(range(1, COUNT - 3, 2))
    expected = [[2 * n + 1 for n in group] for group in groups_of(scores >= 0.8)]
    assert list(people.duplicates(where={"n": 1})) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0.3},
        {"k": 2},
        {"k": 2, "offset": 1, "threshold": 0.1, "measure": "bm25"},
        {"k": 3, "where": {"n": 0}, "exclude": [2, 4], "weighting": "tfidf", "measure": "cosine"},
        {"k": 3, "group_by": "n"},
    ],
    ids=str,
)
def test_same_equals_a_join_of_each_value(people, fields, options):
    towns = sorted({each["town"] for each in fields if "town" in each})
    expected = [
        pair
        for town in towns
        for pair in people.join(**options | {"where": options.get("where", {}) | {"town": town}})
    ]
    assert list(people.join(same="town", **options)) == expected != []


def test_same_across_collections_with_metadata(client, people, names, fields, name):
    analyzer = nw.Analyzer("character")
    metadata = [{"n": 1.0}, {"n": 7.5}, {"n": 0.0, "note": "x"}, {}]
    typed = client.create_collection(
        name, analyzer=analyzer, ids=list("abcd"), items=names[:4], metadata=metadata
    )
    pairs = typed.join(k=2, other=people, same="n", with_metadata=["n", "note"])
    assert list(pairs) == [
        (left, *hit)
        for left, n, text in [("c", 0, names[2]), ("a", 1, names[0])]
        for hit in people.search(text, k=2, where={"n": n})
    ]
    assert pairs.left_metadata[0] == metadata[2]
    assert pairs.to_polars()["right_n"].to_list() == [fields[each]["n"] for each in pairs.right]
    assert typed.join(threshold=2, with_metadata=True).right_metadata == []


def test_a_field_that_cannot_be_agreed_on_is_refused(client, people, name):
    metadata = [{"tags": ["a"], "n": "one"}]
    odd = client.create_collection(name, ids=[1], items=["x"], metadata=metadata)
    for call, message in [
        (lambda: people.duplicates(same="twon"), "no item has"),
        (lambda: odd.join(k=1, same="tags"), "holds lists"),
        (lambda: odd.join(k=1, same="n", other=people), "text in one collection"),
    ]:
        with pytest.raises(nw.InvalidInput, match=message):
            call()
