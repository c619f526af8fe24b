"""Offline evaluation: hide some of each user's likes, and see how many are recommended."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwise_server.core.arrays import Codes, Floats, offsets_of
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import factorize
from nearwise_server.core.limits import EVALUATED_HITS, check_limit
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.ranking.options import SearchOptions
from nearwise_server.recommender.interactions import Events, Interactions
from nearwise_server.recommender.parameters import Parameters
from nearwise_server.recommender.profiles import Visitors
from nearwise_server.recommender.recommend import Wish, recommend

POPULARITY = Parameters(neighbours=0)
_NORMAL_QUANTILE = 1.959963984540054  # For an interval of 95%.


@dataclass(frozen=True)
class Protocol:
    k: int = 10
    holdout: float = 0.2  # The share of each user's likes that is hidden.
    sample: int = 10_000  # The most users that are scored.
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in ("k", 1), ("sample", 1), ("seed", 0):
            if (value := getattr(self, name)) < least:
                raise InvalidInput(f"`{name}` is {value}; it must be at least {least}")
        check_limit("`k`", self.k, EVALUATED_HITS)
        if not 0 < self.holdout < 1:
            raise InvalidInput(f"`holdout` is {self.holdout:g}; it must be between 0 and 1")


class Split(NamedTuple):
    known: Interactions  # Built from the earlier events alone, so that not even a count leaks.
    hidden: Events  # The later events, dislikes included.
    users: Codes  # Those who are scored.


class Outcome(NamedTuple):
    recalls: Floats  # One a user.
    ndcgs: Floats
    coverage: float


def split(data: Interactions, protocol: Protocol) -> Split:
    """Hides each user's last likes, at least one but never all, and any dislike among those."""
    random = np.random.default_rng(protocol.seed)
    user_ranks = factorize(data.users.keys)[1]
    events = _in_order_of_time(data, user_ranks, random)
    likes = np.bincount(events.users[events.liked], minlength=len(data.users))
    quotas = np.minimum(np.maximum(np.floor(likes * protocol.holdout + 1e-9), 1), likes - 1)
    later_likes = likes.cumsum()[events.users] - events.liked.cumsum()
    is_hidden = later_likes < quotas[events.users]
    users = (quotas > 0).nonzero()[0]
    if not len(users):
        raise InvalidInput("there is too little to hold out: no user has enough likes")
    users = random.permutation(users[user_ranks[users].argsort()])[: protocol.sample]
    check_cancelled()
    return Split(
        data.with_only(events.at(~is_hidden)), events.at(is_hidden), users.astype(np.int32)
    )


def _in_order_of_time(data: Interactions, user_ranks: Codes, random: np.random.Generator) -> Events:
    """Sorts by user and time. Ties are shuffled from an order of ids, which a rebuild shares."""
    events = data.events()
    by_id = events._replace(
        users=user_ranks[events.users], items=factorize(data.items.keys)[1][events.items]
    )
    order = random.permutation(by_id.pair_codes().argsort())
    for column in events.times, events.users:
        check_cancelled()
        order = order[column[order].argsort(kind="stable")]
    return events.at(order)


def score(split: Split, parameters: Parameters, k: int) -> Outcome:
    known, hidden, users = split
    relevant = hidden.at(hidden.liked)
    pairs = np.sort(relevant.pair_codes())
    sizes = np.bincount(relevant.users, minlength=len(known.users))[users]
    discounts = 1 / np.log2(np.arange(k) + 2)
    found, gains = np.zeros((2, len(users)))
    is_shown, done = np.zeros(len(known.items), np.bool_), 0
    wishes = [Wish.of(known, SearchOptions(k))] * len(users)
    for hits, _ in recommend(known, parameters, Visitors(users), wishes):
        queries = np.arange(len(hits.counts)).repeat(hits.counts)
        ranks = np.arange(len(queries)) - offsets_of(hits.counts)[queries]
        shown = users[done + queries].astype(np.int64) << 32 | hits.ids
        is_right = pairs.take(pairs.searchsorted(shown), mode="clip") == shown
        np.add.at(found, done + queries[is_right], 1)
        np.add.at(gains, done + queries[is_right], discounts[ranks[is_right]])
        is_shown[hits.ids] = True
        done += len(hits.counts)
    ideal = discounts.cumsum()[np.minimum(sizes, k) - 1]
    return Outcome(found / sizes, gains / ideal, np.count_nonzero(is_shown) / known.item_count)


def standard_error(values: Floats) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.inf


def mean_and_interval(values: Floats, lowest: float = 0) -> tuple[float, float, float]:
    """Returns a mean over users and its 95% confidence interval, for values from `lowest` to 1."""
    mean, margin = float(values.mean()), _NORMAL_QUANTILE * standard_error(values)
    return mean, max(mean - margin, lowest), min(mean + margin, 1)
