"""What a suite gets: a client, the data folder, a stopwatch and the table of results."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import nearwise as nw


@dataclass(frozen=True)
class Result:
    job: str
    data: str
    unit: str
    ours: float
    peers: dict[str, float]
    target: float | None
    note: str = ""

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("a second")

    @property
    def ratio(self) -> float | None:
        """Against the best peer, so that above 1 is a win."""
        if not self.peers:
            return None
        figures = self.peers.values()
        return self.ours / max(figures) if self.is_rate else min(figures) / self.ours

    @property
    def verdict(self) -> str:
        if self.target is None or self.ratio is None:
            return ""
        return f"{self.target:.2g}, {'MISSED' if self.ratio < self.target else 'met'}"

    def cells(self) -> list[str]:
        peers = sorted(self.peers.items(), key=lambda peer: peer[1], reverse=self.is_rate)
        note = f" ({self.note})" if self.note else ""
        return [
            self.job,
            self.data,
            f"{_figure(self.ours)} {self.unit}".strip() + note,
            "; ".join(f"{name} {_figure(cost)}" for name, cost in peers),
            "" if self.ratio is None else _figure(self.ratio),
        ]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass
class Bench:
    client: nw.Client  # A private server, reached over gRPC on loopback.
    data: Path | None  # The folder of real data; without one, suites generate theirs.
    results: list[Result] = field(default_factory=list)

    @staticmethod
    def seconds(call: Callable[[], object], repeats: int = 5, budget: float = 2.0) -> float:
        """Returns the best of several timings, stopping early once `budget` seconds are spent."""
        timings: list[float] = []
        while len(timings) < repeats and sum(timings) < budget:
            start = time.perf_counter()
            call()
            timings.append(time.perf_counter() - start)
        return min(timings)

    def report(
        self,
        job: str,
        data: str,
        ours: float,
        peers: dict[str, float] | None = None,
        target: float | None = None,
        unit: str = "µs",
        note: str = "",
    ) -> None:
        """Records one row of costs, or of rates "a second". `target` is the least ratio wanted.

        "Within 3 times of X" is a target of 1 / 3 with X as the peer. Without peers the row is a
        plain figure.
        """
        result = Result(job, data, unit, ours, peers or {}, target, note)
        self.results.append(result)
        print(" | ".join([*result.cells(), result.verdict]), flush=True)
