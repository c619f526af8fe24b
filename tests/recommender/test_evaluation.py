"""`evaluate` equals an independent calculation and leaks nothing, and `tune` finds what helps."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import ndcg_score

from tests.recommender.model import Model, generated


def quality(rankings, relevant, item_count):
    """Returns each user's recall and NDCG, and the coverage."""
    recalls, ndcgs = [], []
    for user, ids in rankings.items():
        truth, scores = np.zeros((2, 1, 120))
        truth[0, relevant[user]], scores[0, ids] = 1, np.arange(len(ids), 0, -1)
        recalls.append(truth[0, ids].sum() / truth.sum())
        ndcgs.append(ndcg_score(truth, scores, k=5))
    return np.array(recalls), np.array(ndcgs), len(set().union(*rankings.values())) / item_count


def interval(values):
    return stats.norm.interval(0.95, values.mean(), stats.sem(values))


def test_evaluate_equals_a_calculation_from_the_earlier_events(client, name, tmp_path):
    events = generated(4, users=70, count=1200) | {"time": list(range(1200))}
    report = client.create_recommender(name, events, time="time", min_rating=2).evaluate(
        k=5, with_hidden=True
    )
    model, relevant, cutoffs = Model(events, min_rating=2), {}, {}
    for user, times in model.likes().items():
        if len(times) > 1:
            relevant[user] = sorted(times, key=times.get)[-max(len(times) // 5, 1) :]
            cutoffs[user] = times[relevant[user][0]]
    hidden = {pair for pair, (time, _) in model.events.items() if time >= cutoffs.get(pair[0], 1e9)}
    model.events = {pair: event for pair, event in model.events.items() if pair not in hidden}
    assert set(report.hidden) == hidden
    assert (report.user_count, report.by_time) == (len(relevant), True)
    assert report.hidden_count == sum(map(len, relevant.values()))

    items, ndcgs_by_model = len(model.ranking(None)), []
    for reported, neighbours in (report, None), (report.popularity, 0):
        rankings = {
            user: [item for item, _ in model.ranking(user, neighbours=neighbours)[:5]]
            for user in relevant
        }
        recalls, ndcgs, coverage = quality(rankings, relevant, items)
        ndcgs_by_model.append(ndcgs)
        assert (reported.recall, reported.ndcg, reported.coverage) == pytest.approx(
            (recalls.mean(), ndcgs.mean(), coverage)
        )
        assert reported.recall_interval == pytest.approx(interval(recalls))
        assert reported.ndcg_interval == pytest.approx(interval(ndcgs))
    assert report.ndcg_gain_interval == pytest.approx(interval(np.subtract(*ndcgs_by_model)))
    assert f"{report.popularity.ndcg:.3f}" in str(report).splitlines()[3]
    bars = report.plot(tmp_path / "report.png").axes[1].patches
    assert [bar.get_height() for bar in bars] == [report.ndcg, report.popularity.ndcg]


def test_without_times_the_split_is_random_and_seeded(client, name):
    shop = client.create_recommender(name, generated(5))
    first, again, other = (shop.evaluate(seed=seed, with_hidden=True) for seed in (1, 1, 2))
    assert first == again
    assert set(first.hidden) != set(other.hidden)
    assert not first.by_time
    assert first.ndcg_gain_interval[0] > 0
    assert shop.evaluate(sample=20).user_count == 20


def test_tune_finds_that_tastes_change_and_never_sees_the_test_events(client, name, capsys):
    """Each user moves to another taste half-way through."""
    random = np.random.default_rng(6)
    users, steps = np.arange(300).repeat(20), np.tile(np.arange(20), 300)
    tastes = random.integers(8, size=(300, 2))[users, steps // 10]
    items = tastes * 25 + random.random((300, 25)).argsort()[:, :20].ravel()
    events = pl.DataFrame({"user": users, "item": items, "time": steps})
    shop = client.create_recommender(name, events, time="time")
    before, tuning = shop.evaluate(), shop.tune(progress=True)
    assert "Tuning" in capsys.readouterr().err
    assert tuning.parameters == shop.info().parameters
    assert tuning.parameters["recency"] > 0
    assert tuning.ndcg > tuning.default_ndcg
    assert shop.evaluate().ndcg > before.ndcg_interval[1]
    other_future = events.with_columns(item=np.where(steps < 16, items, 1000 + steps))
    assert client.create_recommender(name, other_future, time="time", replace=True).tune() == tuning


def test_movielens_beats_popularity(client, name, data_dir):
    ratings = pl.read_csv(data_dir / "ratings/ml-latest-small-ratings.csv.gz")
    report = client.create_recommender(name, ratings, "userId", "movieId", "timestamp").evaluate()
    assert report.ndcg > 0.115 > report.popularity.ndcg_interval[1]
