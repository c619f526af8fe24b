"""Reports on drift, against SciPy's tests and against counts taken by hand."""

import asyncio
import itertools
import math
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

import nearwise as nw
from nearwise._transport.asynchronous import Asyncio


@pytest.fixture
def random():
    return np.random.default_rng(0)


def week(random, rows, spend=40, devices=(0.6, 0.3, 0.1)):
    return {
        "device": random.choice(["phone", "laptop", "tablet"], rows, p=devices),
        "spend": random.lognormal(math.log(spend), 0.5, rows),
        "visits": random.poisson(3, rows),
    }


def test_only_the_changed_columns_drift(client, random):
    before, after = week(random, 400), week(random, 300, spend=4000, devices=(0.2, 0.3, 0.5))
    report = client.drift(before, after)
    assert report.drifted == ["device", "spend"]
    table = report.to_polars()
    assert table["column"].to_list() == ["device", "spend", "visits"]
    assert table["drifted"].to_list() == [True, True, False]
    assert report["spend"].p_value < 1e-100
    assert report["spend"].score == pytest.approx(1)
    top = report["spend"].moved[0]
    assert (top.before, top.after) == (0, 1)
    assert {move.bin for move in report["device"].moved[:2]} == {"phone", "tablet"}
    assert str(report).splitlines()[0] == "2 of 3 columns drifted"


def test_histograms_count_every_row_and_give_the_score(client, random):
    x, y = random.normal(size=5000), random.normal(0.3, 1.5, 3000)
    x[:50] = y[:300] = np.nan
    column = client.drift({"x": x}, {"x": y})["x"]
    bins = column.histogram
    for values, counts in (x, bins.before), (y, bins.after):
        ranges = zip(bins.lows, bins.highs, strict=True)
        inside = [np.sum((low <= values) & (values <= high)) for low, high in ranges]
        assert counts == [*inside, np.isnan(values).sum()]
    assert bins.bins[-1] == "(missing)"
    assert column.score == pytest.approx(jensenshannon(bins.before, bins.after, base=2))
    assert (column.before.missing_count, column.after.row_count) == (50, 3000)


def labels_counted(counts):
    return {"x": np.repeat(list("abcdefgh")[: len(counts)], counts)}


def test_common_labels_get_scipys_chi_square(client):
    counts = [[300, 200, 100], [280, 230, 140]]
    found = client.drift(*map(labels_counted, counts))["x"].p_value
    assert found == pytest.approx(stats.chi2_contingency(counts).pvalue)


def test_rare_labels_get_the_exact_chi_square(client):
    before, after = np.array([9, 2, 1, 0]), np.array([3, 3, 2, 4])
    totals, exact = before + after, 0
    observed = stats.chi2_contingency([before, after]).statistic
    for dealt in itertools.product(*(range(total + 1) for total in totals)):
        if sum(dealt) == after.sum():
            statistic = stats.chi2_contingency([totals - dealt, dealt]).statistic
            if statistic >= observed - 1e-9:
                exact += stats.multivariate_hypergeom.pmf(dealt, totals, after.sum())
    found = client.drift(labels_counted(before), labels_counted(after))["x"].p_value
    assert found == pytest.approx(exact, rel=0.3)


def test_two_labels_get_fishers_mid_p(client):
    counts = [[20, 10], [11, 19]]
    expected = stats.fisher_exact(counts).pvalue - stats.hypergeom.pmf(11, 60, 31, 30)
    assert client.drift(*map(labels_counted, counts))["x"].p_value == pytest.approx(expected)


NULLS = {
    "continuous": lambda random, n: random.lognormal(size=n),
    "ties": lambda random, n: random.poisson(0.7, n),
    "gaps": lambda random, n: np.where(random.random(n) < 0.3, np.nan, random.random(n)),
    "rare labels": lambda random, n: random.zipf(1.3, n).astype(str),
    "flags": lambda random, n: random.random(n) < 0.2,
}


@pytest.mark.parametrize("draw", NULLS.values(), ids=NULLS)
def test_false_alarms_stay_at_alpha(client, random, draw):
    before, after = ({f"c{i}": draw(random, rows) for i in range(150)} for rows in (60, 15))
    p_values = client.drift(before, after, alpha=0.9).to_polars()["p_value"].to_numpy()
    for level in 0.05, 0.25:
        assert np.sum(p_values <= level) <= stats.binom.ppf(0.995, 150, level)
    assert np.mean(p_values <= 0.5) > 0.25


def test_power_is_no_less_than_that_of_ks(client, random):
    before, after = random.normal(size=(80, 50)), random.normal(0.4, 1.4, (80, 50))
    found = client.drift(*({f"c{i}": x for i, x in enumerate(side)} for side in (before, after)))
    ks = stats.ks_2samp(before, after, axis=1).pvalue
    assert sum(column.p_value <= 0.05 for column in found) > np.sum(ks <= 0.05)


