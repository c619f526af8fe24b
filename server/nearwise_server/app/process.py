"""Runs a server as the whole job of a process: its logs, its signals and its exit."""

import gc
import json
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from queue import SimpleQueue

from nearwise_server.app.server import Server
from nearwise_server.app.supervisor import announce, supervise
from nearwise_server.core.errors import CannotStart, Refusal
from nearwise_server.core.settings import ServerSettings

# How long after its drain a server may take to close.
_CLOSING_SECONDS = 5

_log = logging.getLogger(__name__)


def serve(settings: ServerSettings) -> None:
    with _as_main(settings):
        if settings.workers > 1:
            supervise(settings, _work, _stop_requests(None))
        else:
            _run(settings, announce, _await_end_of_input if settings.private else None)


def _work(settings: ServerSettings, supervisor: Connection) -> None:
    def await_supervisor_exit() -> None:
        with suppress(ConnectionError):
            supervisor.poll(None)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with _as_main(settings):
        _run(settings, lambda bound: supervisor.send(bound.listen), await_supervisor_exit)


@contextmanager
def _as_main(settings: ServerSettings) -> Iterator[None]:
    _log_as_json(settings.log_level)
    try:
        yield
    except (CannotStart, Refusal, OSError) as error:
        sys.exit(f"error: {error}")


def _run(
    settings: ServerSettings,
    on_ready: Callable[[ServerSettings], None],
    await_parent_exit: Callable[[], None] | None,
) -> None:
    # A small call needs the interpreter several times, and would wait 5 ms for each.
    sys.setswitchinterval(0.001)
    gc.set_threshold(20_000)  # Loading makes many objects and little garbage.
    with closing(Server(settings)) as server:
        server.load()
        gc.freeze()  # Spares every later collection a walk over the libraries.
        stop = _stop_requests(await_parent_exit)
        on_ready(replace(settings, listen=server.address, http=server.http_address))
        _log.info("draining", extra={"fields": {"cause": stop.get()}})
        _exit_within(settings.drain_seconds + _CLOSING_SECONDS)


def _exit_within(seconds: float) -> None:
    """A thread inside a library cannot be stopped. The store is safe under any exit."""

    def exit_now() -> None:
        _log.warning("exiting before all work has stopped")
        os._exit(0)

    timer = threading.Timer(seconds, exit_now)
    timer.daemon = True
    timer.start()


def _await_end_of_input() -> None:
    while os.read(0, 4096):
        pass


class _JsonLines(logging.Formatter):
    """A record's `fields` go beside its message."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line | getattr(record, "fields", {}), default=str)


def _log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("nearwise_server").setLevel(level.upper())


def _stop_requests(await_parent_exit: Callable[[], None] | None) -> SimpleQueue[str]:
    requests: SimpleQueue[str] = SimpleQueue()  # Unlike an event, safe in a signal handler.

    def on_signal(number: int, _: object) -> None:
        requests.put(signal.Signals(number).name)

    def watch(wait: Callable[[], None]) -> None:
        wait()
        requests.put("its parent has gone")

    signal.signal(signal.SIGTERM, on_signal)
    # Ctrl-C at a terminal is meant for the parent of a private server or a worker.
    signal.signal(signal.SIGINT, signal.SIG_IGN if await_parent_exit else on_signal)
    if await_parent_exit:
        threading.Thread(target=watch, args=[await_parent_exit], daemon=True).start()
    return requests
