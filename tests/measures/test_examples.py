"""Known answers, to the digits shown."""

import math

import pytest

import nearwise as nw

AB, AC = {"a", "b"}, {"a", "c"}
ABD, ABC = {"a": 3, "b": 1, "d": 2}, {"a": 1, "b": 1, "c": 4}

ANSWERS = [
    (AB, AC, "jaccard", {}, "0.333333"),
    (set(), set(), "jaccard", {}, "1"),
    ({0: 3}, {0: 1, 1: 1}, "tanimoto", {}, "0.375"),
    ({0: 3}, {0: 1, 1: 1}, "jaccard", {}, "0.5"),
    ([1, 2], [2, 4], "cosine", {}, "1"),
    ([2, 1, 0], [0, 1, 2], "cosine", {}, "0.2"),
    ([1, 2], [-1, -2], "cosine", {}, "-1"),
    ([0, 0], [1, 2], "cosine", {}, "nan"),
    ([0.75, 0.25], [0.5, 0.5], "kl", {}, "0.18872"),
    ([0.5, 0.5], [0.75, 0.25], "kl", {}, "0.20752"),
    ([0.75, 0.25], [0.5, 0.5], "js", {}, "0.04879"),
    ([0.75, 0.25], [0.5, 0.5], "js_distance", {}, "0.22090"),
    ([1, 0], [0, 1], "kl", {}, "inf"),
    ([1, 0], [0, 1], "js", {}, "1"),
    ([6, 3, 1], [5, 5, 0], "kl", {"smoothing": nw.Additive(1), "base": math.e}, "0.064883745"),
    (AB, AC, "smc", {"dimension": 1000}, "0.998"),
    (AB, AC, "smc", {"dimension": 10000}, "0.9998"),
    (AB, AC, "hamming", {}, "2"),
    (AB, AC, "jaccard", {"transform": "one_minus"}, "0.666667"),
    (ABD, ABC, "weighted_jaccard", {}, "0.2"),
    ([1, 2, 3], [11, 12, 13], "pearson", {}, "1"),
    ([6, 3, 1], [5, 5, 0], "psi", {"smoothing": nw.Additive(0.5)}, "0.188664054"),
    (ABD, ABC, "tanimoto", {}, "0.142857"),
    ({4_000_000_000: 3, 7: 4}, {7: 2}, "dot", {}, "8"),
    ([1, 4], [1, 4.00000001], "js_distance", {}, "0.0000000"),
    ([3, 1, 0], [0, 1, 1], "js", {}, "0.655639062"),
    ([0.1, 0.1, 0.1], [0.7, 0.7, 0.7], "pearson", {}, "nan"),
    ("काली किताब", "नीली किताब", "jaccard", {}, "0.333333"),
    ("vitamin C", "vitamin D", "jaccard", {}, "0.333333"),
    ([1e9 + 1, 1e9 + 2, 1e9 + 4], [1, 2, 4], "pearson", {}, "1.000000000000"),
    ([1e300, 1e300], [1e300, -1e300], "dot", {}, "0"),
    ([1e308, 1e308], [1e308, 0], "js", {}, "0.311278124"),
    ([1, 1], [1e300, 1e-300], "kl", {"base": 10}, "299.698970"),
]


@pytest.mark.parametrize(("left", "right", "measure", "parameters", "expected"), ANSWERS)
def test_known_answer(client, left, right, measure, parameters, expected):
    score = client.compare(left, right, measure, **parameters)
    digits = len(expected.partition(".")[2]) or 12
    assert f"{score:.{digits}f}" == f"{float(expected):.{digits}f}"


