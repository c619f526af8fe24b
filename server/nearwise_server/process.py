"""Runs a server as the whole job of a process: its logs, its signals and its exit."""

import gc
import json
import logging
import os
import signal
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime
from queue import SimpleQueue

from nearwise_server.errors import CannotStart, Refusal
from nearwise_server.rpc.server import Server
from nearwise_server.settings import ServerSettings

_log = logging.getLogger(__name__)


def serve(settings: ServerSettings) -> None:
    _log_as_json(settings.log_level)
    # A small call needs the interpreter several times, and would wait 5 ms for each.
    sys.setswitchinterval(0.001)
    gc.set_threshold(20_000)  # Loading makes many objects and little garbage.
    try:
        with closing(Server(settings)) as server:
            server.load()
            gc.freeze()  # Spares every later collection a walk over the libraries.
            stop = _stop_requests(settings.private)
            print(f"listening on {server.address}", flush=True)
            _log.info("draining", extra={"fields": {"cause": stop.get()}})
    except (CannotStart, Refusal, OSError) as error:
        sys.exit(f"error: {error}")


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


def _stop_requests(private: bool) -> SimpleQueue[str]:
    requests: SimpleQueue[str] = SimpleQueue()  # Unlike an event, safe in a signal handler.

    def on_signal(number: int, _: object) -> None:
        requests.put(signal.Signals(number).name)

    def watch_stdin() -> None:
        while os.read(0, 4096):
            pass
        requests.put("stdin closed")

    signal.signal(signal.SIGTERM, on_signal)
    # Ctrl-C at a terminal is meant for the parent of a private server.
    signal.signal(signal.SIGINT, signal.SIG_IGN if private else on_signal)
    if private:
        threading.Thread(target=watch_stdin, daemon=True).start()
    return requests
