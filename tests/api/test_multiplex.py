"""The multiplexed stream and the server's batches, as a client in any language meets them."""

import queue
import random
import threading
from collections import defaultdict

import grpc
import numpy as np
import pytest

import nearwise as nw
from nearwise.v1 import connection_service_pb2 as pb
from nearwise_server.api.handlers import collections
from nearwise_server.core.parallel import check_cancelled
from tests.support.servers import (
    in_process,
    method_of,
    open_channel,
    outcome,
    start_call,
    wait_until,
)

KEYS = """
keys = [
    {key = "reader", access = "read"},
    {key = "a", access = "write", prefix = "a/"},
    {key = "b", access = "write", prefix = "b/"},
]
"""
SERVICE = pb.DESCRIPTOR.services_by_name["ConnectionService"]
MULTIPLEX = SERVICE.methods_by_name["Multiplex"]
WORDS = [f"w{n}" for n in range(40)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("multiplex"), random.Random(0)
    (folder / "keys.toml").write_text(KEYS)
    with in_process(folder, api_key="root", keys_file=folder / "keys.toml") as server:
        with nw.connect(server.address, "root", None) as client:
            for name in ("a/docs", "b/docs"):
                client.create_collection(
                    name,
                    measure="bm25",
                    ids=[f"{name}{n}" for n in range(300)],
                    items=[" ".join(rng.choices(WORDS, k=6)) for _ in range(300)],
                    metadata=[{"shop": n % 7, "lift": 1 + n % 3} for n in range(300)],
                )
            vectors = np.random.default_rng(0).random((50, 3))
            client.create_collection("a/points", kind="dense", ids=range(50), items=vectors)
            edges = [(n, rng.randrange(60), rng.randint(1, 9)) for n in range(60)]
            client.create_graph("a/roads", edges).wait_indexed()
        yield server


@pytest.fixture
def channel(server):
    with open_channel(server.address) as opened:
        yield opened


def multiplexed(channel, calls, key="root"):
    """Sends the calls in one message, and returns each one's parts."""
    message = pb.MultiplexRequest(calls=[{"tag": tag, **call} for tag, call in enumerate(calls)])
    parts = defaultdict(list)
    for response in start_call(channel, MULTIPLEX, [message], key):
        for reply in response.replies:
            assert not parts[reply.tag] or parts[reply.tag][-1].more
            parts[reply.tag].append(reply)
    assert not any(each[-1].more for each in parts.values())
    return [parts[tag] for tag in range(len(calls))]


def alone(channel, call, key="root"):
    """Makes a call as an RPC of its own, and returns what the stream should give for it."""
    [(field, request)] = pb.TaggedCall(**call).ListFields()
    replies = start_call(channel, method_of(request), [request], key)
    try:
        return [(field.name, reply) for reply in replies]
    except grpc.RpcError as error:
        reason = dict(error.trailing_metadata())["nearwise-reason"]
        failure = pb.Failure(status=error.code().name, reason=reason, message=error.details())
        return [("failure", failure)]


def contents(parts):
    fields = [part.WhichOneof("reply") for part in parts]
    return [
        (field, getattr(part, field)) for field, part in zip(fields, parts, strict=True) if field
    ]


def any_search(rng):
    def some_id():
        return f"a/docs{rng.randrange(310)}"

    options = {"k": rng.choice([0, 1, 3, 10, 40, 2000, -1])} if rng.random() < 0.7 else {}
    choices = {
        "where": {"condition": {"field": "shop", "eq": {"integer": rng.randrange(8)}}},
        "exclude": {"strings": [some_id() for _ in range(rng.choice([1, 5, 150]))]},
        "measure": {"name": rng.choice(["MEASURE_NAME_JACCARD", "MEASURE_NAME_COSINE"])},
        "threshold": 0.2,
        "offset": 2,
        "boost": "lift",
        "group_by": "shop",
        "with_metadata": True,
    }
    options |= {name: value for name, value in choices.items() if rng.random() < 0.2}
    words = rng.sample([*WORDS, "unseen", "unheard"], 3)
    query = rng.choice(
        [
            *[{"item": {"text": " ".join(words)}}] * 6,
            {"item": {"set": {"strings": words}}},
            {
                "item": {
                    "weights": {
                        "features": {"strings": words},
                        "values": [2, rng.choice([1, -1]), 3],
                    }
                }
            },
            {"item": {"set": {"integers": [1]}}},
            {"id": {"text": some_id()}},
            {},
        ]
    )
    query |= {"columnar": options.get("k") != 2000 and rng.random() < 0.5}
    return {"search": {"collection": "a/docs", "options": options, **query}}


def any_call(rng):
    def vector():
        return {"vector": {"values": [rng.random() for _ in range(rng.choice([3, 3, 3, 2]))]}}

    def operand():
        item = rng.choice([vector(), {"text": " ".join(rng.choices(WORDS[:6], k=3))}])
        return {"items": {"plain": [item]}}

    ends = {name: {"integers": [rng.randrange(62)]} for name in ("sources", "targets")}
    measure = {"name": rng.choice(["MEASURE_NAME_JS", "MEASURE_NAME_COSINE"])}
    ids = {"strings": [f"a/docs{rng.randrange(310)}" for _ in range(rng.choice([0, 1, 3, 120]))]}
    return rng.choice(
        [
            *[any_search(rng)] * 6,
            {"search": {"collection": "a/points", "item": vector()}},
            {"compare": {"left": operand(), "right": operand(), "measure": measure}},
            {"distances": {"graph": "a/roads", "hops": rng.random() < 0.3, **ends}},
            {"paths": {"graph": "a/roads", **ends}},
            {"get_items": {"collection": "a/docs", "ids": ids}},
            {"recommend": {"collection": "a/docs", "tastes": [{"positive": ids}]}},
        ]
    )


def test_batched_calls_get_the_bytes_and_the_errors_that_they_get_alone(channel):
    rng = random.Random(1)
    calls = [any_call(rng) for _ in range(500)]
    expected = [alone(channel, call) for call in calls]
    assert 50 < sum(each[0][0] == "failure" for each in expected if each) < 250
    for _ in range(2):  # The second round finds its plans kept.
        for call, parts, wanted in zip(calls, multiplexed(channel, calls), expected, strict=True):
            assert contents(parts) == wanted, call


def test_each_call_keeps_to_its_key(channel):
    searches = [
        {"search": {"collection": name, "item": {"text": "w1"}}} for name in ("a/docs", "b/docs")
    ]
    for key, allowed in (("a", 0), ("b", 1)):
        replies = [parts[0] for parts in multiplexed(channel, searches, key)]
        assert replies[allowed].search.hits[0].id.text.startswith(key)
        assert replies[1 - allowed].failure.reason == "PERMISSION_DENIED"
    delete = {"delete": {"collection": "a/docs", "ids": {"strings": ["a/docs1"]}}}
    [[refused], [answered]] = multiplexed(channel, [delete, searches[0]], "reader")
    assert (refused.failure.reason, len(answered.search.hits)) == ("PERMISSION_DENIED", 10)
    for method in SERVICE.methods:
        assert outcome(start_call(channel, method, [b""])) == "UNAUTHENTICATED/UNAUTHENTICATED"


def test_more_calls_than_the_server_admits_wait_and_are_counted_one_by_one(server, channel):
    ended = []
    server._admission.observers.append(ended.append)
    calls = [{"search": {"collection": "a/docs", "item": {"text": "w1"}}}] * 3000
    assert len(calls) > server._admission.max_small_calls
    assert all(parts[0].search.hits for parts in multiplexed(channel, calls))
    server._admission.observers.pop()
    assert [(call.method.name, call.outcome) for call in ended] == [
        ("SearchService/Search", "OK")
    ] * 3000


def test_a_slow_call_holds_up_no_other_and_can_be_cancelled(server, channel, monkeypatch):
    def endless(*_):
        started.set()
        while True:
            check_cancelled()
            threading.Event().wait(0.01)

    started, messages = threading.Event(), queue.SimpleQueue()
    monkeypatch.setattr(collections.Handler, "get_items", endless)
    responses = start_call(channel, MULTIPLEX, iter(messages.get, None), "root")
    messages.put(pb.MultiplexRequest(calls=[{"tag": 1, "get_items": {"collection": "a/docs"}}]))
    assert started.wait(30)
    search = {"collection": "a/docs", "item": {"text": "w1"}}
    messages.put(pb.MultiplexRequest(calls=[{"tag": 2, "search": search}]))
    assert [reply.tag for reply in next(responses).replies] == [2]
    messages.put(pb.MultiplexRequest(cancelled=[1]))
    messages.put(None)
    [[reply]] = [response.replies for response in responses]
    assert (reply.tag, reply.failure.reason) == (1, "CANCELLED")
    wait_until(lambda: server._admission.running == 0)


def test_bad_messages_get_clear_errors(channel):
    assert multiplexed(channel, [{}])[0][0].failure.reason == "INVALID_INPUT"
    twice = pb.MultiplexRequest(calls=[{"tag": 1, "search": {"collection": "a/docs"}}] * 2)
    for message, expected in (
        (twice, "INVALID_INPUT"),
        (b"\xff", "INVALID_INPUT"),
        (bytes(5 << 20), "LIMIT_EXCEEDED"),
    ):
        assert outcome(start_call(channel, MULTIPLEX, [message], "root")).endswith(expected)


def test_writes_that_share_a_commit_apply_once_each_and_fail_alone(server, channel):
    def upsert(key, text, value):
        row = {"fields": {"n": value}}
        body = {
            "ids": {"integers": [key]},
            "items": {"texts": [text]},
            "metadata": {"records": [row]},
        }
        return {"upsert": {"collection": "a/new", **body}}

    def add(request_id):
        body = {"ids": {"integers": [100]}, "items": {"texts": ["hit"]}, "request_id": request_id}
        return {"update": {"collection": "a/new", "mode": "UPDATE_MODE_ADD", **body}}

    calls = [
        upsert(n, f"word{n}", {"text": "odd"} if n == 7 else {"integer": n}) for n in range(40)
    ]
    calls += [add(f"request {n % 15}") for n in range(30)]
    calls += [{"delete": {"collection": "a/new", "ids": {"integers": [-1, -2]}}}] * 2
    with nw.connect(server.address, "root", None) as client:
        docs = client.create_collection(
            "a/new", ids=[-1, 50], items=["x", "x"], metadata={"n": [0, 0]}
        )
        replies = [parts[0] for parts in multiplexed(channel, calls)]
        assert [n for n, reply in enumerate(replies) if reply.HasField("failure")] == [7]
        assert contents([replies[7]]) == alone(channel, calls[7])
        assert [reply.upsert.count for reply in replies[8:40]] == [1] * 32
        assert len({reply.upsert.revision for reply in replies[:40]}) < 20
        assert sorted(reply.delete.count for reply in replies[-2:]) == [0, 1]
        expected = {n: ({f"word{n}": 1}, {"n": n}) for n in range(40) if n != 7}
        expected |= {50: ({"x": 1}, {"n": 0}), 100: ({"hit": 15}, {})}
        assert {each.id: (each.item, each.metadata) for each in docs.scan()} == expected


def test_queries_with_their_own_filters_equal_a_batch_under_each_filter(server, channel):
    """`search_many` gives each filter a plan of its own, where single searches share one."""
    rng = random.Random(2)
    with nw.connect(server.address, "root", None) as client:
        docs = client.create_collection("a/shops", measure="bm25")
        for first, count in ((0, 3000), (2900, 300), (7, 3)):
            texts = [" ".join(rng.choices(WORDS, k=5)) for _ in range(count)]
            shops = [rng.randrange(9) if rng.random() < 0.998 else 9 for _ in texts]
            docs.upsert(range(first, first + count), texts, {"shop": shops})
            asked = [(" ".join(rng.sample(WORDS, 2)), n % 11, 1 + n % 13) for n in range(44)]
            calls = [
                {
                    "search": {
                        "collection": docs.name,
                        "item": {"text": text},
                        "options": {
                            "k": k,
                            "where": {"condition": {"field": "shop", "eq": {"integer": shop}}},
                        },
                    }
                }
                for text, shop, k in asked
            ]
            for (text, shop, k), [reply] in zip(asked, multiplexed(channel, calls), strict=True):
                hits = [(hit.id.integer, hit.score) for hit in reply.search.hits]
                assert hits == list(docs.search_many([text], k, where={"shop": shop})[0])