@pytest.mark.parametrize(
    ("left", "right", "measure", "parameters", "message"),
    [
        ([-1, -3], [1, 1], "kl", {}, "left item 0: feature 0 has weight -1"),
        ([1, 2, 3], [2, 3, 4], "jaccard", {}, "left item 0: feature 1 has weight 2.*binary"),
        ([1, 5, 9], [1, 5, 10], "tanimoto", {}, "set"),
        ([0.9, 0.1], [0.5, 0.5], "psi", {"smoothing": nw.Additive(1)}, "proportions"),
        ([9, 1], [0.5, 0.5], "kl", {"smoothing": nw.Dirichlet(1)}, "right item 0 holds proport"),
        ({"a": 1}, {"b": math.nan}, "cosine", {}, "right item 0.*'b' is nan"),
        ([1, math.inf], [1, 2], "cosine", {}, "left item 0.*feature 1 is inf"),
        ([1, 2], [1, 2, 3], "cosine", {}, "length 3.*length 2"),
        ({"a"}, {1}, "jaccard", {}, "all strings or all integers"),
        (AB, AC, "jaccard", {"base": 2}, "does not take `base`"),
        (AB, AC, "smc", {}, "needs `dimension`"),
        (AB, AC, "smc", {"dimension": 2}, "there are 3 features"),
        ([1, 2, 3], [3, 2, 1], "pearson", {"dimension": 2}, "vectors have length 3"),
        ("karolin", "kathrin", "hamming", {}, "no positions"),
        (AB, AC, "bm25", {}, "collection"),
        (AB, AC, "cosine", {"weighting": "tfidf"}, "collection"),
        (AB, AC, "cosine", {"transform": "exp"}, "is for distances"),
        (AB, AC, "cosine", {"shrink": -1}, "`shrink` is -1"),
        (AB, AC, "kl", {"base": 1}, "`base` is 1"),
        (AB, AC, "kl", {"smoothing": nw.JelinekMercer(1.5)}, "strength"),
        (AB, AC, "kl", {"smoothing": nw.Additive(math.nan)}, "strength"),
        (AB, AC, "kl", {"smoothing": nw.Dirichlet(1, {"a": -1})}, "background"),
    ],
)
def test_refusal_names_its_cause(client, left, right, measure, parameters, message):
    with pytest.raises(nw.InvalidInput, match=message):
        client.compare(left, right, measure, **parameters)


def test_slight_smoothing_of_proportions_is_allowed(client):
    score = client.compare([1.0, 0.0], [0.5, 0.5], "kl", smoothing=nw.Additive(1e-9))
    assert score == pytest.approx(1, abs=1e-6)


def test_an_inline_pair_has_its_own_support_in_a_matrix(client):
    items = [{"a": 2, "z": 0}, {"a": 1, "b": 1}, {"c": 5, "d": 1}]
    scores = client.matrix(items, measure="kl", smoothing=nw.Additive(1), base=math.e)
    left, right = [3 / 5, 1 / 5, 1 / 5], [2 / 5, 2 / 5, 1 / 5]
    expected = sum(p * math.log(p / q) for p, q in zip(left, right, strict=True))
    assert scores[0, 1] == pytest.approx(expected, abs=1e-15)


def test_a_long_sum_keeps_the_stated_accuracy(client):
    count = 2_000_000
    assert client.compare([0.1] * count, [1.0] * count, "dot") == pytest.approx(
        count / 10, rel=1e-12
    )


def test_details_name_the_conventions(client):
    details = client.compare([3, 1], [1, 1], "kl", smoothing=nw.Additive(1), details=True)
    assert (details.measure, details.unit, details.larger_is_nearer) == ("kl", "bits", False)
    assert details.parameters["base"] == 2
    assert details.parameters["smoothing"] == nw.Additive(1)


def test_laws_follow_parameters(client):
    assert client.measure("tversky").metric
    assert not client.measure("tversky", alpha=2).symmetric
    assert not client.measure("jaccard", shrink=1).identity
    assert client.measure("js", base=math.e).highest == math.log(2)
    turned = client.measure("kl", transform="exp")
    assert (turned.lowest, turned.highest, turned.larger_is_nearer) == (0, 1, True)
