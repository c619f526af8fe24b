"""Several server processes on one port. The kernel deals connections out among them."""

import logging
import multiprocessing
import socket
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue

from nearwise_server.api.grpc.listening import split_address
from nearwise_server.core.errors import CannotStart
from nearwise_server.core.memory import default_limit
from nearwise_server.core.settings import ServerSettings
from nearwise_server.store.location import locate
from nearwise_server.store.opening import held_for_workers

# Runs a worker. It sends its address once it takes calls, and drains when the other end closes.
Work = Callable[[ServerSettings, Connection], None]

_TICK_SECONDS = 0.2
_FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS = 0.2, 10.0

_log = logging.getLogger(__name__)


class _Worker:
    """One place in the pool, and the process that has it now."""

    def __init__(self, work: Work, settings: ServerSettings) -> None:
        self._work, self._settings = work, settings
        self._delay, self._restart_at = _FIRST_DELAY_SECONDS, 0.0
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork.
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=self._work, args=(self._settings, theirs))
        self.process.start()
        theirs.close()
        self.is_ready = False

    def attend(self) -> None:
        """Notes that it is ready or has died, or starts it again once that is due."""
        if self.pipe.closed:
            if time.monotonic() >= self._restart_at:
                self._start()
        elif self.pipe.poll():
            try:
                self.pipe.recv()
                self.is_ready, self._delay = True, _FIRST_DELAY_SECONDS
            except (EOFError, ConnectionError):
                self._bury()

    def _bury(self) -> None:
        self.pipe.close()
        self.process.join()
        fields = {"pid": self.process.pid, "exit_code": self.process.exitcode}
        _log.error("a worker has exited", extra={"fields": fields})
        self._restart_at = time.monotonic() + self._delay
        self._delay = min(2 * self._delay, _LONGEST_DELAY_SECONDS)


def announce(settings: ServerSettings) -> None:
    """Prints where the server listens. Programs that start one read these lines."""
    scheme = "https" if settings.tls_cert else "http"
    http = f"\nHTTP on {scheme}://{settings.http}" if settings.http else ""
    print(f"listening on {settings.listen}{http}", flush=True)


def supervise(settings: ServerSettings, work: Work, stop: SimpleQueue[str]) -> None:
    """Keeps the workers running until told to stop. All must come up the first time."""
    _check(settings)
    http = settings.http and _free_address(settings.http)
    settings = replace(settings, listen=_free_address(settings.listen), http=http)
    with held_for_workers(locate(settings.store)):
        _keep_running(settings, work, stop)


def _keep_running(settings: ServerSettings, work: Work, stop: SimpleQueue[str]) -> None:
    workers: list[_Worker] = []
    try:
        workers.extend(_Worker(work, _own(settings, n)) for n in range(settings.workers))
        while stop.empty() and not all(worker.is_ready for worker in workers):
            _attend(workers)
            if any(worker.pipe.closed for worker in workers):
                raise CannotStart("a worker did not start; its reason is above")
        if stop.empty():
            announce(settings)
        while stop.empty():
            _attend(workers)
    finally:
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.process.join()


def _attend(workers: list[_Worker]) -> None:
    wait([worker.pipe for worker in workers if not worker.pipe.closed], _TICK_SECONDS)
    for worker in workers:
        worker.attend()


def _check(settings: ServerSettings) -> None:
    if settings.ray or settings.shards:
        raise CannotStart("--workers cannot go with --ray: each worker would fill its own shards")
    if sys.platform != "linux":
        raise CannotStart("--workers needs Linux, which spreads a port's connections")


def _free_address(address: str) -> str:
    """Workers share their port, so they would not notice another server on it."""
    host, port = split_address(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return _with_port(address, probe.getsockname()[1])
    except OSError:
        raise CannotStart(f"cannot listen on {address}: is the port free?") from None


def _own(settings: ServerSettings, number: int) -> ServerSettings:
    """Each worker has a share of the memory, and the next port for its metrics."""
    total_mib, metrics = settings.max_memory_mib or default_limit() >> 20, settings.metrics
    if metrics and (port := split_address(metrics)[1]):
        metrics = _with_port(metrics, port + number)
    share_mib = max(total_mib // settings.workers, 1)
    return replace(settings, worker_number=number, max_memory_mib=share_mib, metrics=metrics)


def _with_port(address: str, port: int) -> str:
    return f"{address.rpartition(':')[0]}:{port}"
