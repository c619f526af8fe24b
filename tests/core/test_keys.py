"""Key indexes that grow, and take keys back, while they are read."""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.hashing import ABSENT
from nearwise_server.core.keys import KeyIndex, string_keys, tentative_keys


@pytest.fixture(params=["integers", "strings"])
def keys_of(request):
    if request.param == "integers":
        return lambda numbers: np.array(numbers, np.int64)
    return lambda numbers: string_keys([f"ключ{number}" for number in numbers])


def refuse_after_extending(index, keys):
    with suppress(InvalidInput), tentative_keys():
        index.extended(keys)
        raise InvalidInput("refused")


def check(index, numbers, strangers, keys_of):
    keys = keys_of(numbers)
    assert index.keys.tolist() == keys.tolist()
    assert index.find(keys).tolist() == list(range(len(keys)))
    assert (index.find(keys_of(strangers)) == ABSENT).all()
    are_strings, starts, utf8 = index.order
    if are_strings:
        assert utf8[: starts[len(keys)]].tobytes() == "".join(keys).encode()


def test_every_version_keeps_its_keys_while_others_are_added_and_taken_back(keys_of):
    chance, done = random.Random(0), threading.Event()
    numbers = chance.sample(range(10**6), 3000)
    versions = [KeyIndex("id").extended(keys_of(numbers[:1]))]

    def read():
        reads = 0
        while not done.is_set():
            index = versions[-1 - reads % min(len(versions), 3)]
            check(index, numbers[: len(index)], numbers[len(index) :][:200], keys_of)
            reads += 1
        return reads

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            while (count := len(index := versions[-1])) < 2800:
                refused = chance.sample(numbers[count : count + 200], chance.choice([1, 5, 150]))
                refuse_after_extending(index, keys_of(refused))
                versions.append(index.extended(keys_of(numbers[count:][: chance.randint(1, 20)])))
        finally:
            done.set()
            sys.setswitchinterval(interval)
    assert reader.result() > 0
    for index in versions[::20]:
        check(index, numbers[: len(index)], numbers[len(index) :], keys_of)


def test_a_refusal_does_not_copy_the_table(keys_of):
    index = KeyIndex("id").extended(keys_of(range(5000))).extended(keys_of([5000]))
    for number in range(6000, 6040):
        refuse_after_extending(index, keys_of([number]))
    assert np.shares_memory(index.extended(keys_of([6000])).keys, index.keys)


def test_two_versions_that_extend_the_same_one_do_not_mix(keys_of):
    index = KeyIndex("id").extended(keys_of([1, 2]))
    left, right = index.extended(keys_of([3])), index.extended(keys_of([4]))
    check(left, [1, 2, 3], [4], keys_of)
    check(right, [1, 2, 4], [3], keys_of)
