"""Prometheus metrics. No label holds a name, so they are few and reveal nothing of tenants."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

import prometheus_client as prometheus
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from nearwise_server.api.admission import Admission, Call
from nearwise_server.api.grpc.listening import split_address
from nearwise_server.catalog.catalog import Catalog, Unreadable
from nearwise_server.catalog.graphs.stored_graph import StoredGraph
from nearwise_server.core.errors import CannotStart
from nearwise_server.core.memory import budget

_SECONDS = (0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 5, 20, 100)


@dataclass(slots=True)
class _Totals:
    """Of one RPC. The library's counters would cost a batched search a third of its time."""

    outcomes: Counter[str] = field(default_factory=Counter)
    by_seconds: list[int] = field(default_factory=lambda: [0] * (len(_SECONDS) + 1))
    seconds: float = 0
    bytes_in: int = 0
    bytes_out: int = 0


class Metrics(Collector):
    """Serves them over HTTP from when it is made."""

    def __init__(self, address: str, admission: Admission) -> None:
        self._catalog: Catalog | None = None
        self._admission = admission
        self._totals: defaultdict[str, _Totals] = defaultdict(_Totals)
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
        totals = self._totals[call.method.name]
        totals.outcomes[call.outcome] += 1
        totals.by_seconds[bisect_left(_SECONDS, call.seconds)] += 1
        totals.seconds += call.seconds
        totals.bytes_in += call.request_bytes
        totals.bytes_out += call.reply_bytes

    def collect(self) -> Iterator[Metric]:
        yield from _call_metrics(self._totals.copy())
        is_ready = self._admission.is_open and not (self._catalog and self._catalog.is_reloading)
        yield GaugeMetricFamily("nearwise_ready", "1 while it takes calls.", is_ready)
        yield GaugeMetricFamily(
            "nearwise_running_calls", "Calls under way.", self._admission.running
        )
        yield GaugeMetricFamily("nearwise_memory_limit_bytes", "The limit.", budget.limit)
        yield GaugeMetricFamily("nearwise_data_limit_bytes", "Data's share.", budget.data_limit)
        yield GaugeMetricFamily(
            "nearwise_cache_bytes", "What can be evicted.", budget.cached_bytes()
        )
        if self._catalog:
            yield from _catalog_gauges(self._catalog)


def _call_metrics(by_method: dict[str, _Totals]) -> list[Metric]:
    calls = CounterMetricFamily("nearwise_calls", "Calls ended.", labels=["method", "outcome"])
    seconds = HistogramMetricFamily("nearwise_call_seconds", "Time taken.", labels=["method"])
    sizes = CounterMetricFamily(
        "nearwise_message_bytes", "Bytes of requests and replies.", labels=["method", "direction"]
    )
    bounds = [*(str(float(bound)) for bound in _SECONDS), "+Inf"]
    for method, totals in by_method.items():
        for outcome, count in dict(totals.outcomes).items():
            calls.add_metric([method, outcome], count)
        buckets = list(zip(bounds, accumulate(totals.by_seconds), strict=True))
        seconds.add_metric([method], buckets, totals.seconds)
        sizes.add_metric([method, "in"], totals.bytes_in)
        sizes.add_metric([method, "out"], totals.bytes_out)
    return [calls, seconds, sizes]


_BY_KIND = {
    "things": "Collections or graphs.",
    "damaged_things": "Those whose log is damaged.",
    "stored_bytes": "The size of their data.",
    "memory_bytes": "The memory that they hold, without the cache.",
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
