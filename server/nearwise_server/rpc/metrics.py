"""Prometheus metrics. No label holds a name, so they are few and reveal nothing of tenants."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from nearwise_server.catalog.catalog import Catalog, Unreadable
from nearwise_server.errors import CannotStart
from nearwise_server.memory import MemoryGuard
from nearwise_server.rpc.gate import Call, Gate
from nearwise_server.rpc.listening import split_address

_SECONDS = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 5, 20, 100)


class Metrics(Collector):
    """Serves them over HTTP from when it is made."""

    def __init__(self, address: str, gate: Gate, memory: MemoryGuard) -> None:
        self._catalog: Catalog | None = None
        self._handlers: list[Any] = []
        self._gate, self._memory = gate, memory
        self._calls = prometheus.Counter("nearwise_calls", "Calls ended.", ["method", "outcome"])
        self._seconds = prometheus.Histogram(
            "nearwise_call_seconds", "How long calls took.", ["method"], buckets=_SECONDS
        )
        self._bytes = prometheus.Counter(
            "nearwise_message_bytes", "Bytes of requests and replies.", ["method", "direction"]
        )
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        prometheus.REGISTRY.register(self)
        gate.observers.append(self._observe)
        host, port = split_address(address)
        try:
            self.port = prometheus.start_http_server(port, host)[0].server_port
        except OSError as error:
            raise CannotStart(f"cannot serve metrics on {address}: {error.strerror}") from None

    def watch(self, catalog: Catalog, handlers: list[Any]) -> None:
        self._catalog, self._handlers = catalog, handlers

    def _observe(self, call: Call) -> None:
        self._calls.labels(call.method, call.outcome).inc()
        self._seconds.labels(call.method).observe(call.seconds)
        self._bytes.labels(call.method, "in").inc(call.request_bytes)
        self._bytes.labels(call.method, "out").inc(call.reply_bytes)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("nearwise_ready", "1 while it takes calls.", self._gate.is_open)
        yield GaugeMetricFamily("nearwise_running_calls", "Calls under way.", self._gate.running)
        yield GaugeMetricFamily("nearwise_memory_limit_bytes", "The limit.", self._memory.limit)
        if self._catalog:
            yield from _catalog_gauges(self._catalog)
        indexes = GaugeMetricFamily("nearwise_indexes", "Distance indexes.", labels=["state"])
        for handler in self._handlers:
            for state, count in getattr(handler, "index_states", dict)().items():
                indexes.add_metric([state], count)
        yield indexes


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
