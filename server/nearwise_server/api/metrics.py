"""Prometheus metrics. No label holds a name, so they are few and reveal nothing of tenants."""

from collections import Counter
from collections.abc import Iterator

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from nearwise_server.api.admission import Admission, Call
from nearwise_server.api.grpc.listening import split_address
from nearwise_server.catalog.catalog import Catalog, Unreadable
from nearwise_server.catalog.graphs.stored_graph import StoredGraph
from nearwise_server.core.errors import CannotStart
from nearwise_server.core.memory import MemoryGuard

_SECONDS = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 5, 20, 100)


class Metrics(Collector):
    """Serves them over HTTP from when it is made."""

    def __init__(self, address: str, admission: Admission, memory: MemoryGuard) -> None:
        self._catalog: Catalog | None = None
        self._admission, self._memory = admission, memory
        self._calls = prometheus.Counter("nearwise_calls", "Calls ended.", ["method", "outcome"])
        self._seconds = prometheus.Histogram(
            "nearwise_call_seconds", "How long calls took.", ["method"], buckets=_SECONDS
        )
        self._bytes = prometheus.Counter(
            "nearwise_message_bytes", "Bytes of requests and replies.", ["method", "direction"]
        )
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        prometheus.REGISTRY.register(self)
        admission.observers.append(self._observe)
        host, port = split_address(address)
        try:
            self.port = prometheus.start_http_server(port, host)[0].server_port
        except OSError as error:
            raise CannotStart(f"cannot serve metrics on {address}: {error.strerror}") from None

    def watch(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def _observe(self, call: Call) -> None:
        self._calls.labels(call.method.name, call.outcome).inc()
        self._seconds.labels(call.method.name).observe(call.seconds)
        self._bytes.labels(call.method.name, "in").inc(call.request_bytes)
        self._bytes.labels(call.method.name, "out").inc(call.reply_bytes)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "nearwise_ready", "1 while it takes calls.", self._admission.is_open
        )
        yield GaugeMetricFamily(
            "nearwise_running_calls", "Calls under way.", self._admission.running
        )
        yield GaugeMetricFamily("nearwise_memory_limit_bytes", "The limit.", self._memory.limit)
        if self._catalog:
            yield from _catalog_gauges(self._catalog)


_BY_KIND = {
    "things": "Collections or graphs.",
    "damaged_things": "Those whose log is damaged.",
    "stored_bytes": "The size of their data.",
    "memory_bytes": "The memory of their data and indexes.",
}


def _catalog_gauges(catalog: Catalog) -> Iterator[GaugeMetricFamily]:
    revision, versions = catalog.snapshot()
    yield GaugeMetricFamily("nearwise_revision", "The latest write.", revision)
    yield GaugeMetricFamily("nearwise_cut_off", "1 while it cannot follow.", catalog.is_cut_off)
    totals: Counter[tuple[str, str]] = Counter()
    for (kind, _), version in versions.items():
        state = version.state
        values = 1, isinstance(state, Unreadable), state.stored_bytes, state.memory_bytes
        totals.update({(name, kind): value for name, value in zip(_BY_KIND, values, strict=True)})
    for name, meaning in _BY_KIND.items():
        gauge = GaugeMetricFamily(f"nearwise_{name}", meaning, labels=["kind"])
        for kind in catalog.kinds:
            gauge.add_metric([kind], totals[name, kind])
        yield gauge
    indexes = GaugeMetricFamily("nearwise_indexes", "Distance indexes.", labels=["state"])
    states = (version.state for version in versions.values())
    graphs = (state.graph for state in states if isinstance(state, StoredGraph))
    for name, count in Counter(graph.index.state for graph in graphs).items():
        indexes.add_metric([name], count)
    yield indexes