def test_verdicts_follow_holm(client):
    counts = {"a": 540, "b": 553, "c": 580}
    before = {name: np.arange(1000) < 500 for name in counts} | {"constant": np.ones(1000)}
    after = before | {name: np.arange(1000) < count for name, count in counts.items()}
    a, b, c, constant = client.drift(before, after)
    assert [each.adjusted_p_value for each in (a, b, c)] == [
        a.p_value,
        2 * b.p_value,
        3 * c.p_value,
    ]
    assert [each.drifted for each in (a, b, c, constant)] == [False, True, True, False]
    assert (constant.p_value, constant.score) == (1, 0)


def test_a_trivial_change_in_a_large_table_is_negligible(client, random):
    x, y = random.normal(size=(2, 600_000))
    before, after = {"tiny": x, "real": x}, {"tiny": y + 0.015, "real": y + 0.1}
    tiny, real = client.drift(before, after)
    assert tiny.adjusted_p_value < 0.01
    assert (tiny.verdict, tiny.drifted, real.verdict) == ("negligible", False, "drifted")


def test_changes_of_shape_are_reported(client):
    before = {"gone": [1] * 40, "price": [2.5] * 40, "n": [1, 2] * 20, "city": ["Oslo"] * 40}
    after = {"price": ["2.5"] * 40, "n": [1.0, None] * 20, "city": ["Oslo"] * 39 + ["Rome"]}
    before["dark"], after["dark"], after["new"] = ["a"] * 40, [math.nan] * 40, [True] * 40
    report = client.drift(before, after)
    assert {column.name: column.verdict for column in report} == {
        **{"gone": "removed", "price": "retyped", "n": "drifted"},
        **{"city": "stable", "dark": "drifted", "new": "added"},
    }
    assert report["price"].change == "number -> text"
    assert (report["city"].new_labels, report["dark"].lost_labels) == (["Rome"], ["a"])
    assert report["n"].moved[:2] == [nw.Move("2", 0.5, 0), nw.Move("(missing)", 0, 0.5)]
    assert client.drift(before, after, ignore=["gone", "new", "price", "n"]).drifted == ["dark"]


def of_every_type(start):
    numbers = range(start, start + 60)
    return {
        "day": [date(2024, 1, 1) + timedelta(n) for n in numbers],
        "moment": [datetime(2024, 1, 1) + timedelta(seconds=n) for n in numbers],
        "wait": [timedelta(minutes=n) for n in numbers],
        "money": [Decimal(n) / 4 for n in numbers],
        "huge": [math.inf if n % 9 == 0 else n * 1e306 for n in numbers],
        "tags": [["old" if n < 60 else "new", str(n % 2)] for n in numbers],
        "vector": [[n / 3, 0.5] for n in numbers],
        "review": [f"{n} " + "very " * (n // 10) for n in numbers],
        "flag": [n < 60 if n % 7 else None for n in numbers],
    }


@pytest.mark.parametrize("form", [dict, pl.DataFrame, pd.DataFrame])
def test_columns_of_any_type(client, form):
    before, after = form(of_every_type(0)), form(of_every_type(60))
    assert {(each.verdict, each.score) for each in client.drift(before, before)} == {("stable", 0)}
    report = client.drift(before, after)
    assert {each.verdict for each in report} == {"drifted"}
    assert report["day"].moved[0].bin == "2024-03-01 to 2024-04-29"
    assert report["review"].histogram.of_lengths
    assert report["tags"].new_labels == ["new"]


def test_every_form_of_a_table_gives_one_report(client, random):
    tables = [pl.DataFrame(week(random, 80)).shift(3) for _ in range(2)]
    expected = client.drift(*tables)
    forms = [
        lambda table: table.to_dicts(),
        lambda table: table.cast({"device": pl.Categorical}),
        lambda table: pd.DataFrame(table.to_dict(as_series=False)),
        lambda table: pd.DataFrame(table.to_dict(as_series=False)).astype({"device": "category"}),
    ]
    assert [client.drift(*map(form, tables)) for form in forms] == [expected] * len(forms)

    async def check():
        async with nw.aio.Client(Asyncio(client._driver.settings), 60) as other:
            return await other.drift(*tables)

    assert asyncio.run(check()) == expected


def test_a_plot_has_a_panel_for_each_column_that_drifted(client, random, tmp_path):
    before, after = week(random, 200), week(random, 200, spend=80) | {"$new$": [1] * 200}
    figure = client.drift(before, after).plot(tmp_path / "drift.png")
    assert [axes.get_title("left") for axes in figure.axes] == [r"\$new\$", "spend"]
    assert (tmp_path / "drift.png").stat().st_size
    assert not client.drift(before, before).plot().axes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0}, "`alpha`"),
        ({"min_score": math.nan}, "`min_score`"),
        ({"ignore": "typo"}, "'typo'"),
        ({"after": {"x": []}}, "`after` has no rows"),
        ({"before": []}, "`before` has no rows"),
    ],
)
def test_refusals(client, options, message):
    with pytest.raises(nw.InvalidInput, match=message):
        client.drift(**{"before": {"x": [1]}, "after": {"x": [2]}} | options)
