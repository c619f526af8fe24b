"""A recommender's answers equal its definition, under every option."""

import asyncio
import math
from collections import Counter

import numpy as np
import pytest

import nearwise as nw
from tests.recommender.model import Model, assert_hits, generated

EVENTS = generated(0)
# Items from 120 on have no event, and every seventh item has no metadata.
METADATA = {
    item: {"shelf": f"s{item % 4}", "price": item % 10, "lift": item % 3 + 0.5}
    for item in range(130)
    if item % 7
}
MODEL = Model(EVENTS, min_rating=2, listed=METADATA)


@pytest.fixture(scope="module")
def shop(client):
    return client.create_recommender(
        "answers", EVENTS, time="time", min_rating=2, metadata=METADATA, replace=True
    )


@pytest.mark.parametrize(
    "parameters",
    [{}, {"neighbours": 3, "recency": 0.5}, {"rarity": 0, "sharpness": 1, "damping": 0.5}],
)
def test_scores_follow_the_definition(shop, parameters):
    shop.configure(**parameters)
    users = [0, 1, 50, 151, 299, 12345]
    for user, hits in zip(users, shop.recommend_many(users, k=200), strict=True):
        assert_hits(hits, MODEL.ranking(user, **parameters))
        assert_hits(shop.recommend(user), MODEL.ranking(user, **parameters)[:10])
    assert_hits(shop.recommend(1, items=[5, 999]), MODEL.ranking(1, [5, 999], **parameters)[:10])
    shop.configure()


def test_sessions_and_strangers(shop):
    sessions = [[6, 12, 12], {3}, [999], [129], []]
    for session, hits in zip(sessions, shop.recommend_many(items=sessions), strict=True):
        assert_hits(hits, MODEL.ranking(None, session)[:10])
        assert list(shop.recommend(items=session)) == list(hits)
    assert list(shop.recommend()) == list(shop.recommend(-1)) == MODEL.ranking(None)[:10]
    assert all(shop.recommend().popular)
    assert len(shop.recommend_many([])) == len(shop.recommend(1, k=0)) == 0


def chosen(ranking, k=10, where=None, exclude=None, group_by=None, per_group=1, offset=0):
    kept, groups = [], Counter()
    for item, score in ranking:
        fields = METADATA.get(item, {})
        if item in (exclude or ()) or (where and not PASSES[str(where)](fields)):
            continue
        if group_by in fields:
            groups[fields[group_by]] += 1
            if groups[fields[group_by]] > per_group:
                continue
        kept.append((item, score))
    return kept[offset : offset + k]


CHEAP, NOT_S1 = {"price": {"lt": 2}}, {"not": {"shelf": "s1"}}
PASSES = {
    str(CHEAP): lambda fields: fields.get("price", 9) < 2,
    str(NOT_S1): lambda fields: fields.get("shelf") != "s1",
}
OPTIONS = [
    {"k": 30, "where": CHEAP},
    {"where": NOT_S1, "exclude": [*range(40), 999]},
    {"k": 12, "group_by": "shelf", "per_group": 2, "offset": 3},
    {"k": 2000, "group_by": "shelf"},
    {"k": 3},
]


def test_options_apply_before_the_top_k_and_may_differ_by_user(shop):
    users = list(range(250, 300))
    own = [OPTIONS[user % len(OPTIONS)] for user in users]
    names = {name for options in OPTIONS for name in options}
    batch = shop.recommend_many(users, **{name: [each.get(name) for each in own] for name in names})
    for user, options, hits in list(zip(users, own, batch, strict=True))[::3]:
        assert_hits(hits, chosen(MODEL.ranking(user), **options))
        assert list(shop.recommend(user, **options)) == list(hits)
    first = [hits.ids for hits in shop.recommend_many([0, 1], k=2)]
    by_user = shop.recommend_many([0, 1], k=1, exclude={1: first[1][:1]})
    assert by_user.flat_ids.tolist() == [first[0][0], first[1][1]]


def test_boost_and_metadata(shop):
    ranking = [(i, s * METADATA.get(i, {"lift": 1})["lift"]) for i, s in MODEL.ranking(5)]
    hits = shop.recommend(5, boost="lift", with_metadata=["price"])
    assert_hits(hits, sorted(ranking, key=lambda hit: -hit[1])[:10])
    assert hits.metadata == [{"price": item % 10} if item % 7 else {} for item in hits.ids]
    assert shop.recommend(5, where={"typo": 1}).details.absent_fields == ("typo",)


