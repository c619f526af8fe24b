"""Callers that each make one call at a time: tasks, threads, and goroutines."""

import asyncio
import itertools
import json
import os
import subprocess
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


class Throughput(NamedTuple):
    rate: float  # Calls a second.
    p50: float  # Seconds.
    p99: float


class _Stopwatch:
    """Measures for `seconds`, after a quarter of that to settle."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._start = seconds, time.perf_counter() + seconds / 4
        self._latencies: list[float] = []

    def turns(self, first: int, step: int) -> Iterator[int]:
        """Yields one caller's numbers, and times what it does with each."""
        sent = time.perf_counter()
        for number in itertools.count(first, step):
            yield number
            if (now := time.perf_counter()) > self._start + self._seconds:
                return
            if now > self._start:
                self._latencies.append(now - sent)
            sent = now

    def result(self) -> Throughput:
        p50, p99 = np.percentile(self._latencies, [50, 99])
        return Throughput(len(self._latencies) / self._seconds, p50, p99)


def threads(call: Callable[[int], object], callers: int, seconds: float) -> Throughput:
    def run(caller: int) -> None:
        for number in stopwatch.turns(caller, callers):
            call(number)

    stopwatch = _Stopwatch(seconds)
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(run, range(callers)))
    return stopwatch.result()


async def tasks(
    call: Callable[[int], Awaitable[object]], callers: int, seconds: float
) -> Throughput:
    async def run(caller: int) -> None:
        for number in stopwatch.turns(caller, callers):
            await call(number)

    stopwatch = _Stopwatch(seconds)
    await asyncio.gather(*map(run, range(callers)))
    return stopwatch.result()


def goroutines(requests: list[str], callers: int, seconds: float, **flags: object) -> Throughput:
    flags |= {"callers": callers, "seconds": seconds}
    command = [_go_program(), *(f"-{name}={value}" for name, value in flags.items())]
    output = subprocess.check_output(command, input="\n".join(requests).encode())
    return Throughput(*json.loads(output))


@cache
def _go_program() -> Path:
    example, program = ROOT / "examples/interop/go", ROOT / "build/callers"
    subprocess.run(["buf", "generate", ROOT / "proto"], cwd=example, check=True)
    variables = os.environ | {"GO111MODULE": "off", "GOPATH": f"{example}/build:/usr/share/gocode"}
    source = Path(__file__).with_name("main.go")
    subprocess.run(["go", "build", "-o", program, source], env=variables, check=True)
    return program


@contextmanager
def writing(write: Callable[[int], object], per_second: int) -> Iterator[None]:
    """Starts each write on time, however long the earlier ones take."""

    def keep_time() -> None:
        started = time.perf_counter()
        for number in itertools.count():
            if stop.wait(started + number / per_second - time.perf_counter()):
                return
            writes.append(pool.submit(write, number))

    stop, writes = threading.Event(), []
    with ThreadPoolExecutor(17) as pool:
        pool.submit(keep_time)
        try:
            yield
        finally:
            stop.set()
    for each in writes:
        each.result()
