"""A refused or failed call costs what its request costs, and leaves nothing behind."""

import gc
import random
import tracemalloc
from types import FrameType

import pytest

import nearwise as nw
from tests.api import tour
from tests.api.mutation import Spoiler
from tests.support.servers import in_process, method_of, open_channel, outcome, start_call


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """A client of a server in this process."""
    with (
        in_process(tmp_path_factory.mktemp("refusals")) as server,
        nw.connect(server.address, timeout=120) as client,
    ):
        yield client


def test_a_refused_write_does_not_copy_the_ids_or_the_vocabulary(local):
    words = [f"word{number}" for number in range(50_000)]
    texts = local.create_collection("big", ids=words, items=words)
    texts.upsert(["last"], ["last"], [{"n": 1}])
    tracemalloc.start()
    try:
        for number in range(10):
            with pytest.raises(nw.InvalidInput, match="'n'"):
                texts.upsert([f"new{number}"], [f"new{number}"], [{"n": "text"}])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1 << 20  # A copy of either table would take over 5 MiB.
    texts.upsert(["new1"], ["new2"])
    assert texts.search("new2 new3").ids == ["new1"]
    local.drop_collection("big")


def owner_of(garbage):
    if isinstance(garbage, FrameType):
        return f"{garbage.f_globals['__name__']}.{garbage.f_code.co_name}"
    return f"{type(garbage).__module__}.{type(garbage).__name__}"


def test_no_call_leaves_its_data_to_the_cycle_collector(local):
    requests, rng = tour.recorded_requests(local), random.Random(0)
    spoil = Spoiler(requests, rng)
    sent = [*requests, *map(spoil, requests)]

    def left_behind():
        gc.collect()
        gc.set_debug(gc.DEBUG_SAVEALL)
        try:
            with open_channel(local.address) as channel:
                ends = [outcome(start_call(channel, method_of(each), [each])) for each in sent]
            assert ends.count("INVALID_ARGUMENT/INVALID_INPUT") > 10
            gc.collect()
            return {name for name in map(owner_of, gc.garbage) if "nearwise_server" in name}
        finally:
            gc.set_debug(0)
            gc.garbage.clear()

    # Importing and compiling make cycles of their own, but only once.
    assert not (left_behind() and left_behind())
