"""The memory budget, within this process."""

import threading
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakSet

import numpy as np
import psutil
import pytest

from nearwise_server.core import memory
from nearwise_server.core.array_allocator import meter_arrays
from nearwise_server.core.errors import LimitExceeded, Overloaded
from nearwise_server.core.evicting_cache import Cache, evict
from nearwise_server.core.machine import available_bytes, return_freed_memory
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import caller_is_waiting

MIB = 1 << 20


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 300}),
        (
            "0::/system.slice/nearwise.service",
            {"system.slice/nearwise.service/memory.max": 300, "system.slice/memory.max": "max"},
        ),
        ("0::/a/b", {"a/b/memory.max": 900, "a/memory.max": 300}),
        ("5:cpu:/x\n4:memory:/docker/1f", {"memory/memory.limit_in_bytes": 300}),
        (
            "4:memory,hugetlb:/unit\n0::/unit",
            {"memory/unit/memory.limit_in_bytes": 300, "memory/memory.limit_in_bytes": 2**63},
        ),
    ],
)
def test_the_limit_of_any_cgroup_is_seen(tmp_path, membership, files):
    assert available_bytes(tmp_path) == psutil.virtual_memory().total
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, content in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert available_bytes(tmp_path) == 300


@pytest.fixture(autouse=True)
def no_other_calls(monkeypatch):
    """The budget belongs to the process, so it remembers the calls of earlier tests."""
    monkeypatch.setattr(budget, "_promises", {})
    monkeypatch.setattr(budget, "_holders", WeakSet())


@pytest.fixture
def metered(monkeypatch):
    """Runs a function on a metered thread, with about 100 MiB of room."""
    monkeypatch.setattr(memory, "_PROGRAM_BYTES", 0)
    evict(1 << 60)
    return_freed_memory()
    used = psutil.Process().memory_info().rss
    with (
        budget.limited_to(used + max(used // 14, 32 * MIB) + 100 * MIB),
        ThreadPoolExecutor(1, initializer=meter_arrays) as thread,
    ):
        yield lambda function: thread.submit(function).result()


@pytest.mark.parametrize("allocate", [np.empty, np.zeros])
def test_arrays_that_are_not_yet_written_cannot_share_the_same_room(metered, allocate):
    first = metered(lambda: allocate(70 * MIB, np.uint8))
    with pytest.raises(MemoryError):
        metered(lambda: allocate(70 * MIB, np.uint8))
    assert "limit" in str(budget.last_refusal)
    assert metered(lambda: np.zeros(MIB)).sum() == 0
    del first


def test_the_cache_gives_way_to_an_array(metered):
    cache = Cache()
    metered(lambda: len(cache.get("index", lambda: np.ones(70 * MIB, np.uint8))))
    assert metered(lambda: len(np.ones(70 * MIB, np.uint8))) == 70 * MIB
    assert not cache.values()


def test_a_call_that_another_crowds_out_is_told_to_try_again(metered, monkeypatch):
    monkeypatch.setattr(memory, "_PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(memory, "_PROMISE_SECONDS", 0)
    ended = threading.Event()
    metered(lambda: caller_is_waiting.set(lambda: not ended.is_set()))
    held = metered(lambda: np.ones(70 * MIB, np.uint8))
    with pytest.raises(Overloaded):
        budget.require(50 * MIB)
    ended.set()  # The array is now the server's data, and waiting would not help.
    with pytest.raises(LimitExceeded):
        budget.require(50 * MIB)
    del held


def test_calls_cannot_count_on_the_same_memory(monkeypatch):
    monkeypatch.setattr(memory, "_PATIENCE_SECONDS", 0.05)
    most, held, done = 60 << 30, threading.Event(), threading.Event()

    def hold():
        with budget.reserved(most):
            held.set()
            done.wait(30)

    with budget.limited_to(100 << 30), ThreadPoolExecutor(1) as other:
        holding = other.submit(hold)
        held.wait(30)
        with pytest.raises(Overloaded):
            budget.require(most)
        with pytest.raises(LimitExceeded):
            budget.require(2 * most)
        done.set()
        holding.result()
        with budget.reserved(most):
            assert budget.room() > most
