"""The gRPC server, with the standard health and reflection services."""

import asyncio
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from nearwise_server.api.dispatch import Dispatcher
from nearwise_server.api.grpc import connection
from nearwise_server.api.grpc.endpoint import rpc_handler
from nearwise_server.api.grpc.listening import listen
from nearwise_server.api.services import METHODS, SERVICES
from nearwise_server.core.limits import REQUEST_BYTES
from nearwise_server.core.settings import ServerSettings

_OPTIONS = (
    ("grpc.max_receive_message_length", REQUEST_BYTES),
    # Clients may ping to notice a dead server, and are pinged so that a dead one frees its calls.
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.keepalive_time_ms", 60_000),
)
# For the last replies to leave. Streams that hold no work, such as a health watch, are then cut.
_FLUSH_SECONDS = 0.5


class GrpcTransport:
    """Made and used on the server's event loop, where an idle stream costs no thread."""

    def __init__(self, dispatcher: Dispatcher, settings: ServerSettings) -> None:
        self._settings = settings
        options = (*_OPTIONS, ("grpc.so_reuseport", int(settings.workers > 1)))
        self._server = grpc.aio.server(options=options)
        self._names: list[str] = []
        for service in SERVICES:
            methods = (method for method in METHODS if method.service is service)
            handlers = {each.descriptor.name: rpc_handler(dispatcher, each) for each in methods}
            self._add_service(service.descriptor.full_name, handlers)
        handlers = connection.connection_handlers(dispatcher, settings.workers)
        self._add_service(connection.SERVICE_NAME, handlers)
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        standard = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(self._names + standard, self._server)

    def _add_service(self, name: str, handlers: dict[str, Any]) -> None:
        self._names.append(name)
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(name, handlers)]
        )

    async def listen(self) -> str:
        """Returns the address, with the port that was chosen."""
        address = listen(self._server, self._settings)
        await self._server.start()
        return address

    async def set_serving(self, is_serving: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in ["", *self._names]:
            await self._health.set(name, statuses.SERVING if is_serving else statuses.NOT_SERVING)

    async def stop(self, drained: asyncio.Future[None]) -> None:
        """Takes no new call, and cuts whatever is left once `drained` is done."""
        await self._health.enter_graceful_shutdown()
        stopping = asyncio.ensure_future(self._server.stop(self._settings.drain_seconds))
        await asyncio.wait([stopping, drained], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([stopping], timeout=_FLUSH_SECONDS)
        await self._server.stop(0)
        await stopping
