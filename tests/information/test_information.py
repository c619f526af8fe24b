"""Entropy and mutual information through the server, against mpmath, SciPy and scikit-learn."""

import math
from datetime import datetime

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

import nearwise as nw

PRECISE = mpmath.MPContext()
PRECISE.dps = 350


def near(value):
    return pytest.approx(float(value), rel=1e-12, abs=1e-12, nan_ok=True)


def exact_entropy(weights):
    total = PRECISE.fsum(weights)
    return -PRECISE.fsum(w / total * PRECISE.log(w / total, 2) for w in weights if w)


def exact_entropies(table):
    """Returns H(x), H(y) and H(x, y)."""
    rows, columns = map(PRECISE.fsum, table), map(PRECISE.fsum, zip(*table, strict=True))
    cells = [PRECISE.mpf(cell) for row in table for cell in row]
    return [exact_entropy(list(weights)) for weights in (rows, columns, cells)]


def exact_information(table):
    x, y, both = exact_entropies(np.asarray(table, float).tolist())
    return x + y - both


def exact_ami(table):
    def expected(a, b):
        return PRECISE.fsum(
            PRECISE.mpf(math.comb(a, k) * math.comb(n - a, b - k) * k)
            / (math.comb(n, b) * n)
            * PRECISE.log(PRECISE.mpf(n * k) / (a * b), 2)
            for k in range(max(1, a + b - n), min(a, b) + 1)
        )

    n, (x, y, both) = int(table.sum()), exact_entropies(table.tolist())
    chance = sum(expected(a, b) for a in table.sum(1).tolist() for b in table.sum(0).tolist())
    return (x + y - both - chance) / ((x + y) / 2 - chance)


def labels(seed, count, x_labels, y_labels):
    random = np.random.default_rng(seed)
    x = random.integers(x_labels, size=count)
    return x, np.where(random.random(count) < 0.4, x, random.integers(10**6, size=count)) % y_labels


def test_known_answers(client):
    information = client.mutual_information
    assert client.entropy([3, 1]) == near(exact_entropy([3, 1]))
    assert information(table=[[0.5, 0], [0, 0.5]]) == 1
    assert information(table=[[1, 1], [1, 1]]) == 0
    assert information(table=np.outer([3, 7, 11], [1, 5, 13])) == 0
    smoothed = information(table=[[3, 1], [1, 3]], smoothing=nw.Additive(0.5), base=math.e)
    assert round(smoothed, 9) == 0.082282879
    assert information(x=[0] * 999 + [1], y=[7] * 1000, normalize="nmi") == 0


def test_entropy_of_every_form(client):
    for item in ({"a": 2, "b": 1, "c": 0}, ["a", "b", "a"], "A b a", nw.Sample([5, None, 5])):
        assert client.entropy(item) == near(exact_entropy([2, 1]))
    assert client.entropy({1, 2, 3, 4}) == 2
    assert client.entropy([7, 0]) == 0
    assert client.entropy([1e308, 1e308]) == 1
    assert math.isnan(client.entropy([0, 0]))
    rows = np.random.default_rng(0).poisson(2, (50, 9))
    assert client.entropy_many(rows, base=math.e) == pytest.approx(stats.entropy(rows, axis=1))


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"smoothing": nw.Additive(1)}, [4, 2]),
        ({"smoothing": nw.Additive(1), "dimension": 5}, [4, 2, 1, 1, 1]),
        ({"smoothing": nw.Dirichlet(4, background={"a": 1, "c": 2, "d": 1})}, [4, 1, 2, 1]),
        ({"smoothing": nw.JelinekMercer(0.5)}, [5, 3]),
    ],
)
def test_smoothed_entropy(client, options, weights):
    assert client.entropy({"a": 3, "b": 1}, **options) == near(exact_entropy(weights))


