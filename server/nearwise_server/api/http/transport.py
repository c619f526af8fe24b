"""The HTTP server: uvicorn, on the event loop that gRPC also runs on."""

import asyncio
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from nearwise_server.api.dispatch import Dispatcher
from nearwise_server.api.grpc.listening import split_address
from nearwise_server.api.http.app import App
from nearwise_server.api.http.origins import Origins
from nearwise_server.core.array_allocator import meter_arrays
from nearwise_server.core.errors import CannotStart
from nearwise_server.core.settings import ServerSettings

_HEAD_BYTES = 64 << 10
_BACKLOG = 2048
# Longer than the minute for which most proxies keep a connection, so that they close first.
_KEEP_ALIVE_SECONDS = 75
# For the last replies to leave.
_FLUSH_SECONDS = 0.5
# They read and write JSON under the interpreter's lock, so more of them would only take turns.
_THREADS = 8


class _Protocol(HttpToolsProtocol):
    """Limits a request's headers, which httptools would gather without end and before any key."""

    _head_bytes: int | None = None  # None outside the headers.

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: Any) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > _HEAD_BYTES:
                self.send_400_response("The headers are too long.")


class HttpTransport:
    """Made and used on the server's event loop."""

    def __init__(self, dispatcher: Dispatcher, settings: ServerSettings, has_keys: bool) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(_THREADS, "json", meter_arrays)
        self._app = App(dispatcher, self._threads, Origins(settings, has_keys))
        authority = settings.tls_client_ca
        config = uvicorn.Config(
            self._app,
            http=_Protocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            workers=1,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            ssl_ca_certs=str(authority) if authority else None,
            ssl_cert_reqs=ssl.CERT_REQUIRED if authority else ssl.CERT_NONE,
        )
        self._server = uvicorn.Server(config)
        self._serving: asyncio.Task[None] | None = None

    async def listen(self) -> str:
        """Returns the address, with the port that was chosen."""
        address = self._settings.http or ""
        host, port = split_address(address)
        try:
            self._server.config.load()
            listener = socket.create_server(
                (host, port),
                family=socket.AF_INET6 if ":" in host else socket.AF_INET,
                backlog=_BACKLOG,
                reuse_port=self._settings.workers > 1,
            )
        except OSError as error:
            raise CannotStart(f"cannot serve HTTP on {address}: {error.strerror}") from None
        self._serving = asyncio.create_task(self._server.serve([listener]))
        return f"{address.rpartition(':')[0]}:{listener.getsockname()[1]}"

    async def set_serving(self, is_serving: bool) -> None:
        self._app.is_serving = is_serving

    async def stop(self) -> None:
        """Takes no new connection, and cuts the requests that outlast the drain."""
        self._server.should_exit = True
        if self._serving:
            patience = self._settings.drain_seconds + _FLUSH_SECONDS
            await asyncio.wait([self._serving], timeout=patience)
            state = self._server.server_state
            for task in state.tasks:
                task.cancel()
            for connection in list(state.connections):
                connection.transport.abort()
            await self._serving
        self._threads.shutdown(wait=False, cancel_futures=True)
