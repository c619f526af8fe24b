"""The calls in flight on one multiplexed stream. The drivers move its messages."""

import time
from collections.abc import Iterator
from typing import Any

import grpc

from nearwise._transport.rpcs import Rpc, rpc_of
from nearwise.v1 import connection_service_pb2 as pb

MULTIPLEX = rpc_of(pb.MultiplexRequest)
# A larger request gains nothing from company, and would hold up the others.
SMALL_REQUEST_BYTES = 64 << 10
# A full message stays within the server's 4 MiB, and leaves the next calls to another worker.
CALLS_PER_MESSAGE = 32
IDLE_SECONDS = 1.0
# Streams are replaced, so that the servers behind one name or one proxy share a client's calls.
_LIFE_SECONDS = 5.0


class CallFailure(grpc.RpcError):
    """How one multiplexed call has failed, in the shape of gRPC's own errors."""

    def __init__(self, status: grpc.StatusCode, message: str = "", reason: str = "") -> None:
        self._status, self._message, self._reason = status, message, reason

    def code(self) -> grpc.StatusCode:
        return self._status

    def details(self) -> str:
        return self._message

    def trailing_metadata(self) -> Any:
        return [("nearwise-reason", self._reason)]


class Exchange:
    """Not safe across threads. A waiter is whatever the driver wakes when its call has ended."""

    def __init__(self) -> None:
        self._expires = time.monotonic() + _LIFE_SECONDS
        self._last_tag = 0
        self._in_flight: dict[int, tuple[Any, Rpc, list[Any]]] = {}
        self._unsent: list[pb.MultiplexRequest] = []
        self._room = 0

    @property
    def takes_calls(self) -> bool:
        return time.monotonic() < self._expires

    @property
    def is_filling(self) -> bool:
        """Whether a message is about to leave that has room for another call."""
        return self._room > 0 and self.takes_calls

    def add(self, rpc: Rpc, request: Any, waiter: Any) -> int:
        self._last_tag = tag = self._last_tag + 1
        self._in_flight[tag] = waiter, rpc, []
        self._open_message().calls.add(tag=tag, **{str(rpc.multiplex_field): request})
        return tag

    def cancel(self, tag: int) -> None:
        if self._in_flight.pop(tag, None):
            self._open_message().cancelled.append(tag)

    def take_unsent(self) -> list[pb.MultiplexRequest]:
        unsent, self._unsent, self._room = self._unsent, [], 0
        return unsent

    def retire_if_idle(self) -> bool:
        """Says whether the stream should end now."""
        if self._in_flight or self._unsent:
            return False
        self._expires = 0
        return True

    def receive(self, message: pb.MultiplexResponse) -> Iterator[tuple[Any, Any]]:
        """Yields the waiter of each call that has ended, with its reply, replies or failure."""
        for tagged in message.replies:
            if (call := self._in_flight.pop(tagged.tag, None)) is None:
                continue
            waiter, rpc, parts = call
            field = tagged.WhichOneof("reply")
            if field == "failure":
                yield waiter, self._failure(tagged.failure)
            elif not rpc.streams_replies:
                yield waiter, getattr(tagged, str(field))
            else:
                parts += [getattr(tagged, field)] if field else []
                if tagged.more:
                    self._in_flight[tagged.tag] = call
                else:
                    yield waiter, parts

    def end(self, cause: Any) -> Iterator[tuple[Any, CallFailure]]:
        """Fails the calls that are left when the stream ends, with its error if it has one."""
        self._expires, left, self._in_flight = 0, self._in_flight, {}
        status, message, reason = grpc.StatusCode.UNAVAILABLE, "the stream has ended", ""
        if isinstance(cause, grpc.RpcError):
            trailers: Any = cause.trailing_metadata() or ()
            reason = dict(iter(trailers)).get("nearwise-reason", "")
            status, message = cause.code(), cause.details() or ""
        return ((waiter, CallFailure(status, message, reason)) for waiter, *_ in left.values())

    def _open_message(self) -> pb.MultiplexRequest:
        if not self._room:
            self._unsent.append(pb.MultiplexRequest())
            self._room = CALLS_PER_MESSAGE
        self._room -= 1
        return self._unsent[-1]

    def _failure(self, failure: pb.Failure) -> CallFailure:
        if failure.reason == "UNAVAILABLE":  # The server may be stopping.
            self._expires = 0
        return CallFailure(grpc.StatusCode[failure.status], failure.message, failure.reason)
