"""A server stays under its memory limit. `make soak` does much the same for longer."""

import sys

import pytest

import nearwise as nw
from tests.soak import doomed_server
from tests.soak_memory import (
    MEASURES,
    NGRAMS,
    Workload,
    limited_server,
    random_texts,
    rehearse,
    sets_of,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")

LIMIT = 400


@pytest.fixture(scope="module", autouse=True)
def _compiled(tmp_path_factory):
    rehearse(tmp_path_factory.mktemp("compiling"))


def test_a_full_server_works_and_restarts_under_its_limit(tmp_path):
    workload = Workload(seed=0, batch=10_000)
    with limited_server(tmp_path / "full", LIMIT) as (client, _):
        texts = random_texts(3_000_000)
        with pytest.raises(nw.LimitExceeded, match="memory"):
            client.create_collection("grams", analyzer=NGRAMS, ids=range(len(texts)), items=texts)
        workload.fill(client)
        assert workload.stop >= 100_000
        counts = workload.mix(client, seconds=1)
        assert min(counts["search"], counts["write_badly"]) > 0
        workload.fill(client)
    with limited_server(tmp_path / "full", LIMIT) as (client, _):
        workload.check(client)
        # Together these indexes are larger than the limit allows, so they evict one another.
        for tenth in range(2, 6):
            where = {"n": {"gte": workload.stop - (workload.stop - workload.first) * tenth // 10}}
            for options in MEASURES:
                queries = sets_of(range(workload.stop - 300, workload.stop))
                found = client.collection("sets").search_many(queries, k=1, where=where, **options)
                assert found[-1].ids == [f"item-{workload.stop - 1}"]
        client.backup(tmp_path / "backup")
        workload.delete(client, 50_000)
        workload.add(client)
    with limited_server(tmp_path / "smaller", LIMIT - 100) as (client, _):
        with pytest.raises(nw.LimitExceeded, match="memory"):
            client.restore(tmp_path / "backup")
        assert client.collections() == []
        client.create_collection("small", ids=[1], items=[{"a"}])
    with doomed_server(tmp_path / "full", max_memory_mib=100) as (_, client):
        with pytest.raises(nw.LimitExceeded):
            workload.add(client)
        workload.delete(client, 50_000)
        client.drop_collection("sets")
