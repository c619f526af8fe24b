"""Compiles the recommender's kernels, by running them on two users."""

import numpy as np

from nearwise_server.ranking.options import SearchOptions
from nearwise_server.recommender.interactions import Events, Interactions
from nearwise_server.recommender.parameters import Parameters
from nearwise_server.recommender.profiles import Visitors
from nearwise_server.recommender.recommend import Wish, recommend


def warm_up() -> None:
    data, users, items = Interactions().numbering(np.array([0, 1, 1]), np.array([0, 0, 1]))
    data = data.with_events(Events(users, items, np.zeros(3), np.ones(3, np.bool_)))
    list(recommend(data, Parameters(), Visitors(users[:1]), [Wish.of(data, SearchOptions())]))