CELLS = st.sampled_from([0, 0, 1, 2, 3, 0.1, 1e-9, 1e-20, 1e-120, 1e15, 1e15 + 1])


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=3),
    st.sampled_from([1, 1e-180, 1e293]),
)
def test_tables_are_accurate_at_every_scale(client, rows, scale):
    table = np.array(rows, float) * scale
    x, y, both = exact_entropies(table.tolist())
    value, normalized = (client.mutual_information(table=table, normalize=n) for n in (None, "nmi"))
    assert value == near(x + y - both if table.any() else math.nan)
    assert normalized == near(2 * (x + y - both) / (x + y) if x + y else math.nan)


@pytest.mark.parametrize("shape", [(40, 3, 4), (500, 300, 200), (40_000, 20, 7)])
def test_labels_agree_with_scikit_learn(client, shape):
    x, y = labels(1, *shape)
    names = [f"label {value}" for value in x]
    assert client.mutual_information(names, y, base=math.e) == near(metrics.mutual_info_score(x, y))
    nmi, ami = (client.mutual_information(x, y, normalize=name) for name in ("nmi", "ami"))
    assert nmi == near(metrics.normalized_mutual_info_score(x, y))
    assert ami == pytest.approx(metrics.adjusted_mutual_info_score(x, y), abs=1e-10)


@pytest.mark.parametrize("table", [[[3, 0, 1], [0, 5, 2]], [[3000, 1], [2, 1]], [[1, 4], [4, 1]]])
def test_ami_is_accurate(client, table):
    table = np.array(table)
    assert client.mutual_information(table=table, normalize="ami") == near(exact_ami(table))


@pytest.mark.parametrize("normalize", ["nmi", "ami"])
def test_the_ends_of_the_normalised_scale(client, normalize):
    def score(x, y):
        return client.mutual_information(x, y, normalize=normalize)

    x, _ = labels(2, 1000, 37, 2)
    assert score(x, -x) == 1
    assert score([0, *range(999)], [0, *range(999)]) == 1
    assert score(x, [1] * 1000) == 0
    assert math.isnan(score([1, 1], [2, 2]))
    assert math.isnan(score([], []))


def test_smoothing_and_estimators(client):
    table = np.array([[9, 0, 2], [1, 6, 0]])
    x, y = np.divmod(np.repeat(np.arange(6), table.ravel()), 3)
    shares = table / 18
    weight = (1 - (shares**2).sum()) / (17 * ((shares - 1 / 6) ** 2).sum())
    for options, expected in [
        ({"smoothing": nw.Additive(0.5)}, exact_information(table + 0.5)),
        ({"smoothing": nw.Dirichlet(12)}, exact_information(table + 2)),
        ({"smoothing": nw.JelinekMercer(0.25)}, exact_information(table + 1)),
        ({"estimator": "shrinkage"}, exact_information((1 - weight) * shares + weight / 6)),
        ({"estimator": "miller_madow"}, exact_information(table) + (1 + 2 - 3) / 36),
    ]:
        assert client.mutual_information(table=table, **options) == near(expected)
        assert client.mutual_information(x, y, **options) == near(expected)
    tilted = nw.Dirichlet(3, background=[0, 2, 0, 0, 0, 1])
    expected = exact_information([[9, 2, 2], [1, 6, 1]])
    assert client.mutual_information(table=table, smoothing=tilted) == near(expected)


def test_miller_madow_corrects_each_entropy(client):
    table, step = [[9, 1], [2, 8]], 1 / (40 * math.log(2))
    x, y, both = (h + k * step for h, k in zip(exact_entropies(table), (1, 1, 3), strict=True))
    options = {"table": table, "estimator": "miller_madow"}
    assert client.mutual_information(**options) == near(x + y - both)
    assert client.mutual_information(**options, normalize="nmi") == near(2 - 2 * both / (x + y))
    assert client.mutual_information(table=[[5, 5], [5, 5]], estimator="miller_madow") == 0


