"""Whatever a body holds, the answer is a result or a refusal, and never an internal error."""

import os
import random

import pytest

from nearwise_server.api.http.loads import LINE_KEYS
from nearwise_server.api.http.routes import ROUTES
from tests.http.sample_calls import ROUTE_IDS, arguments_of, fill, path_of

ROUNDS = int(os.environ.get("NEARWISE_FUZZ_ROUNDS", "8"))
NAME = "malformed"
ODD_VALUES = [
    *(None, True, 0, -1, 2, 2**63, -(10**30), 0.5, 1e308, "", "NaN", "-Infinity", "\0", "tea"),
    *("9007199254740993", "2024-05-01", "/no/such/file", [], {}, {"$number": "NaN"}),
    *({"$date": "2024-05-01"}, {"$timestamp": "0001-01-01T00:00:00+14:00"}, {"$integer": 1}),
]
ODD_KEYS = ["set", "vector", "sample", "features", "kind", "additive", "in", "n", "", "1", "source"]


def odd_value(rng, depth=0):
    shape = rng.randrange(4) if depth < 3 else 0
    if shape < 2:
        return rng.choice(ODD_VALUES)
    members = [odd_value(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    return members if shape == 2 else {rng.choice(ODD_KEYS): each for each in members}


def check(reply, sent):
    assert reply.status in (200, 400, 404, 409, 413, 504), (sent, reply.data)
    assert reply.lines is not None if reply.status == 200 else reply.refusal


@pytest.fixture(scope="module", autouse=True)
def _filled(python):
    fill(python, NAME)


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTE_IDS)
def test_odd_arguments(web, python, route):
    rng, wrote = random.Random(route.path), False
    for _ in range(ROUNDS):
        name = rng.choice([*route.forms, *route.required * 4, "other"])
        body = arguments_of(route, NAME) | {name: odd_value(rng)}
        check(reply := web.post(path_of(route, NAME), body), body)
        wrote |= "nearwise-revision" in reply.headers
    if wrote:
        fill(python, NAME)


@pytest.mark.parametrize("key", LINE_KEYS, ids="/".join)
def test_odd_lines(web, key):
    rng = random.Random(str(key))
    for _ in range(ROUNDS):
        names = [name for name in LINE_KEYS[key] if rng.random() < 0.9]
        rows = [{name: odd_value(rng) for name in names} for _ in range(rng.randrange(3))]
        check(web.load(path_of(ROUTES[key], NAME), rows), rows)
