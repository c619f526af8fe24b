"""What `--workers 2` does for small calls, and what PostgreSQL costs beside the embedded store."""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import grpc

import nearwise as nw
from benchmarks import corpora
from benchmarks.harness import Bench
from nearwise.v1.collection_service_pb2 import UpsertRequest
from nearwise.v1.search_service_pb2 import SearchRequest
from tests.support import postgres
from tests.support.servers import Serving, method_of

ITEMS, CALLERS, SECONDS, WRITES = 100_000, 16, 2.0, 200
# A worker gets whole connections, so each caller needs its own.
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]


def run(bench: Bench) -> None:
    if not postgres.IS_INSTALLED:
        print("skipped: it needs PostgreSQL's server programs and the extra `postgres`")
        return
    corpus = corpora.generated(ITEMS, 12, 40_000)
    items = {"weighting": "tfidf", "ids": range(ITEMS), "items": corpus.counts}
    with closing(postgres.Postgres()) as database:
        url = database.url("bench")
        with served(url, 1) as client:
            docs = client.create_collection("docs", **items)
            alone = loads(client.address)
            compare_writes(bench, docs, bench.client.create_collection("docs", **items))
        with served(url, 2) as client:
            for job, cost in loads(client.address).items():
                data = f"generated, {CALLERS} callers"
                bench.report(f"{job}, 2 workers", data, cost, {"1 worker": alone[job]})


@contextmanager
def served(url: str, workers: int) -> Iterator[nw.Client]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Serving(Path(folder), "--workers", str(workers), store=url) as server,
        nw.connect(server.wait_ready()) as client,
    ):
        yield client


def loads(address: str) -> dict[str, float]:
    def search(number: int) -> SearchRequest:
        return SearchRequest(collection="docs", id={"integer": number})

    def upsert(number: int) -> UpsertRequest:
        items = {"plain": [{"set": {"integers": [number]}}]}
        return UpsertRequest(collection="docs", ids={"integers": [number]}, items=items)

    jobs = {"One search a call": search, "One upsert a call": upsert}
    return {job: cost_a_call(address, request_for) for job, request_for in jobs.items()}


def cost_a_call(address: str, request_for: Callable[[int], object]) -> float:
    """Returns microseconds of the clock. Callers share the cores, so they only send ready bytes."""
    method = method_of(request_for(0))
    requests = [request_for(number).SerializeToString() for number in range(1000)]

    def call_until(end: float) -> int:
        with grpc.insecure_channel(address, OWN_CONNECTION) as channel:
            call = channel.unary_unary(f"/{method.containing_service.full_name}/{method.name}")
            done = 0
            while time.perf_counter() < end:
                call(requests[done % len(requests)], timeout=60)
                done += 1
        return done

    def once() -> float:
        start = time.perf_counter()
        calls = sum(pool.map(call_until, [start + SECONDS] * CALLERS))
        return (time.perf_counter() - start) / calls * 1e6

    with ThreadPoolExecutor(CALLERS) as pool:
        return min(once(), once())


def compare_writes(bench: Bench, shared: nw.Collection, embedded: nw.Collection) -> None:
    ours, alone = (
        bench.seconds(lambda c=c: [c.upsert([n], [{n}]) for n in range(WRITES)], 3) / WRITES * 1e6
        for c in (shared, embedded)
    )
    bench.report("One upsert a call, PostgreSQL", "generated, 1 caller", ours, {"embedded": alone})
