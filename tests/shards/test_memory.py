"""A shard keeps to the memory limit."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest

import nearwise as nw
from tests.soak_memory import peak_mib

LIMIT, ROWS = 500, 10_000


@pytest.mark.skipif(not find_spec("ray") or not Path("/proc").exists(), reason="needs Ray on Linux")
def test_a_full_shard_refuses_writes_and_still_answers_and_deletes(client, name, monkeypatch):
    vectors = np.random.default_rng(0).random((ROWS, 128))
    compiling = client.create_collection(name, kind="dense", ids=range(ROWS), items=vectors)
    compiling.search(vectors[0], k=1)
    compiling.delete(range(ROWS // 2))
    for variable, value in {"RAY": "local", "SHARDS": "1", "MAX_MEMORY_MIB": LIMIT}.items():
        monkeypatch.setenv(f"NEARWISE_{variable}", str(value))
    earlier = set(psutil.Process().children(recursive=True))
    with nw.local(timeout=120) as sharded:
        items = sharded.create_collection("vectors", kind="dense")

        def fill():
            for start in range(0, 100 * ROWS, ROWS):
                items.upsert(range(start, start + ROWS), vectors)

        with pytest.raises(nw.LimitExceeded, match="memory"):
            fill()
        assert len(items) >= 5 * ROWS
        assert items.search(vectors[7], k=1).ids == [7]
        assert items.delete(range(ROWS)) == ROWS
        started = set(psutil.Process().children(recursive=True)) - earlier
        [shard] = [each for each in started if "ray::Shard" in " ".join(each.cmdline())]
        assert peak_mib(shard) <= LIMIT
