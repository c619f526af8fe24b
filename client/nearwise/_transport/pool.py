"""A client's connections: one to each worker of each server, used in turn."""

import itertools
import math
import time
from collections.abc import Generator
from types import ModuleType
from typing import Any
from weakref import WeakSet

from nearwise._transport.rpcs import Rpc
from nearwise._transport.settings import Settings

# Long enough for the keepalive pings to find a silent server out, so that it then fails at once.
_REST_SECONDS = 8.0
_SURVEY_INTERVAL_SECONDS = 5.0
# The kernel deals connections out at random, so reaching every worker takes some tries.
_TRIES_PER_WORKER = 10


class Connection:
    def __init__(self, address: str, channel: Any) -> None:
        self.address, self.channel = address, channel
        self.resting_until = -math.inf
        self.stream: Any = None  # Its multiplexed stream, once calls have overlapped.
        self._bound: dict[Rpc, Any] = {}

    def caller(self, rpc: Rpc) -> Any:
        if (bound := self._bound.get(rpc)) is None:
            bound = self._bound[rpc] = rpc.bind(self.channel)
        return bound


class Pool:
    def __init__(self, settings: Settings, api: ModuleType) -> None:
        self._settings, self._api = settings, api
        self.opened: WeakSet[Connection] = WeakSet()
        self._connections = [self.open(address) for address in settings.addresses]
        self._turns = itertools.count()
        self._next_survey = -math.inf

    def open(self, address: str, *, one_server: bool = False) -> Connection:
        channel = self._settings.open_channel(self._api, address, one_server=one_server)
        connection = Connection(address, channel)
        self.opened.add(connection)
        return connection

    def next(self) -> Connection:
        """Passes over those that have failed lately, unless all have."""
        connections = self._connections
        if len(connections) == 1:
            return connections[0]
        now = time.monotonic()
        ready = [each for each in connections if each.resting_until < now] or connections
        return ready[next(self._turns) % len(ready)]

    def rest(self, address: str) -> bool:
        """Takes a server that has failed out of turn. Says whether another is left to try."""
        now = time.monotonic()
        for connection in self._connections:
            if connection.address == address:
                connection.resting_until = now + _REST_SECONDS
        # A connection that is made again may reach another worker.
        self._next_survey = min(self._next_survey, now + _SURVEY_INTERVAL_SECONDS)
        return any(each.resting_until < now for each in self._connections)

    def claim_survey(self) -> bool:
        """Says whether the caller should run `survey` now."""
        if self._next_survey == math.inf or time.monotonic() < self._next_survey:
            return False
        self._next_survey = math.inf
        return True

    def survey(self) -> Generator[Connection, Any, None]:
        """Connects to every worker. It is sent the `GetWorker` reply of each connection, or None.

        A connection that is left out closes once its calls have ended.
        """
        found = []
        for address in self._settings.addresses:
            known = [each for each in self._connections if each.address == address]
            by_worker: dict[str, Connection] = {}
            for tries in itertools.count(1):
                connection = known[tries - 1] if tries <= len(known) else self.open(address)
                if (worker := (yield connection)) is None:
                    by_worker.clear()
                    break
                by_worker.setdefault(worker.id, connection)
                wanted = worker.worker_count
                if len(by_worker) >= wanted or tries >= wanted * _TRIES_PER_WORKER:
                    break
            found += list(by_worker.values()) or known
        self._connections = found
