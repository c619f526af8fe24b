"""Kills a server at random under concurrent writes, and compares what it kept with a model.

`python -m tests.soak` does it 200 times. The seed fixes the writes and the delays; what a kill
interrupts also depends on the scheduler.
"""

import argparse
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import nearwise as nw
from nearwise.v1 import collection_service_pb2 as pb
from nearwise_server.catalog import maintenance
from nearwise_server.store import store
from tests.support.postgres import store_for
from tests.support.servers import in_process, method_of, open_channel, outcome, start_call


class Writer:
    """Owns some data. `plan` gives a write and the model after it, and `read` the stored model."""

    def __init__(self, seed, model):
        self.random, self.model = random.Random(seed), model
        self.in_doubt = model  # What it is if the write that the kill cut off was committed.
        self.counts = Counter()

    def write(self, client):
        call, self.in_doubt = self.plan(client)
        call()
        self.model = self.in_doubt
        self.counts["acknowledged"] += 1

    def write_until_killed(self, client):
        try:
            while True:
                self.write(client)
                if self.random.random() < 0.2:
                    assert self.read(client) == self.model
        except nw.Unavailable as error:
            if error.reason:
                raise

    def check_recovery(self, client):
        found = self.read(client)
        assert found in (self.model, self.in_doubt), f"{type(self).__name__} lost or tore a write"
        if self.model != self.in_doubt:
            self.counts["cut off but kept" if found == self.in_doubt else "cut off"] += 1
        self.model = self.in_doubt = found


class Items(Writer):
    """Some of the items of a collection that other writers share."""

    def __init__(self, seed, owner):
        super().__init__(seed, {})
        self.owner = owner

    def item(self):
        return {f"f{self.random.randrange(40)}": self.random.randint(1, 9) for _ in range(5)}

    def plan(self, client):
        shared, model = client.collection("shared"), dict(self.model)
        ids = [
            f"{self.owner}{n}" for n in self.random.sample(range(150), self.random.randint(1, 60))
        ]
        stored, choice = [id for id in ids if id in model], self.random.random()
        if choice < 0.5 or not stored:
            model |= {id: self.item() for id in ids}
            metadata = [{"owner": self.owner}] * len(ids)
            return lambda: shared.upsert(ids, [model[id] for id in ids], metadata), model
        if choice < 0.8:
            item = self.item()
            model |= {id: dict(Counter(model[id]) + Counter(item)) for id in stored}
            return lambda: shared.update(stored, [item] * len(stored), "add"), model
        return lambda: shared.delete(ids), {id: model[id] for id in model.keys() - ids}

    def read(self, client):
        shared, query = client.collection("shared"), set(self.item())
        items = {id: item for id, item, _ in shared.scan() if id.startswith(self.owner)}
        if items:
            hits = shared.search(query, k=5, measure="jaccard", where={"owner": self.owner})
            scores = [len(query & set(item)) / len(query | set(item)) for item in items.values()]
            best = sorted(filter(None, scores), reverse=True)[:5]
            assert [score for score in hits.scores if score] == best
        return items


class Rebuilds(Writer):
    """A dense collection that is replaced whole, or dropped."""

    def plan(self, client):
        if self.model and self.random.random() < 0.2:
            return lambda: client.drop_collection("rebuilt"), None
        rng = np.random.default_rng(self.random.getrandbits(32))
        rows = rng.random((self.random.randint(1, 500), 32))
        contents = {"kind": "dense", "ids": range(len(rows)), "items": rows, "replace": True}
        return lambda: client.create_collection("rebuilt", **contents), rows.tobytes()

    def read(self, client):
        if "rebuilt" not in client.collections():
            return None
        items = sorted(client.collection("rebuilt").scan(), key=lambda item: item[0])
        return np.array([item for _, item, _ in items]).tobytes()


