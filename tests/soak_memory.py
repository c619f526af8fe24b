"""Works a server hard under a small memory limit, and checks that its peak stays below the limit.

Each round fills the server until it refuses. Then refused writes, many measures and filters,
cancelled jobs and deletes all run at once, until the server is killed and restarted. The peak is
the kernel's own record, so this needs Linux.
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp

import nearwise as nw
from tests.soak import doomed_server

FEATURES, SET_SIZE, BATCH = 5000, 25, 20_000
MEASURES = [
    {"measure": "jaccard"},
    {"measure": "cosine", "weighting": "tfidf"},
    {"measure": "bm25"},
    {"measure": "js"},
    {"measure": "kl", "smoothing": nw.Additive(0.1)},
]
NGRAMS = nw.Analyzer("character", min_n=2, max_n=5)


def sets_of(ids):
    """Each id decides its own set, so the model is only the range of ids that are stored."""
    ids, band = np.asarray(ids, np.uint64)[:, None], FEATURES // SET_SIZE
    places = np.arange(SET_SIZE, dtype=np.uint64)
    mixed = (ids * np.uint64(SET_SIZE) + places) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(40)
    features = (places * np.uint64(band) + mixed % np.uint64(band)).astype(np.int32).ravel()
    offsets = np.arange(len(ids) + 1) * SET_SIZE
    return sp.csr_array((np.ones(len(features)), features, offsets), (len(ids), FEATURES))


def names_of(ids):
    return [f"item-{id}" for id in ids]


def random_texts(size, seed=0):
    """Returns so many bytes of text in which nearly every 5-gram is new."""
    letters = np.random.default_rng(seed).integers(97, 123, (size // 100, 100), np.uint8)
    return [row.tobytes().decode() for row in letters]


def peak_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) >> 10


@contextmanager
def limited_server(folder, limit):
    """Fails on leaving if the server has ever been above its limit."""
    with doomed_server(folder, max_memory_mib=limit) as (process, client):
        with nw.connect(client.address, timeout=120) as patient:  # It retries `OVERLOADED`.
            yield patient, process
        assert peak_mib(process) <= limit, f"a peak of {peak_mib(process)} MiB"


class Workload:
    """Keeps the ids from `first` up to `stop` in the collection "sets"."""

    def __init__(self, seed, batch=BATCH):
        self.random, self.batch = random.Random(seed), batch
        self.first = self.stop = 0

    def add(self, client):
        ids = range(self.stop, self.stop + self.batch)
        sets = client.create_collection("sets", measure="jaccard", exist_ok=True)
        sets.upsert(names_of(ids), sets_of(ids), pl.DataFrame({"n": ids}))
        self.stop = ids.stop

    def fill(self, client):
        with suppress(nw.LimitExceeded):
            while True:
                self.add(client)

    def delete(self, client, count):
        ids, self.first = range(self.first, self.first + count), self.first + count
        assert client.collection("sets").delete(names_of(ids)) == count

    def churn(self, client):
        if self.stop - self.first > 3 * self.batch:
            self.delete(client, self.batch)
        self.add(client)

    def search(self, client):
        """Each stored set is its own nearest, among those that pass a range filter."""
        ids = range(self.stop - 100, self.stop)
        low = ids.start - self.random.randint(0, 16) * (self.stop - self.first) // 40
        options = self.random.choice(MEASURES) | {"where": {"n": {"gte": low}}}
        found = client.collection("sets").search_many(sets_of(ids), k=3, **options)
        # Other threads may have deleted them by now.
        assert [hits.ids[0] for hits in found] == names_of(ids) or self.first > ids.start
        assert all(int(id[5:]) >= low for hits in found for id in hits.ids)

    def write_badly(self, client):
        with suppress(nw.InvalidInput):
            id = self.random.getrandbits(40)
            client.collection("sets").upsert([f"new-{id}"], [{id}], [{"n": "text"}])
            raise AssertionError("a field took two types")

    def write_too_much(self, client):
        texts = random_texts(3_000_000 * self.batch // BATCH, self.random.getrandbits(32))
        contents = {"ids": range(len(texts)), "items": texts}
        client.create_collection("grams", analyzer=NGRAMS, **contents)
        client.drop_collection("grams")

    def cancel_jobs(self, client):
        sets = client.collection("sets")
        with suppress(nw.DeadlineExceeded):
            if self.random.random() < 0.5:
                sets.with_timeout(0.3).cluster(50, "kmeans", measure="cosine")
        next(iter(sets.iter_join(k=10)))

    def check(self, client):
        sets, ids = client.collection("sets"), [self.first, self.stop - 1]
        assert len(sets) == self.stop - self.first
        assert [hits.ids for hits in sets.search_many(sets_of(ids), k=1)] == [
            [name] for name in names_of(ids)
        ]

    def mix(self, client, seconds):
        """Returns how often each task was done, and how often it was refused."""
        deadline = time.monotonic() + seconds

        def repeat(task, pause):
            counts = Counter()
            while not counts or time.monotonic() < deadline:
                try:
                    task(client)
                    counts[task.__name__] += 1
                except (nw.LimitExceeded, nw.Unavailable) as error:
                    if error.reason not in ("LIMIT_EXCEEDED", "OVERLOADED"):
                        raise
                    counts[f"{task.__name__} {error.reason}"] += 1
                time.sleep(pause)
            return counts

        pauses = [(self.search, 0), (self.search, 0), (self.write_badly, 0.02), (self.churn, 0.3)]
        pauses += [(self.write_too_much, 1), (self.cancel_jobs, 0.5)]
        with ThreadPoolExecutor(len(pauses)) as pool:
            return sum(pool.map(repeat, *zip(*pauses, strict=True)), Counter())


def rehearse(folder):
    """Compiles the kernels elsewhere, as the compiler needs more memory than these limits."""
    with doomed_server(folder / "rehearsal") as (_, client):
        small = Workload(0, batch=2000)
        small.add(client)
        small.add(client)
        small.delete(client, 1500)
        for options in MEASURES:
            client.collection("sets").search_many(sets_of(range(300)), k=3, **options)
        client.create_collection("grams", analyzer=NGRAMS, ids=[1], items=["text"])


def soak(folder, limit, rounds, seconds, seed):
    """Returns counts of what happened, and the highest peak."""
    workload, counts, peak = Workload(seed), Counter(), 0
    for turn in range(rounds + 1):
        with limited_server(folder, limit) as (client, process):
            if turn:
                workload.check(client)
            if turn < rounds:
                workload.fill(client)
                counts += workload.mix(client, seconds)
                workload.fill(client)
            peak = max(peak, peak_mib(process))
    return counts, peak


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak_memory", description=__doc__)
    parser.add_argument("--limit", type=int, default=500, help="in MiB")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=15, help="of each round")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rehearse(Path(folder))
        counts, peak = soak(Path(folder) / "store", **vars(options))
    tasks = ", ".join(f"{count:,} {task}" for task, count in sorted(counts.items()))
    print(f"{options.rounds} restarts: a peak of {peak} MiB under {options.limit}. Tasks: {tasks}.")


if __name__ == "__main__":
    main()
