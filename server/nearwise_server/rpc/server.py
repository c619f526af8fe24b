"""The server's life: listen, load, serve, drain."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.limits import REQUEST_BYTES
from nearwise_server.memory import MemoryGuard
from nearwise_server.rpc.access import Keyring
from nearwise_server.rpc.endpoint import Endpoint
from nearwise_server.rpc.gate import Gate
from nearwise_server.rpc.listening import check_exposure, listen
from nearwise_server.rpc.metrics import Metrics
from nearwise_server.rpc.services import descriptor_of, module_of, service_names
from nearwise_server.rpc.warming import warm_up_all
from nearwise_server.settings import ServerSettings
from nearwise_server.shards.engine import sharding
from nearwise_server.store.location import describe, locate

# Beyond those that run calls, for health checks and for turning calls away.
_SPARE_THREADS = 16
_OPTIONS = (
    ("grpc.max_receive_message_length", REQUEST_BYTES),
    # Clients may ping to notice a dead server, and are pinged so that a dead one frees its calls.
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.keepalive_time_ms", 60_000),
)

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
        self._memory = MemoryGuard(settings.max_memory_mib and settings.max_memory_mib << 20)
        self._gate = Gate(keyring, settings.max_calls, self._memory)
        self._threads = ThreadPoolExecutor(settings.max_calls + _SPARE_THREADS, "call")
        options = (*_OPTIONS, ("grpc.so_reuseport", int(self._is_worker)))
        self._server = grpc.server(self._threads, options=options)
        self._endpoints = {name: self._add_service(name) for name in service_names()}
        self._full_names = [descriptor_of(name).full_name for name in self._endpoints]
        self._health = health.HealthServicer()
        self._set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        standard = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(self._full_names + standard, self._server)
        self.address = settings.listen if self._is_worker else self._listen()
        self._metrics = (
            Metrics(settings.metrics, self._gate, self._memory) if settings.metrics else None
        )
        fields = {"address": self.address, "metrics_port": self._metrics and self._metrics.port}
        _log.info("starting", extra={"fields": fields | {"store": self._store_name}})

    def load(self) -> None:
        modules = {name: module_of(name) for name in self._endpoints}
        kinds = [module.KIND for module in modules.values() if hasattr(module, "KIND")]
        kinds = self._shards.kinds(kinds) if self._shards else kinds
        catalog = Catalog(self._settings.store, kinds, self._memory)
        self._loaded.callback(catalog.close)
        if not self._settings.private:
            warm_up_all(list(modules))
        if self._shards:
            self._loaded.enter_context(self._shards.watching(catalog, not self._settings.private))
        handlers = [self._attach(name, module.Handler(catalog)) for name, module in modules.items()]
        if self._metrics:
            self._metrics.watch(catalog, handlers)
        self._gate.is_open = True
        self._set_health(health_pb2.HealthCheckResponse.SERVING)
        if self._is_worker:
            self._listen()
        _log.info("ready")

    def close(self) -> None:
        """Refuses new calls, lets running ones finish for a while, and closes the store."""
        self._gate.is_open = False
        self._health.enter_graceful_shutdown()
        self._server.stop(self._settings.drain_seconds).wait()
        self._threads.shutdown()  # A handler may outlive its call.
        self._loaded.close()

    def _listen(self) -> str:
        address = listen(self._server, self._settings)
        self._server.start()
        return address

    def _add_service(self, name: str) -> list[Endpoint]:
        service = descriptor_of(name)
        endpoints = {method.name: Endpoint(method, self._gate) for method in service.methods}
        handlers = {name: endpoint.rpc_handler() for name, endpoint in endpoints.items()}
        self._server.add_registered_method_handlers(service.full_name, handlers)
        return list(endpoints.values())

    def _attach(self, name: str, handler: object) -> object:
        if hasattr(handler, "close"):
            self._loaded.callback(handler.close)
        for endpoint in self._endpoints[name]:
            endpoint.bind(handler)
        return handler

    def _set_health(self, status: int) -> None:
        for name in ["", *self._full_names]:
            self._health.set(name, status)
