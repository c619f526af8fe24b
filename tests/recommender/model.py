"""The recommender's definition in plain Python, from a dict of (user, item) to (time, liked)."""

import math
from collections import Counter, defaultdict

import numpy as np


def generated(seed, users=300, items=120, count=4000):
    """Returns events whose users fall into six tastes. Some pairs repeat, and some times tie."""
    random = np.random.default_rng(seed)
    who = (random.random(count) ** 1.5 * users).astype(int)
    ranks = (random.random(count) ** 2 * items / 6).astype(int)
    what = (
        ranks * 6 + np.where(random.random(count) < 0.75, who, random.integers(6, size=count)) % 6
    )
    times, ratings = random.integers(200, size=count), random.integers(1, 6, size=count)
    columns = {"user": who, "item": what, "time": times, "rating": ratings}
    return {name: column.tolist() for name, column in columns.items()}


class Model:
    def __init__(self, events=None, min_rating=0, listed=()):
        self.events, self.min_rating, self.listed = {}, min_rating, set(listed)
        self.add(events or {"user": [], "item": []})

    def add(self, columns):
        count = len(columns["user"])
        times, ratings = columns.get("time", [0] * count), columns.get("rating", [5] * count)
        for *pair, time, rating in zip(
            columns["user"], columns["item"], times, ratings, strict=True
        ):
            if time >= self.events.get(tuple(pair), (-math.inf,))[0]:
                self.events[tuple(pair)] = time, rating >= self.min_rating

    def columns(self):
        rows = [(*pair, time, 5 * liked) for pair, (time, liked) in self.events.items()]
        return dict(zip(("user", "item", "time", "rating"), zip(*rows, strict=True), strict=True))

    def likes(self):
        likes = defaultdict(dict)
        for (user, item), (time, liked) in self.events.items():
            if liked:
                likes[user][item] = time
        return dict(likes)

    def votes(self, user, session=(), neighbours=None, rarity=0.25, recency=0, sharpness=3):
        """Returns each neighbour's vote, and the weights of the items that it shares."""
        likes = self.likes()
        neighbours = int(12 * len(likes) ** 0.25) if neighbours is None else neighbours
        popularity = Counter(item for items in likes.values() for item in items)
        own = likes.get(user, {}) | {item: math.inf for item in session if popularity[item]}
        fine = {
            item: int(
                popularity[item] ** -rarity
                * (1 + sum(other > time for other in own.values())) ** -recency
                * 2**30
            )
            for item, time in own.items()
        }
        total = sum(fine.values())
        weights = {item: share * 32767 // total for item, share in fine.items()}
        shared = {
            other: {item: weights[item] for item in items if item in weights}
            for other, items in likes.items()
            if other != user and len(items) > 1
        }
        squares = {v: sum(each.values()) ** 2 / len(likes[v]) for v, each in shared.items() if each}
        nearest = sorted(squares, key=lambda other: (-squares[other], other))[:neighbours]
        return {
            v: (math.ceil((squares[v] / squares[nearest[0]]) ** (sharpness / 2) * 2**20), shared[v])
            for v in nearest
        }

    def ranking(self, user, session=(), damping=0.1, **parameters):
        """Returns every item that the visitor has not seen with its score, best first."""
        likes, votes, tally = self.likes(), self.votes(user, session, **parameters), Counter()
        popularity = Counter(item for items in likes.values() for item in items)
        for other, (vote, _) in votes.items():
            tally.update(dict.fromkeys(likes[other], vote))
        total = sum(vote for vote, _ in votes.values())
        scores = {item: tally[item] / total * popularity[item] ** -damping for item in tally}
        unseen = {*popularity, *self.listed} - {*session} - {i for u, i in self.events if u == user}
        order = sorted(
            unseen, key=lambda i: (-scores.get(i, 0), -popularity[i] * (i not in scores), i)
        )
        return [(item, scores.get(item, 0)) for item in order]


def assert_hits(hits, expected):
    assert hits.ids == [item for item, _ in expected]
    np.testing.assert_allclose(hits.scores, [score for _, score in expected], rtol=1e-12)
    assert hits.popular == [score == 0 for _, score in expected]
