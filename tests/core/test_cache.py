"""What the cache keeps, and in which order it gives way."""

import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nearwise_server.core.evicting_cache import Cache, evict

MIB = 1 << 20


@pytest.fixture(autouse=True)
def _start_empty():
    evict(1 << 60)


def slowly(size):
    time.sleep(0.02)
    return np.empty(size, np.uint8)


def test_what_is_quickest_to_rebuild_for_its_size_goes_first_whoever_owns_it():
    dear, cheap = Cache(), Cache()
    dear.get("index", lambda: slowly(10_000))
    cheap.get("mask", lambda: np.empty(100 * MIB, np.uint8))
    assert evict(1) >= 100 * MIB
    assert (len(dear.values()), len(cheap.values())) == (1, 0)


def test_a_value_goes_before_those_that_it_holds_so_that_they_are_freed():
    indexes, plans = Cache(), Cache()
    index = weakref.ref(indexes.get("index", lambda: np.empty(MIB, np.uint8)))
    plans.get("plan", lambda: {"own": slowly(1), "index": indexes.find("index")})
    evict(1)
    assert not plans.values()
    assert index() is not None
    evict(1)
    assert index() is None


def test_one_off_keys_do_not_pile_up_but_any_number_in_rotation_are_kept():
    cache, made = Cache(), []
    for key in range(500):
        cache.get(key, lambda: np.zeros(1))
    assert len(cache.values()) == 32
    for _ in range(3):
        made.clear()
        for key in range(1000, 1100):
            cache.get(key, lambda: made.append(1) or np.zeros(1))
    assert not made


def test_a_value_is_made_once_and_holds_up_no_other_key():
    cache, started, finish, made = Cache(), threading.Event(), threading.Event(), []

    def make():
        made.append(1)
        started.set()
        return finish.wait(30)

    with ThreadPoolExecutor(2) as pool:
        results = [pool.submit(cache.get, "slow", make) for _ in range(2)]
        started.wait(30)
        assert cache.get("quick", lambda: 7) == 7
        finish.set()
    assert ([result.result() for result in results], made) == ([True, True], [1])


def test_a_stale_value_is_renewed_and_a_failure_is_not_kept():
    cache = Cache()
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 // 0)
    assert cache.get("key", lambda: 1) == 1
    assert cache.get("key", lambda: cache.find("key") + 1, lambda value: value > 1) == 2
    assert cache.get("key", lambda: 3, lambda value: value > 1) == 2
