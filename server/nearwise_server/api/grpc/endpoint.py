"""Joins one RPC to the dispatcher: bytes in, bytes out, and a refusal as a status."""

from contextlib import aclosing
from functools import partial
from typing import Any

import grpc

from nearwise_server.api.dispatch import Dispatcher, Headers
from nearwise_server.api.services import Method
from nearwise_server.core.errors import Refusal


def rpc_handler(dispatcher: Dispatcher, method: Method) -> Any:
    """To gRPC every request is a stream of bytes.

    The wire is the same, but a call can then be turned away before its message is read, and a
    message that does not parse is the caller's fault.
    """

    async def reply(_: object, context: Any) -> bytes | None:
        try:
            return await dispatcher.reply(method, headers_of(context), partial(receive, context))
        except Refusal as refusal:
            refuse(context, refusal)
            return b""

    async def replies(_: object, context: Any) -> None:
        stream = dispatcher.replies(method, headers_of(context), partial(receive, context))
        try:
            async with aclosing(stream):
                async for data in stream:
                    await context.write(data)
        except Refusal as refusal:
            refuse(context, refusal)

    if method.streams_replies:
        return grpc.stream_stream_rpc_method_handler(replies)
    return grpc.stream_unary_rpc_method_handler(reply)


def headers_of(context: Any) -> Headers:
    return dict(context.invocation_metadata())


async def receive(context: Any) -> bytes | None:
    data = await context.read()
    return None if data is grpc.aio.EOF else data


def refuse(context: Any, refusal: Refusal) -> None:
    context.set_trailing_metadata((("nearwise-reason", refusal.reason),))
    context.set_code(grpc.StatusCode[refusal.status])
    context.set_details(str(refusal))