class Edges(Writer):
    def plan(self, client):
        graph = client.graph("edges")
        pairs = {(self.random.randrange(9), self.random.randrange(9, 18)) for _ in range(8)}
        if self.model and self.random.random() < 0.4:
            doomed = {min(self.model)} | (pairs & set(self.model))
            kept = {pair: self.model[pair] for pair in self.model.keys() - doomed}
            return lambda: graph.remove_edges(sorted(doomed)), kept
        edges = {pair: self.random.randint(1, 99) for pair in sorted(pairs)}
        triples = [(*pair, weight) for pair, weight in edges.items()]
        return lambda: graph.set_edges(triples), self.model | edges

    def read(self, client):
        edges = client.graph("edges").export().to_polars().rows()
        return {(source, target): weight for source, target, weight in edges}


class Counts(Writer):
    """Counts upwards, and repeats its last request after each kill: that must count once."""

    def add(self, client, number):
        one = {"weights": {"features": {"integers": [0]}, "values": [1]}}
        request = pb.UpdateRequest(
            collection="tally", ids={"integers": [0]}, items={"plain": [one]}
        )
        request.mode, request.request_id = pb.UPDATE_MODE_ADD, str(number)
        with open_channel(client.address) as channel:
            result = outcome(start_call(channel, method_of(request), [request]))
        if result != "OK":
            assert result.endswith("/None"), result
            raise nw.Unavailable

    def plan(self, client):
        return lambda: self.add(client, self.model + 1), self.model + 1

    def read(self, client):
        return sum(int(item[0]) for _, item, _ in client.collection("tally").scan())

    def check_recovery(self, client):
        last = self.in_doubt
        super().check_recovery(client)
        if last:
            self.add(client, last)
            self.model = self.in_doubt = last
            assert self.read(client) == last, "a repeated request was not applied exactly once"


def serve(folder, parent, settings):
    # Nearly every write is staged, and checkpoints and sweeps never pause, so kills hit them.
    store._INLINE_BYTES, maintenance._PAUSE_SECONDS = 1000, 0.002
    with in_process(folder, **settings) as server:
        parent.send(server.address)
        parent.poll(None)  # Until it is killed, or the parent has gone.


@contextmanager
def doomed_server(folder, **settings):
    """Forks from a process that has done the imports, which take most of a start."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([in_process.__module__])
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(store_for(folder), theirs, settings))
    process.start()
    theirs.close()
    try:
        with nw.connect(ours.recv(), timeout=120, retry_for=0) as client:
            yield process, client
    finally:
        process.kill()
        process.join()


def soak(folder, kills, seed):
    """Returns counts of what happened to the writes."""
    seeds, revision = random.Random(seed), 0
    writers = [Items(seeds.random(), owner) for owner in "abc"]
    writers += [
        Rebuilds(seeds.random(), None),
        Edges(seeds.random(), {}),
        Counts(seeds.random(), 0),
    ]
    for turn in range(kills + 1):
        with ThreadPoolExecutor(len(writers)) as pool, doomed_server(folder) as (process, client):
            client.min_revision = revision
            if turn == 0:
                client.create_collection("shared")
                client.create_collection("tally")
                client.create_graph("edges", directed=True, index_budget_bytes=0)
            for writer in writers:
                writer.check_recovery(client)
                writer.write(client)  # Loads its kernels, or the kill would find it idle.
            if turn == kills:
                break
            goal = totals(writers)["acknowledged"] + seeds.randint(1, 80)
            running = [pool.submit(writer.write_until_killed, client) for writer in writers]
            while totals(writers)["acknowledged"] < goal and not any(map(Future.done, running)):
                time.sleep(0.005)
            time.sleep(seeds.uniform(0, 0.01))
            assert process.is_alive()
            process.kill()
            for each in running:
                each.result()
            revision = client.min_revision
    return totals(writers)


def totals(writers):
    return sum((writer.counts for writer in writers), Counter())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        counts = soak(Path(folder), options.kills, options.seed)
    writes = ", ".join(f"{count:,} {fate}" for fate, count in counts.items())
    print(f"{options.kills} kills with seed {options.seed}: nothing lost. Writes: {writes}.")


if __name__ == "__main__":
    main()
