"""Joins one RPC to its handler: bytes in, bytes out, and every failure as a clean status."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from nearwise_server.errors import Cancelled, InvalidInput, LimitExceeded, Refusal
from nearwise_server.rpc.gate import Call, Gate

_LONGEST_MESSAGE_BYTES = 2000  # gRPC may triple it by escaping, and drops a status above 8 KiB.

_log = logging.getLogger(__name__)


class _Internal(Refusal):
    status, reason = "INTERNAL", "INTERNAL"


class Endpoint:
    """To gRPC every request is a stream of bytes.

    The wire is the same, but a call can then be turned away before its message is read, and a
    message that does not parse is the caller's fault.
    """

    _run: Callable[[Any], Any]
    _gathers_parts: bool

    def __init__(self, method: MethodDescriptor, gate: Gate) -> None:
        self._method, self._gate = method, gate
        self._name = f"{method.containing_service.name}/{method.name}"
        self._request_type = GetMessageClass(method.input_type)
        self._writes = method.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS

    def bind(self, handler: object) -> None:
        self._run = getattr(handler, re.sub("(?<=.)(?=[A-Z])", "_", self._method.name).lower())
        self._gathers_parts = getattr(handler, "gathers_parts", True)

    def rpc_handler(self) -> "grpc.RpcMethodHandler[bytes, bytes]":
        if self._method.server_streaming:
            return grpc.stream_stream_rpc_method_handler(self._replies)
        return grpc.stream_unary_rpc_method_handler(self._reply)

    def _reply(self, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        [reply] = self._replies(messages, context)
        return reply

    def _replies(self, messages: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        call = Call(self._name)
        try:
            self._gate.enter(call, context, self._writes)
            result = self._run(self._request(call, messages))
            for reply in (result,) if isinstance(result, Message) else result:
                data = reply.SerializeToString()
                call.reply_bytes += len(data)
                yield data
            call.outcome = "OK"
        except Exception as error:
            refusal = self._refusal_for(error)
            call.outcome = refusal.reason
            _abort(context, refusal)
        finally:
            self._gate.leave(call)

    def _request(self, call: Call, messages: Iterator[bytes]) -> Message | Iterator[Message]:
        if self._method.client_streaming:
            return (self._parse(call, message) for message in messages)
        for message in messages:
            return self._parse(call, message)
        raise InvalidInput("the call has no request")

    def _parse(self, call: Call, message: bytes) -> Message:
        call.request_bytes += len(message)
        self._gate.make_room(call, call.request_bytes if self._gathers_parts else len(message))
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
            return LimitExceeded("this call needs more memory than the server has")
        _log.error("%s failed", self._name, exc_info=error)
        return _Internal("internal error; the server's log has the details")


def _abort(context: grpc.ServicerContext, refusal: Refusal) -> NoReturn:
    message = str(refusal).encode()[:_LONGEST_MESSAGE_BYTES].decode(errors="ignore")
    context.set_trailing_metadata((("nearwise-reason", refusal.reason),))
    context.abort(grpc.StatusCode[refusal.status], message)
