"""What happens around every call: access, admission, decoding and errors."""

import logging
import re
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from nearwise_server.catalog.names import allowed_prefix
from nearwise_server.errors import (
    Cancelled,
    InvalidInput,
    Overloaded,
    PermissionDenied,
    Refusal,
    Unavailable,
)
from nearwise_server.rpc.access import Keyring
from nearwise_server.work import caller_is_waiting

_LONGEST_MESSAGE_BYTES = 2000  # gRPC may triple it by escaping, and drops a status above 8 KiB.

_log = logging.getLogger(__name__)


class _Internal(Refusal):
    status, reason = "INTERNAL", "INTERNAL"


class Gate:
    """Decides which calls may run."""

    def __init__(self, keyring: Keyring, max_calls: int) -> None:
        self.is_open = False
        self._keyring, self._max_calls = keyring, max_calls
        # A semaphore that never waits, at a tenth of the cost of `threading`'s.
        self._places: SimpleQueue[None] = SimpleQueue()
        for _ in range(max_calls):
            self.leave()

    def enter(self, context: grpc.ServicerContext, writes: bool) -> None:
        grant = self._keyring.grant_for(context.invocation_metadata())
        if writes and not grant.may_write:
            raise PermissionDenied("this API key is read-only")
        if not self.is_open:
            raise Unavailable("the server is starting")
        allowed_prefix.set(grant.prefix)
        caller_is_waiting.set(context.is_active)
        try:
            self._places.get_nowait()
        except Empty:
            raise Overloaded(f"the server is busy with {self._max_calls} calls") from None

    def leave(self) -> None:
        self._places.put(None)


class Endpoint:
    """One RPC.

    To gRPC every request is a stream of bytes. The wire is the same, but a call can then be turned
    away before its message is read, and a message that does not parse is the caller's fault.
    """

    _run: Callable[[Any], Any]

    def __init__(self, method: MethodDescriptor, gate: Gate) -> None:
        self._method, self._gate = method, gate
        self._request_type = GetMessageClass(method.input_type)
        self._takes_stream = method.client_streaming
        self._writes = method.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS

    def bind(self, handler: object) -> None:
        self._run = getattr(handler, re.sub("(?<=.)(?=[A-Z])", "_", self._method.name).lower())

    def rpc_handler(self) -> "grpc.RpcMethodHandler[bytes, bytes]":
        if self._method.server_streaming:
            return grpc.stream_stream_rpc_method_handler(self._replies)
        return grpc.stream_unary_rpc_method_handler(self._reply)

    def _reply(self, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        [reply] = self._replies(messages, context)
        return reply

    def _replies(self, messages: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        try:
            self._gate.enter(context, self._writes)
            try:
                result = self._run(self._request(messages))
                for reply in (result,) if isinstance(result, Message) else result:
                    yield reply.SerializeToString()
            finally:
                self._gate.leave()
        except Exception as error:
            _abort(context, self._refusal_for(error))

    def _request(self, messages: Iterator[bytes]) -> Message | Iterator[Message]:
        if self._takes_stream:
            return map(self._parse, messages)
        for message in messages:
            return self._parse(message)
        raise InvalidInput("the call has no request")

    def _parse(self, message: bytes) -> Message:
        try:
            return self._request_type.FromString(message)
        except DecodeError:
            raise InvalidInput(f"the request is not a {self._method.input_type.name}") from None

    def _refusal_for(self, error: Exception) -> Refusal:
        if isinstance(error, Refusal):
            return error
        if isinstance(error, grpc.RpcError):
            return Cancelled("the request was cut off")
        if isinstance(error, MemoryError):
            return Overloaded("the server has run out of memory")
        _log.error("%s failed", self._method.name, exc_info=error)
        return _Internal("internal error; the server's log has the details")


def _abort(context: grpc.ServicerContext, refusal: Refusal) -> NoReturn:
    message = str(refusal).encode()[:_LONGEST_MESSAGE_BYTES].decode(errors="ignore")
    context.set_trailing_metadata((("nearwise-reason", refusal.reason),))
    context.abort(grpc.StatusCode[refusal.status], message)
