"""Single durable upserts, from 16 writers and from one.

NEARWISE_BASELINE may name a checkout of an earlier release, whose server and client are then the
peer. Each side runs `python -m benchmarks.suites.writers` in a process of its own.
"""

import json
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import nearwise as nw
from benchmarks.harness import Bench

ITEMS, WRITERS, SECONDS = 50_000, 16, 3.0


def run(bench: Bench) -> None:
    ours, peers = _costs_with(None), {}
    if baseline := os.environ.get("NEARWISE_BASELINE"):
        peers = _costs_with(Path(baseline))
    for job, cost in ours.items():
        peer = {"the earlier release": peers[job]} if peers else None
        bench.report(job, f"{ITEMS:,} generated texts", cost, peer, 5 if "16" in job else None)


def _costs_with(checkout: Path | None) -> dict[str, float]:
    paths = {"PYTHONPATH": f"{checkout}/client{os.pathsep}{checkout}/server"} if checkout else {}
    command = [sys.executable, "-m", __spec__.name]
    return json.loads(subprocess.check_output(command, env=os.environ | paths))


def _costs() -> dict[str, float]:
    """Returns microseconds an upsert, having checked that each one was stored."""
    rng, words = random.Random(0), [f"w{number}" for number in range(30_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    drawn = rng.choices(words, weights, k=12 * ITEMS)
    texts, ids = [" ".join(drawn[n::ITEMS]) for n in range(ITEMS)], count(ITEMS)

    def write_until(end: float) -> int:
        done = 0
        while time.perf_counter() < end:
            done += docs.upsert([id := next(ids)], [texts[id % ITEMS]], [{"shop": id % 20}])
        return done

    def cost(writers: int, seconds: float) -> float:
        start = time.perf_counter()
        done = sum(pool.map(write_until, [start + seconds] * writers))
        return (time.perf_counter() - start) / done * 1e6

    with nw.local(timeout=300) as client, ThreadPoolExecutor(WRITERS) as pool:
        docs = client.create_collection("docs", measure="bm25")
        docs.upsert(range(ITEMS), texts, {"shop": [n % 20 for n in range(ITEMS)]})
        cost(1, 0.1), cost(WRITERS, 0.5)  # The first writes load kernels.
        costs = {
            f"One durable upsert a call, {WRITERS} writers": cost(WRITERS, SECONDS),
            "One durable upsert a call, 1 writer": cost(1, SECONDS / 3),
        }
        assert len(docs) == next(ids)
    return costs


if __name__ == "__main__":
    print(json.dumps(_costs()))