def test_reasons_are_the_own_items_with_most_of_the_votes(shop):
    likes, users = MODEL.likes(), [3, 200, 12345]
    batch = shop.recommend_many(users, k=4, explain=True)
    for user, hits in zip(users, batch, strict=True):
        assert shop.recommend(user, k=4, explain=True).because == hits.because
        votes = MODEL.votes(user)
        for item, because in zip(hits.ids, hits.because, strict=True):
            parts = Counter()
            for vote, shared in (votes[other] for other in votes if item in likes[other]):
                parts.update({own: vote * w / sum(shared.values()) for own, w in shared.items()})
            assert because == [own for own, _ in parts.most_common(3)]
    assert batch.to_polars().columns == ["query", "id", "score", "popular", "because"]
    assert batch[2].to_polars()["because"].to_list() == [[]] * 4
    assert shop.recommend(3).because is None


def test_similar_items_are_ranked_by_cosine(shop):
    likes = MODEL.likes()
    fans = {item: {user for user in likes if item in likes[user]} for item in range(120)}
    cosines = {i: len(fans[i] & fans[7]) / math.sqrt(len(fans[i]) * len(fans[7])) for i in fans}
    hits = shop.similar(7, exclude=[1])
    best = sorted((item for item in fans if item not in (1, 7)), key=lambda item: -cosines[item])
    assert hits.ids == best[:10]
    np.testing.assert_allclose(hits.scores, [cosines[item] for item in hits.ids])
    assert list(shop.similar(129)) == list(shop.similar(999)) == list(shop.recommend())


def test_many_users_with_tied_similarities(client, name):
    """Enough users for several blocks of the index, and for its columns as well as postings."""
    events = generated(1, users=4000, items=600, count=14000)
    events = {"user": [f"u{user}" for user in events["user"]], "item": events["item"]}
    shop, model = client.create_recommender(name, events), Model(events)
    users = ["u0", "u700", "u3000", "u3998"]
    for user, hits in zip(users, shop.recommend_many(users), strict=True):
        assert_hits(hits, model.ranking(user)[:10])
    assert_hits(shop.recommend(items=[0]), model.ranking(None, [0])[:10])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda shop: shop.recommend("7"), "users here are integers"),
        (lambda shop: shop.recommend(items=["a"]), "items here are integers"),
        (lambda shop: shop.recommend(1, k=-1), "negative"),
        (lambda shop: shop.recommend(1, boost="shelf"), "needs numbers"),
        (lambda shop: shop.recommend_many([1, 2], where=[CHEAP]), "2 visitors"),
        (lambda shop: shop.recommend_many([1], measure="dot"), "no option 'measure'"),
        (lambda shop: shop.configure(rarity=math.nan), "from 0 to 1"),
        (lambda shop: shop.add([1, 2], [1]), "2 rows"),
        (lambda shop: shop.add(1, 1, times="2024-01-01"), "timestamps"),
        (lambda shop: shop.add(1, 1, times=math.inf), "time inf"),
        (lambda shop: shop.add(1, 1, ratings="good"), "numbers"),
        (lambda shop: shop.set_metadata([1, 1]), "twice"),
        (lambda shop: shop.evaluate(holdout=1), "between 0 and 1"),
    ],
)
def test_refusals_change_nothing(shop, call, message):
    before = shop.info().revision
    with pytest.raises(nw.InvalidInput, match=message):
        call(shop)
    assert shop.info().revision == before


def test_calls_that_wait_together_get_their_own_answers(client, shop):
    async def ask():
        settings = client._driver.settings
        api_key = dict(settings.headers)["authorization"].removeprefix("Bearer ")
        async with nw.aio.connect(settings.address, api_key) as connected:
            same = await connected.recommender(shop.name)
            calls = [same.recommend(u, explain=u % 2 == 0, **OPTIONS[u % 3]) for u in range(40)]
            return await asyncio.gather(*calls, same.recommend("bad"), return_exceptions=True)

    *answers, refusal = asyncio.run(ask())
    assert isinstance(refusal, nw.InvalidInput)
    for user, hits in enumerate(answers):
        alone = shop.recommend(user, explain=user % 2 == 0, **OPTIONS[user % 3])
        assert (list(hits), hits.because) == (list(alone), alone.because)
