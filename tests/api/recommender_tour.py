"""The recommender's part of the tour."""

EVENTS = {
    "user": [1, 1, 1, 2, 2, 2, 3, 3, 3, 3],
    "item": list("abcabdabcd"),
    "time": list(range(10)),
    "rating": [5, 4, 3, 5, 4, 5, 3, 1, 4, 4],
}
METADATA = {"a": {"n": 1, "s": "x"}, "d": {"n": 2, "s": "x"}, "e": {"n": 3}}


def fill(client):
    client.create_recommender(
        "shop", EVENTS, time="time", min_rating=2, metadata=METADATA, replace=True
    )


def recommend(client):
    shop = client.recommender("shop")
    shop.add([4, 4], ["a", "b"], times=[1, 2], ratings=[1, 5])
    shop.set_metadata(["b", "f"], [{"n": 5}, {"s": "y"}])
    shop.recommend(1, k=2, items=["e"], where={"n": {"gt": 1}}, explain=True, with_metadata=True)
    shop.recommend_many([1, 2], [1, 3], items=[["a"], []], group_by="s", boost="n", explain=True)
    shop.similar("a", exclude=["b"]), shop.history(3, k=2, with_metadata=True)
    shop.evaluate(k=2, sample=2, with_hidden=True), shop.tune(k=2), client.recommenders()
    shop.configure(neighbours=2, rarity=0.5, recency=1, sharpness=2, damping=0.2)
    shop.remove([4], ["a"]), shop.remove([4]), shop.remove_items(["f"])
    client.create_recommender("spare", replace=True)
    client.drop_recommender("spare")
