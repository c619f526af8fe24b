"""How raw observations are counted, as `explain` shows it."""

import math
from datetime import date, datetime

import numpy as np
import pytest

import nearwise as nw


def counted(client, left, right, bins=None):
    found = client.explain(nw.Sample(left, bins=bins), nw.Sample(right), "total_variation")
    return dict(zip(found.features, zip(found.left, found.right, strict=True), strict=True))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["a", "a", "b"], ["c", "a"], {"a": (2, 1), "b": (1, 0), "c": (0, 1)}),
        ([1, 2], [2.0, math.nan], {"1": (1, 0), "2": (1, 1), "(missing)": (0, 1)}),
        (["(missing)"], [None], {"(missing)": (1, 0), "((missing))": (0, 1)}),
        ([True], [False, True], {"true": (1, 1), "false": (0, 1)}),
        ([date(2020, 1, 2)], [date(2020, 1, 2)], {"2020-01-02": (1, 1)}),
    ],
)
def test_labels_are_counted_on_one_support(client, left, right, expected):
    assert counted(client, left, right) == expected


def test_given_edges_have_open_ends(client):
    expected = {
        "[-inf, 0.0)": (1, 0),
        "[0.0, 5.0)": (0, 0),
        "[5.0, inf)": (1, 2),
        "(missing)": (1, 0),
    }
    for edges in ([0, 5], [-math.inf, 0, 5, math.inf]):
        assert counted(client, [-9, 5, None], [7.5, math.inf], edges) == expected


def test_quantile_bins_agree_with_numpy(client):
    left, right = np.random.default_rng(0).normal([[0], [0.3]], size=(2, 1000))
    edges = np.quantile(left, np.arange(1, 10) / 10)
    p, q = (np.bincount(np.digitize(side, edges)) / 1000 for side in (left, right))
    psi = client.compare(nw.Sample(left, bins=10), nw.Sample(right), "psi")
    assert psi == pytest.approx(((p - q) * np.log(p / q)).sum(), rel=1e-12)


@pytest.mark.parametrize(
    ("left", "right", "distance"),
    [
        ([0] * 95 + [1, 2, 3, 4, 5], [0] * 50 + [3] * 50, 0.49),
        ([1, 2, 3, 4, 5] + [9] * 95, [9] * 50 + [3] * 50, 0.49),
        ([1, 2] + [5] * 96 + [8, 9], [5] * 50 + [8] * 50, 0.49),
        ([5] * 10, [4, 5, 5, 6], 0.5),
        ([-1e308, 1e308], [1e308], 0.5),
        ([datetime(2020, 1, day) for day in range(1, 11)], [datetime(2021, 1, 1)], 0.9),
    ],
)
def test_tied_and_extreme_quantiles_hide_no_drift(client, left, right, distance):
    samples = nw.Sample(left, bins=10), nw.Sample(right)
    assert client.compare(*samples, "total_variation") == pytest.approx(distance)
    assert client.compare(samples[0], nw.Sample(left), "psi") == 0


@pytest.mark.parametrize("heavy", [[0], [99], [40.5], [0, 99], [20.5, 60.5]])
def test_a_value_that_fills_bins_keeps_one_and_the_rest_share_the_others(client, heavy):
    left = heavy * 920 + list(range(1, 81))
    counts = [count for count, _ in counted(client, left, left, 10).values()]
    shared = [count for count in counts if count != 920]
    assert 9 <= len(counts) <= 10
    assert len(shared) == len(counts) - len(heavy)
    assert max(shared) <= 14
    moved = nw.Sample(np.array(left) * 100)
    assert client.compare(nw.Sample(left, bins=10), moved, "total_variation") > 0.03


def test_a_sample_meets_counts(client):
    assert client.compare(nw.Sample([7, 7, 9]), {7: 4, 9: 2}, "js") == 0
    assert client.compare(nw.Sample([0.5, 2, 3], bins=[1, 9]), [1, 2, 0], "js") == 0
    assert math.isnan(client.compare(nw.Sample([], bins=3), nw.Sample([1.5]), "js"))


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (nw.Sample([1]), nw.Sample([2, 0.5]), r"right item 0 is continuous \(row 1 is 0.5\)"),
        (nw.Sample([1]), nw.Sample(["1"]), "an integer, but each of right item 0 is text"),
        (nw.Sample([1], bins=2), nw.Sample([1], bins=3), "different bins"),
        (nw.Sample(["a"], bins=2), nw.Sample(["a"]), "cannot have bins"),
        (nw.Sample([1], bins=[0, math.nan]), nw.Sample([1]), "finite"),
    ],
)
def test_bad_samples_are_refused(client, left, right, message):
    with pytest.raises(nw.InvalidInput, match=message):
        client.compare(left, right, "js")
