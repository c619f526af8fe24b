"""ConnectionService. Its calls are about the transport, so they stay on the event loop."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

import grpc

from nearwise.v1 import connection_service_pb2 as pb
from nearwise_server.api.auth import Grant
from nearwise_server.api.dispatch import Dispatcher
from nearwise_server.api.grpc.endpoint import headers_of, refuse
from nearwise_server.api.grpc.multiplex import Multiplexer
from nearwise_server.core.errors import Refusal

SERVICE_NAME: str = pb.DESCRIPTOR.services_by_name["ConnectionService"].full_name

_SNAPSHOT_SECONDS = 3600


def connection_handlers(dispatcher: Dispatcher, worker_count: int) -> dict[str, Any]:
    worker = pb.GetWorkerResponse(id=secrets.token_hex(8), worker_count=worker_count)

    async def multiplex(grant: Grant, context: Any) -> None:
        await Multiplexer(dispatcher, grant, context).serve()

    async def hold_snapshot(grant: Grant, context: Any) -> None:
        with dispatcher.snapshots[grant].hold() as name:
            await context.write(pb.HoldSnapshotResponse(id=name).SerializeToString())
            await asyncio.sleep(_SNAPSHOT_SECONDS)

    async def get_worker(_: Grant, context: Any) -> None:
        await context.write(worker.SerializeToString())

    def with_key(serve: Callable[[Grant, Any], Awaitable[None]]) -> Any:
        async def handle(_: object, context: Any) -> None:
            try:
                await serve(dispatcher.authenticate(headers_of(context)), context)
            except Refusal as refusal:
                refuse(context, refusal)

        return grpc.stream_stream_rpc_method_handler(handle)

    return {
        "Multiplex": with_key(multiplex),
        "HoldSnapshot": with_key(hold_snapshot),
        "GetWorker": with_key(get_worker),
    }
