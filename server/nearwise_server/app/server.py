"""The server's life: listen, load, serve, drain."""

import asyncio
import logging
import threading
import time
from collections.abc import Coroutine
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import uvloop

from nearwise_server.api.auth import Keyring
from nearwise_server.api.dispatch import Dispatcher
from nearwise_server.api.grpc.listening import check_exposure
from nearwise_server.api.grpc.transport import GrpcTransport
from nearwise_server.api.metrics import Metrics
from nearwise_server.api.services import SERVICES
from nearwise_server.app.warm_up import warm_up_all
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.collection.text_file import TextFile
from nearwise_server.core.errors import CannotStart
from nearwise_server.core.memory import budget
from nearwise_server.core.settings import ServerSettings
from nearwise_server.shards.ray_runtime import sharding
from nearwise_server.store.location import describe, locate

if TYPE_CHECKING:
    from nearwise_server.api.http.transport import HttpTransport

_Result = TypeVar("_Result")

_log = logging.getLogger(__name__)


class Server:
    """Answers health checks as soon as it is made, and other calls after `load`.

    One of several workers listens only after `load`, or it would draw calls from the others.
    """

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._loaded = ExitStack()
        self._store_name, self._is_worker = describe(locate(settings.store)), settings.workers > 1
        keyring = Keyring(settings.api_key, settings.keys_file)
        check_exposure(settings, has_keys=len(keyring) > 0)
        # Starting Ray forks, which is safe only before gRPC has threads.
        self._shards = self._loaded.enter_context(sharding(settings))
        limit = settings.max_memory_mib and settings.max_memory_mib << 20
        self._loaded.enter_context(budget.limited_to(limit))
        self._loop = uvloop.new_event_loop()
        self._dispatcher = Dispatcher(keyring, settings.max_calls, self._loop)
        self._admission = self._dispatcher.admission
        threading.Thread(target=self._loop.run_forever, name="event-loop", daemon=True).start()
        self.address, self.http_address = settings.listen, settings.http
        self._http: HttpTransport | None = None
        self._on_loop(self._start(has_keys=len(keyring) > 0))
        self._metrics = Metrics(settings.metrics, self._admission) if settings.metrics else None
        fields = {"address": self.address, "metrics_port": self._metrics and self._metrics.port}
        _log.info(
            "starting",
            extra={"fields": fields | {"http": self.http_address, "store": self._store_name}},
        )

    def load(self) -> None:
        kinds = [service.kind for service in SERVICES if service.kind]
        kinds = self._shards.kinds(kinds) if self._shards else kinds
        location = locate(self._settings.store)
        TextFile.keep_in(location if isinstance(location, Path) else None)
        catalog = Catalog(
            self._settings.store,
            kinds,
            is_worker=self._is_worker,
            on_health=self._report_health,
        )
        self._loaded.callback(catalog.close)
        if not self._settings.private:
            warm_up_all()
        if self._shards:
            self._loaded.enter_context(self._shards.watching(catalog, not self._settings.private))
        backgrounds = {
            service: self._loaded.enter_context(closing(service.background(catalog)))
            for service in SERVICES
            if service.background
        }
        if self._metrics:
            self._metrics.watch(catalog)
        self._dispatcher.open(catalog, backgrounds)
        self._on_loop(self._set_serving(True))
        if self._is_worker:
            self._on_loop(self._listen())
        if not budget.make_room(0):
            _log.warning("the data does not fit --max-memory-mib; raise it, or delete or drop")
        _log.info("ready")

    def close(self) -> None:
        """Refuses new calls, lets running ones finish for a while, and closes the store."""
        self._admission.is_open = False
        self._on_loop(self._stop())
        self._dispatcher.close()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._loaded.close()

    def _report_health(self, is_healthy: bool) -> None:
        """Does not wait for the loop, which has stopped if the server is closing."""
        asyncio.run_coroutine_threadsafe(self._set_serving(is_healthy), self._loop)

    def _on_loop(self, coroutine: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self, has_keys: bool) -> None:
        self._grpc = GrpcTransport(self._dispatcher, self._settings)
        if self._settings.http:
            # Imported late, so that a server without HTTP starts sooner.
            from nearwise_server.api.http.transport import HttpTransport

            self._http = HttpTransport(self._dispatcher, self._settings, has_keys)
        await self._set_serving(False)
        if not self._is_worker:
            await self._listen()

    async def _listen(self) -> None:
        self.address = await self._grpc.listen()
        if self._http:
            try:
                self.http_address = await self._http.listen()
            except CannotStart:
                await self._stop()
                raise

    async def _set_serving(self, is_serving: bool) -> None:
        await self._grpc.set_serving(is_serving)
        if self._http:
            await self._http.set_serving(is_serving)

    async def _stop(self) -> None:
        drained = asyncio.ensure_future(self._drain())
        await asyncio.gather(self._grpc.stop(drained), *([self._http.stop()] if self._http else []))
        drained.cancel()

    async def _drain(self) -> None:
        deadline = time.monotonic() + self._settings.drain_seconds
        while self._admission.running and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