def test_bins(client):
    random = np.random.default_rng(3)
    x = random.normal(size=1000)
    y, classes = x + random.normal(size=1000), np.digitize(x, np.linspace(-2, 2, 11))

    def expected(x, y):
        return near(metrics.mutual_info_score(x, y) / math.log(2))

    x_bins, y_bins = (pd.qcut(values, 8, labels=False) for values in (x, y))
    assert client.mutual_information(x, y, bins=8) == expected(x_bins, y_bins)
    assert client.mutual_information(x, y, bins=[0]) == expected(x >= 0, y >= 0)
    assert client.mutual_information(classes, nw.Sample(y, bins=8)) == expected(classes, y_bins)
    rare = (x > 2) / 2 + (x > 2.5)
    assert client.mutual_information(rare, y, bins=8) == expected(rare.astype(str), y_bins)


def test_the_matrix_holds_every_pair(client):
    random = np.random.default_rng(4)
    size = np.where(random.random(200) < 0.1, np.nan, random.normal(size=200))
    columns = {
        "size": size,
        "big": size > 0,
        "kind": [None if value > 1 else str(round(value)) for value in np.nan_to_num(size)],
        "seen": [datetime(2020, 1, 1, int(hour)) for hour in random.integers(24, size=200)],
        "empty": [None] * 200,
    }
    matrix = client.mutual_information_matrix(pl.DataFrame(columns), bins=4)
    expected = [
        [client.mutual_information(x, y, bins=4) for y in columns.values()]
        for x in columns.values()
    ]
    assert matrix == pytest.approx(np.array(expected), abs=1e-14)
    assert (matrix == matrix.T).all()
    assert matrix[2, 2] == near(client.entropy(nw.Sample(columns["kind"])))
    assert client.mutual_information_matrix({}).shape == (0, 0)


def test_replies_name_their_conventions(client):
    assert client.entropy([1, 1], details=True).unit == "bits"
    assert client.mutual_information([1], [1], base=math.e, details=True).unit == "nats"
    assert client.mutual_information([1], [1], normalize="nmi", details=True).unit == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [1, 0.52], "y": [1, 2]}, r"x is continuous \(row 1 is 0.52\)"),
        ({"x": [1, 2], "y": [1]}, "x has 2 observations, but y has 1"),
        ({"x": [["a"]], "y": [1]}, "x holds lists"),
        ({"x": nw.Sample(["a"], bins=2), "y": [1]}, "x cannot have bins"),
        ({"x": [1], "y": [1], "bins": [2, 1]}, "rise strictly"),
        ({"x": [1], "y": [1], "bins": 0}, "at least 1"),
        ({"x": [1], "y": [1], "smoothing": nw.Dirichlet(1, background=[1])}, "needs a joint table"),
        ({"table": [[1, 2], [3, -1]]}, "row 1, column 1 is -1"),
        ({"table": [[1, math.nan]]}, "row 0, column 1 is nan"),
        ({"table": [[1, 2]], "base": 1}, "`base`"),
        ({"table": [[1, 2]], "bins": 2}, "counted already"),
        ({"table": [[1, 0.5]], "normalize": "ami"}, "whole count"),
        ({"table": [[0.5, 0.5]], "smoothing": nw.Additive(1)}, "proportions"),
        ({"table": [[1, 2]], "smoothing": nw.Dirichlet(1, background=[1])}, "of the 2 cells"),
        ({"table": [[1]], "smoothing": nw.Additive(1), "estimator": "shrinkage"}, "choose one"),
        ({"table": [[1]], "normalize": "ami", "estimator": "shrinkage"}, "leave out"),
    ],
)
def test_bad_input_is_refused(client, arguments, message):
    with pytest.raises(nw.InvalidInput, match=message):
        client.mutual_information(**arguments)


def test_entropy_refuses_negative_weights(client):
    with pytest.raises(nw.InvalidInput, match=r"item 0: feature 'b' .* entropy needs"):
        client.entropy({"a": 1, "b": -1})


def test_limits(client):
    with pytest.raises(nw.LimitExceeded, match="cells to smooth"):
        client.mutual_information(np.arange(5000), np.arange(5000), smoothing=nw.Additive(1))
    with pytest.raises(nw.LimitExceeded, match="observations for ami"):
        client.mutual_information(table=[[10**15, 1], [1, 10**15]], normalize="ami")
