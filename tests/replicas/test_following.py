"""A server that follows another, whole or on shards, answers as that one does."""

from importlib.util import find_spec

import numpy as np
import psutil
import pytest

import nearwise as nw
from tests.replicas.test_servers import after, served
from tests.search.test_live import Model
from tests.support.servers import Serving, wait_until

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")


def vectors(random, count):
    return random.normal(100, 1, (count, 5))


def records(random, count):
    """Each call brings towns that no earlier one had."""
    towns = [f"town {number}" for number in random.integers(10**6, size=3)]
    return [{"age": random.random(), "town": towns[row % 3]} for row in range(count)]


DRAWN = {
    "dense": (vectors, [{"measure": "mahalanobis"}, {"measure": "euclidean", "scaling": "mad"}]),
    "records": (records, [{"measure": "gower"}]),
}


def write_and_compare(writer, reader, kind, random):
    """The follower meets several writes at once, some of them to the same ids."""
    draw, measures = DRAWN[kind]
    written = after(reader, writer).create_collection(kind, kind=kind, exist_ok=True)
    ids = random.permutation(90)[:40]
    written.upsert(ids, draw(random, 40), {"tag": ids % 3})
    written.delete(ids[:10])
    written.upsert(ids[5:15], draw(random, 10))
    followed = after(writer, reader).collection(kind)
    np.testing.assert_equal(*({each.id: each for each in c.scan()} for c in (followed, written)))
    for options in measures:
        found, expected = (c.join(k=3, **options) for c in (followed, written))
        assert {(a, b): score for a, b, score in found} == pytest.approx(
            {(a, b): score for a, b, score in expected}, rel=1e-10
        )


@pytest.mark.parametrize("kind", DRAWN)
def test_fitted_measures_follow_the_other_server_s_writes(url, kind):
    random = np.random.default_rng(0)
    with served(url) as one, served(url) as two:
        for writer, reader in [(one, two), (one, two), (two, one)]:
            write_and_compare(writer, reader, kind, random)


@needs_ray
def test_a_server_on_shards_follows_leads_and_rebuilds(url, tmp_path):
    model, random = Model(4, lambda n: f"é{n}"), np.random.default_rng(1)
    options = ["--ray", "local", "--shards", "2"]
    with served(url) as whole, Serving(tmp_path, *options, store=url) as server:
        model.write(whole.create_collection("live"))
        with nw.connect(server.wait_ready(), timeout=120, retry_for=60) as sharded:

            def take_turns():
                for writer, reader in [(whole, sharded), (whole, sharded), (sharded, whole)]:
                    for _ in range(2):
                        model.write(after(reader, writer).collection("live"))
                    model.check(after(writer, reader), reader.collection("live"))
                    for kind in DRAWN:
                        write_and_compare(writer, reader, kind, random)

            take_turns()
            children = psutil.Process(server.process.pid).children(recursive=True)
            victim, _ = [each for each in children if "Shard" in each.name()]
            victim.kill()
            wait_until(lambda: not victim.is_running())
            take_turns()
        assert server.logged("rebuilt")
        server.process.terminate()
        assert server.process.wait(60) == 0
