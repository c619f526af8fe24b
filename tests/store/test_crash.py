"""A brief run of the crash test. `make soak` is the long one."""

from tests.soak import soak


def test_kills_lose_no_acknowledged_write_and_tear_none(tmp_path):
    counts = soak(tmp_path, kills=4, seed=1)
    assert counts["cut off"] + counts["cut off but kept"] > 0
