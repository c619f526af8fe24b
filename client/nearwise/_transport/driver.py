"""What the drivers share: revisions, request ids and the rules of retrying."""

import os
import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.message import Message

from nearwise._errors import DeadlineExceeded, Error, Unavailable, translate
from nearwise._transport.exchange import SMALL_REQUEST_BYTES
from nearwise._transport.pool import Connection, Pool
from nearwise._transport.rpcs import Rpc, rpc_of
from nearwise._transport.settings import Settings
from nearwise._transport.steps import Steps, Stream
from nearwise.v1 import connection_service_pb2 as pb

GET_WORKER, HOLD_SNAPSHOT = rpc_of(pb.GetWorkerRequest), rpc_of(pb.HoldSnapshotRequest)
SURVEY_TIMEOUT = 5.0

_FIRST_DELAY = 0.05
_LONGEST_DELAY = 1.0
# A server that has never answered is more likely a wrong address than one that is restarting.
_FIRST_CONTACT_RETRY_FOR = 0.25


class Driver(ABC):
    """Runs operations."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.min_revision = 0
        self.closed = False
        self._revision_lock = threading.Lock()

    @abstractmethod
    def run(self, steps: Steps[Any], timeout: float | None) -> Any:
        """Runs an operation to its result."""

    @abstractmethod
    def iterate(self, stream: Stream[Any], timeout: float | None) -> Any:
        """Returns an iterator over a stream's values."""

    def prepare(self, request: Any) -> Rpc:
        """Returns a request's RPC, and makes a read wait for this client's writes."""
        self.check_open()
        rpc = rpc_of(request.__class__)
        if rpc.takes_min_revision:
            request.min_revision = self.min_revision
        return rpc

    def check_open(self) -> None:
        if self.closed:
            raise Error("the client is closed")

    def wrote(self, revision: int) -> None:
        with self._revision_lock:
            self.min_revision = max(self.min_revision, revision)


@dataclass(frozen=True)
class Route:
    """Where the calls of a split read go, so that they all see one snapshot."""

    connection: Connection
    headers: tuple[tuple[str, str], ...]


class GrpcDriver(Driver):
    """Runs operations over gRPC. A small call that has company joins a multiplexed stream."""

    pool: Pool

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.answered = False
        self.on_close: Callable[[], object] = lambda: None
        self._in_flight: set[Attempts] = set()
        self._last_stream: Any = None

    @abstractmethod
    def _new_stream(self, connection: Connection) -> Any: ...

    def _travels_with_others(self, rpc: Rpc, request: Message) -> bool:
        has_company = len(self._in_flight) > 1 and rpc.multiplex_field is not None
        return has_company and request.ByteSize() <= SMALL_REQUEST_BYTES

    def _stream(self, attempts: "Attempts") -> Any:
        """Returns the stream whose next message still has room, or else the next in turn."""
        connection = self._last_stream
        if not (connection and connection.stream.exchange.is_filling):
            connection = self.pool.next()
            if not (connection.stream and connection.stream.exchange.takes_calls):
                connection.stream = self._new_stream(connection)
            self._last_stream = connection
        attempts.address = connection.address
        return connection.stream

    def _route(self, attempts: "Attempts") -> Route:
        connection = self.pool.next()
        attempts.address = connection.address
        return Route(connection, self.settings.headers)

    def _snapshot_route(self, connection: Connection, held: pb.HoldSnapshotResponse) -> Route:
        return Route(connection, (*self.settings.headers, ("nearwise-snapshot", held.id)))


def new_request_id() -> str:
    return os.urandom(16).hex()


def upload_timeout(parts: Sequence[Message], timeout: float | None) -> float | None:
    """Gives each part the whole timeout: the server is silent until it has applied them all."""
    return timeout and timeout * len(parts)


class Attempts:
    """The attempts at one call. Any may be repeated: reads change nothing, and writes have ids."""

    address = ""  # Where the latest attempt went.
    _first_failure: float | None = None
    _delay = _FIRST_DELAY

    def __init__(self, driver: GrpcDriver, total: float | None, timeout: float | None) -> None:
        """`total` bounds all the attempts, and `timeout` is the longest wait for one reply."""
        self._driver = driver
        self._total, self._timeout = total, timeout
        self._start = time.monotonic()

    def time_left(self) -> float | None:
        return self._total and self._total - (time.monotonic() - self._start)

    def delay_after(self, failure: grpc.RpcError) -> float:
        """Returns how long to wait before the next attempt, or raises the call's error."""
        error = self.error(failure)
        if error.reason == "UNKNOWN_REVISION":
            # The store was wiped or restored, so the write that reads wait for will never show.
            self._driver.min_revision = 0
            return 0
        is_down = isinstance(error, Unavailable | DeadlineExceeded) and not error.reason
        if is_down and self._driver.pool.rest(self.address) and isinstance(error, Unavailable):
            return 0
        now = time.monotonic()
        self._first_failure = self._first_failure or now
        patience = self._driver.settings.retry_for
        if not self._driver.answered:
            patience = min(patience, _FIRST_CONTACT_RETRY_FOR)
        patience = min(patience - (now - self._first_failure), self.time_left() or patience)
        delay = self._delay * random.uniform(0.5, 1)
        self._delay = min(2 * self._delay, _LONGEST_DELAY)
        if not isinstance(error, Unavailable) or delay + _FIRST_DELAY > patience:
            raise error from None
        return delay

    def error(self, failure: grpc.RpcError) -> Error:
        self._driver.check_open()
        if failure.code() == grpc.StatusCode.DEADLINE_EXCEEDED and self._timeout:
            return DeadlineExceeded(
                f"the server did not answer within {self._timeout:g} s; "
                "allow more with timeout=... or .with_timeout(...)"
            )
        error = translate(failure, self._driver.settings.address)
        if error.reason:
            self._driver.answered = True
        return error
