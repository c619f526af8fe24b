"""What the two drivers share: finding RPCs, revisions, request ids and the rules of retrying."""

import os
import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor_pb2 import ServiceDescriptorProto
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from nearwise._errors import DeadlineExceeded, Error, Unavailable, translate
from nearwise._transport.settings import Settings
from nearwise._transport.steps import Steps, Stream

_FIRST_DELAY = 0.05
_LONGEST_DELAY = 1.0
# A server that has never answered is more likely a wrong address than one that is restarting.
_FIRST_CONTACT_RETRY_FOR = 0.25


@dataclass(frozen=True)
class Rpc:
    invoke: Callable[..., Any]
    streams_replies: bool
    takes_min_revision: bool


class Driver(ABC):
    """Runs operations over one channel."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.min_revision = 0
        self.answered = False
        self.closed = False
        self.on_close: Callable[[], object] = lambda: None
        self._rpcs: dict[type[Message], Rpc] = {}
        self._revision_lock = threading.Lock()

    @property
    @abstractmethod
    def channel(self) -> Any: ...

    @abstractmethod
    def run(self, steps: Steps[Any], timeout: float | None) -> Any:
        """Runs an operation to its result."""

    @abstractmethod
    def iterate(self, stream: Stream[Any], timeout: float | None) -> Any:
        """Returns an iterator over a stream's values."""

    @abstractmethod
    def close(self) -> Any: ...

    def prepare(self, request: Any) -> Rpc:
        """Returns a request's RPC, and makes a read wait for this client's writes."""
        self.check_open()
        rpc = self._rpcs.get(type(request))
        if rpc is None:
            rpc = self._rpcs[type(request)] = _find_rpc(self.channel, request)
        if rpc.takes_min_revision:
            request.min_revision = self.min_revision
        return rpc

    def check_open(self) -> None:
        if self.closed:
            raise Error("the client is closed")

    def wrote(self, revision: int) -> None:
        with self._revision_lock:
            self.min_revision = max(self.min_revision, revision)


def _find_rpc(channel: Any, request: Any) -> Rpc:
    """Finds the one RPC that takes this type of request."""
    (service,) = request.DESCRIPTOR.file.services_by_name.values()
    (method,) = (each for each in service.methods if each.input_type is request.DESCRIPTOR)
    described = ServiceDescriptorProto()
    service.CopyToProto(described)
    shape = described.method[method.index]
    sides = (
        "stream" if side else "unary" for side in (shape.client_streaming, shape.server_streaming)
    )
    invoke = getattr(channel, "_".join(sides))(
        f"/{service.full_name}/{method.name}",
        type(request).SerializeToString,
        GetMessageClass(method.output_type).FromString,
    )
    return Rpc(invoke, shape.server_streaming, "min_revision" in request.DESCRIPTOR.fields_by_name)


def new_request_id() -> str:
    return os.urandom(16).hex()


def upload_timeout(parts: Sequence[Message], timeout: float | None) -> float | None:
    """Gives each part the whole timeout: the server is silent until it has applied them all."""
    return timeout and timeout * len(parts)


def timed_out(timeout: float | None) -> DeadlineExceeded:
    return DeadlineExceeded(
        f"the server did not answer within {timeout or 0:g} s; "
        "allow more with timeout=... or .with_timeout(...)"
    )


class Attempts:
    """The attempts at one call. Any may be repeated: reads change nothing, and writes have ids."""

    def __init__(self, driver: Driver, timeout: float | None) -> None:
        self._driver = driver
        self._timeout = timeout
        self._start = time.monotonic()
        self._first_failure: float | None = None
        self._delay = _FIRST_DELAY

    def time_left(self) -> float | None:
        return self._timeout and self._timeout - (time.monotonic() - self._start)

    def delay_after(self, failure: grpc.RpcError) -> float:
        """Returns how long to wait before the next attempt, or raises the call's error."""
        error = self.error(failure)
        if error.reason == "UNKNOWN_REVISION":
            # The store was wiped or restored, so the write that reads wait for will never show.
            self._driver.min_revision = 0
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
            return timed_out(self._timeout)
        error = translate(failure, self._driver.settings.address)
        if error.reason:
            self._driver.answered = True
        return error
