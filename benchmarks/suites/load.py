"""The server as a whole: mixed load from 32 callers, many small collections, and start-up.

NEARWISE_LOAD_SECONDS sets how long the load lasts. The data is always generated.
"""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

import nearwise as nw
from benchmarks.harness import Bench
from tests.support.servers import Serving

SECONDS = float(os.environ.get("NEARWISE_LOAD_SECONDS", "20"))
CALLERS, ITEMS, NODES, TENANTS = 32, 50_000, 10_000, 10_000
SHARES = {"search": 0.6, "distance": 0.15, "compare": 0.1, "upsert": 0.12, "delete": 0.03}


@contextmanager
def started(folder: Path, **variables: str) -> Iterator[tuple[nw.Client, psutil.Process, float]]:
    """Yields a client, the process, and the seconds from its launch until it was ready."""
    launched = time.perf_counter()
    with (
        Serving(folder, **variables) as server,
        nw.connect(server.wait_ready(), retry_for=0) as client,
    ):
        yield client, psutil.Process(server.process.pid), time.perf_counter() - launched


def basket(rng: np.random.Generator) -> set[int]:
    return set((20_000 * rng.random(12) ** 3).astype(int).tolist())


def operations(client: nw.Client, rng: np.random.Generator) -> dict[str, Callable[[], object]]:
    baskets, graph = client.collection("baskets"), client.graph("graph")
    return {
        "search": lambda: baskets.search(basket(rng), k=10),
        "distance": lambda: graph.distance(*rng.integers(NODES, size=2).tolist()),
        "compare": lambda: client.compare(basket(rng), basket(rng), "jaccard"),
        "upsert": lambda: baskets.upsert([int(rng.integers(ITEMS))], [basket(rng)]),
        "delete": lambda: baskets.delete([int(rng.integers(ITEMS))]),
    }


def call_until(address: str, seed: int, end: float, latencies: dict[str, list[float]]) -> None:
    """Any error ends the benchmark: nothing is retried."""
    rng = np.random.default_rng(seed)
    with nw.connect(address, retry_for=0) as client:
        calls = operations(client, rng)
        while time.perf_counter() < end:
            for name in rng.choice(list(SHARES), 20, p=list(SHARES.values())).tolist():
                start = time.perf_counter()
                calls[name]()
                latencies[name].append(time.perf_counter() - start)


def mixed_load(bench: Bench, client: nw.Client, server: psutil.Process) -> None:
    rng = np.random.default_rng(CALLERS)
    items = [basket(rng) for _ in range(ITEMS)]
    client.create_collection("baskets", measure="jaccard", ids=range(ITEMS), items=items)
    edges = [(node, int(rng.integers(node))) for node in range(1, NODES)]
    client.create_graph("graph", edges).wait_indexed()
    latencies: dict[str, list[float]] = defaultdict(list)
    start, memory = time.perf_counter(), []
    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [
            pool.submit(call_until, client.address, seed, start + SECONDS, latencies)
            for seed in range(CALLERS)
        ]
        for _ in range(100):
            time.sleep(SECONDS / 100)
            memory.append(server.memory_info().rss / 2**20)
        for caller in callers:
            caller.result()
    rate = sum(map(len, latencies.values())) / (time.perf_counter() - start)
    data = f"{CALLERS} callers for {SECONDS:g} s"
    bench.report("Mixed load, no errors", data, rate, unit="calls a second")
    for name in SHARES:
        for percentile in (50, 99):
            latency = float(np.percentile(latencies[name], percentile)) * 1e3
            bench.report(f"Mixed load: {name}, p{percentile}", data, latency, unit="ms")
    for quarter, samples in ("second", memory[25:50]), ("last", memory[75:]):
        bench.report(f"Mixed load: memory, {quarter} quarter", data, np.mean(samples), unit="MiB")


def many_collections(bench: Bench, folder: Path) -> None:
    items = [{f"tag {(row + step) % 25}" for step in range(5)} for row in range(20)]

    def create(number: int) -> None:
        client.create_collection(f"tenant {number}", ids=range(len(items)), items=items)

    data = f"{TENANTS:,} collections of {len(items)} items"
    with started(folder) as (client, _, _), ThreadPoolExecutor(4) as pool:
        seconds = bench.seconds(lambda: list(pool.map(create, range(TENANTS))), repeats=1)
        bench.report("Create a small collection", data, seconds / TENANTS * 1e6)
    with started(folder) as (client, server, seconds):
        assert len(client.collections()) == TENANTS
        assert client.collection(f"tenant {TENANTS - 1}").search(items[3], k=1).ids == [3]
        bench.report("Restart after a kill", data, seconds, unit="s")
        bench.report(
            "Memory after that restart", data, server.memory_info().rss / 2**20, unit="MiB"
        )


def start_up(bench: Bench, folder: Path) -> None:
    for job, goal in ("First start, compiling", 30.0), ("Warm start", 2.0):
        with started(folder, NEARWISE_CACHE_DIR=str(folder / "kernels")) as (_, _, seconds):
            bench.report(job, "an empty store", seconds, {"the goal": goal}, 1, "s")


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder, started(Path(folder)) as (client, server, _):
        mixed_load(bench, client, server)
    for part in (many_collections, start_up):
        with tempfile.TemporaryDirectory() as folder:
            part(bench, Path(folder))
