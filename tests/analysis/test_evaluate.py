"""Every figure of `evaluate`, against brute force in numpy."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform

import nearwise as nw


def nearest(distances, k):
    return [set(row) for row in distances.argsort(axis=1, kind="stable")[:, :k].tolist()]


def others(points, metric, k, **options):
    return nearest(
        squareform(pdist(points, metric, **options)) + np.diag([np.inf] * len(points)), k
    )


def share(lefts, rights):
    return np.mean(
        [len(left & right) / len(left) for left, right in zip(lefts, rights, strict=True)]
    )


def test_figures_equal_brute_force(store, random):
    points, labels = random.normal(size=(80, 5)) * [1, 2, 3, 4, 50], random.integers(3, size=80)
    items = store(points, metadata=[{"kind": label} for label in labels])
    scaled = {"measure": "euclidean", "scaling": "zscore"}
    found = items.evaluate(["euclidean", "cosine", scaled], 5, label="kind")
    assert found.names == ["euclidean", "cosine", "euclidean scaling=zscore"]
    assert (found.k, found.query_count) == (5, 80)
    metrics = ["euclidean", "cosine", "seuclidean"]
    neighbours = [others(points, metric, 5) for metric in metrics]
    np.testing.assert_allclose(
        found.overlap, [[share(a, b) for b in neighbours] for a in neighbours]
    )
    for report, metric, sets in zip(found.values(), metrics, neighbours, strict=True):
        hits = [labels[other] == labels[own] for own in range(80) for other in sets[own]]
        assert report.precision == pytest.approx(np.mean(hits))
        distances = pdist(points, metric)
        assert report.variation == pytest.approx(distances.std() / distances.mean())
        ordered = np.sort(squareform(distances))
        assert report.contrast == pytest.approx(np.median(ordered[:, -1] / ordered[:, 1] - 1))
    counts, edges = np.histogram(pdist(points), 40)
    np.testing.assert_array_equal(found["euclidean"].histogram[0], 2 * counts)
    np.testing.assert_allclose(found["euclidean"].histogram[1], edges)
    assert (found["euclidean"].violations, found["euclidean"].undefined) == ({}, 0)
    assert found["euclidean"].positive_semidefinite is None
    assert found.to_polars()["precision"].to_list() == [each.precision for each in found.values()]


def test_one_minus_cosine_breaks_the_triangle_inequality(store):
    items = store(np.array([[1, 0], [1, 1], [0, 1]]), ids=["x", "xy", "y"])
    found = items.evaluate(["cosine", {"measure": "cosine", "transform": "one_minus"}])
    for report in found.values():
        (violation,) = report.violations.values()
        assert (violation.axiom, violation.count, violation.ids[1]) == ("triangle", 2, "xy")
        assert violation.distances == pytest.approx([1, 1 - 0.5**0.5, 1 - 0.5**0.5])
    assert found["cosine"].positive_semidefinite
    assert "= 1 > d(" in str(found)


def test_concentration_rises_with_dimension(store, random):
    reports = [
        store(random.normal(size=(150, width))).evaluate(["euclidean"], drop=0)["euclidean"]
        for width in (2, 10, 100, 1000)
    ]
    for lower, higher in itertools.pairwise(reports):
        assert higher.variation < lower.variation
        assert higher.contrast < lower.contrast
    assert reports[-1].variation == pytest.approx(1 / math.sqrt(2 * 1000), rel=0.1)
    assert reports[-1].stability is None


def test_each_axiom_has_a_true_counter_example(store):
    items = store(np.array([[1.0, 3], [2, 6], [5, 1]]))
    found = items.evaluate(["dot", "cosine", "kl"])
    assert found["dot"].violations["non_negativity"].distances == [1 - 40]
    assert found["dot"].violations["identity"].ids == [1]
    separation = found["cosine"].violations["separation"]
    assert (set(separation.ids), separation.count) == ({0, 1}, 1)
    a, b = found["kl"].violations["symmetry"].ids
    expected = [items.compare(a, b, "kl"), items.compare(b, a, "kl")]
    assert found["kl"].violations["symmetry"].distances == expected


def test_metrics_break_no_axiom_despite_rounding_and_duplicates(store):
    line = np.outer(np.arange(30) % 25 / 7 + 0.1, [0.3, 0.7, 1.1])
    found = store(line).evaluate(["euclidean", "manhattan", "chebyshev", "weighted_jaccard"])
    assert [report.violations for report in found.values()] == [{}] * 4


def test_the_gram_matrix_of_overlap_is_not_positive_semidefinite(store):
    items = store([{1}, {2}, {1, 2}, set()])
    found = items.evaluate(["overlap", "jaccard", "containment", "cosine"])
    assert [each.positive_semidefinite for each in found.values()] == [False, True, None, True]
    assert found["cosine"].undefined == 0.5
    smallest = np.linalg.eigvalsh(items.matrix(range(4), measure="jaccard"))[0]
    assert found["jaccard"].smallest_eigenvalue == pytest.approx(smallest)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("measure", "metric"), [("cosine", "cosine"), ("pearson", "correlation")])
def test_stability_is_the_overlap_without_some_features(store, random, sparse, measure, metric):
    points = random.random((50, 5)) + 0.1
    items = store([dict(enumerate(row)) for row in points] if sparse else points)
    candidate = "cosine" if sparse else measure
    metric = "cosine" if sparse else metric
    whole = others(points, metric, 5)
    each = [share(whole, others(np.delete(points, n, axis=1), metric, 5)) for n in range(5)]
    possible = np.mean([*itertools.combinations_with_replacement(each, 3)], axis=1)
    assert abs(possible - items.evaluate([candidate], 5)[candidate].stability).min() < 1e-12


def test_stability_narrows_parameters_that_go_by_column(store, random):
    items = store(random.normal(size=(40, 4)))
    candidates = {
        "weighted": {"measure": "euclidean", "weights": [1, 4, 9, 16]},
        "given": {"measure": "mahalanobis", "covariance": np.diag(1 / np.array([1, 4, 9, 16]))},
        "fitted": "mahalanobis",
    }
    found = items.evaluate(candidates, 5, drop=0.5)
    assert found["weighted"].stability == found["given"].stability
    assert 0 < found["fitted"].stability < 1


def test_held_out_queries_take_no_part_in_fitting(store, random):
    stored, labels = random.normal(size=(60, 3)), random.integers(2, size=70)
    queries = random.normal(size=(10, 3)) * [1, 1, 1000]
    candidates = [{"measure": "euclidean", "scaling": "zscore"}, "cosine"]
    items = store(np.vstack([stored, queries]), metadata=[{"kind": label} for label in labels])
    by_id = items.evaluate(candidates, 4, query_ids=range(60, 70), label="kind")
    items.delete(range(60, 70))
    inline = items.evaluate(candidates, 4, queries=queries, label="kind", query_labels=labels[60:])
    assert by_id.to_polars().equals(inline.to_polars())
    scaled = nearest(cdist(queries, stored, "seuclidean", V=stored.var(axis=0)), 4)
    angular = nearest(cdist(queries, stored, "cosine"), 4)
    assert inline.overlap[0, 1] == pytest.approx(share(scaled, angular))
    hits = [labels[other] == labels[60 + own] for own in range(10) for other in angular[own]]
    assert inline["cosine"].precision == pytest.approx(np.mean(hits))


def test_text_queries_and_lists_of_labels(store):
    metadata = [{"tags": ["a", "b"]}, {"tags": ["b"]}, {"tags": ["c"]}, {}]
    items = store(["red fox", "red hen", "red ant", "red"], metadata=metadata, weighting="tfidf")
    assert items.evaluate("jaccard", 3, label="tags")["jaccard"].precision == pytest.approx(2 / 9)
    found = items.evaluate(
        ["bm25"], 1, queries=["a fox", "owl"], label="tags", query_labels=["b", "b"]
    )
    assert found["bm25"].precision == 0.5


def test_records(client, name, random):
    schema = {"age": nw.Numeric(), "region": nw.Nominal(), "noise": nw.Numeric(weight=0)}
    rows = [{"age": random.random(), "region": "ns"[n % 2], "noise": n} for n in range(30)]
    people = client.create_collection(name, kind="records", schema=schema)
    people.upsert(range(30), rows, [{"region": row["region"]} for row in rows])
    report = people.evaluate(["gower"], 3, label="region")["gower"]
    assert (report.precision, report.violations) == (1, {})
    assert 0 < report.stability < 1
    held_out = people.evaluate(
        ["gower"], 3, queries=rows[:2], label="region", query_labels=["n", "n"]
    )
    assert held_out["gower"].precision == 0.5


def test_the_seed_alone_decides_the_sample(store, random):
    baskets = [{f"f{n}" for n in random.integers(30, size=6)} for _ in range(100)]

    def figures(items, seed):
        return items.evaluate(["jaccard", "overlap"], sample=20, seed=seed).to_polars()

    first = figures(store(baskets), 1)
    items = store(baskets[:50:-1], ids=range(99, 50, -1))
    items.upsert(range(51), baskets[:51])
    assert figures(items, 1).equals(first)
    assert not figures(items, 2).equals(first)


def test_a_single_item_has_no_figures(store):
    report = store([{"a"}]).evaluate(["jaccard"])["jaccard"]
    assert (report.stability, report.variation, report.contrast) == (None, None, None)


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        ([], {}, "`candidates` is empty"),
        ([3], {}, "a candidate is 3"),
        (["jacard"], {}, "did you mean"),
        (["dice"], {"k": 0}, "`k` is 0"),
        (["dice"], {"sample": 0}, "`sample` is 0"),
        (["dice"], {"drop": 1}, "`drop` is 1"),
        (["dice"], {"label": "colour"}, "no item has"),
        (["dice"], {"queries": []}, "`queries` is empty"),
        (["dice"], {"query_ids": [0, 1]}, "no items"),
        (["dice"], {"queries": [{1}], "label": "kind"}, "`query_labels` is needed"),
        (["dice"], {"queries": [{1}], "label": "kind", "query_labels": [1]}, "is text"),
        (["dice"], {"queries": [{1}], "label": "kind", "query_labels": ["a", "b"]}, "2 labels"),
        (["kl"], {}, "smoothing"),
    ],
)
def test_refusals(store, candidates, options, message):
    with pytest.raises(nw.InvalidInput, match=message):
        store([{1}, {1, 2}], metadata=[{"kind": "a"}] * 2).evaluate(candidates, **options)
