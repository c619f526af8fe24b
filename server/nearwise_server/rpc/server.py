"""The server's life: listen, load, serve, drain."""

import gc
import logging
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.errors import CannotStart
from nearwise_server.limits import REQUEST_BYTES
from nearwise_server.rpc.access import Grant, Keyring
from nearwise_server.rpc.calls import Endpoint, Gate
from nearwise_server.rpc.services import descriptor_of, module_of, service_names, warm_up
from nearwise_server.settings import ServerSettings

# Beyond those that run calls, for health checks and for turning calls away.
_SPARE_THREADS = 16
_OPTIONS = (
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", REQUEST_BYTES),
    # Clients may ping to notice a dead server, and are pinged so that a dead one frees its calls.
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.keepalive_time_ms", 60_000),
)

_log = logging.getLogger(__name__)


class Server:
    """Answers health checks as soon as it is made, and other calls after `load`."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._catalog: Catalog | None = None
        keyring = Keyring({settings.api_key: Grant()} if settings.api_key else {})
        self._gate = Gate(keyring, settings.max_calls)
        self._threads = ThreadPoolExecutor(settings.max_calls + _SPARE_THREADS, "call")
        self._server = grpc.server(self._threads, options=_OPTIONS)
        self._endpoints = {name: self._add_service(name) for name in service_names()}
        self._health = health.HealthServicer()
        self._full_names = [descriptor_of(name).full_name for name in self._endpoints]
        self._set_health(health_pb2.HealthCheckResponse.NOT_SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        standard = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(self._full_names + standard, self._server)
        self.address = self._listen()
        self._server.start()

    def load(self) -> None:
        modules = {name: module_of(name) for name in self._endpoints}
        kinds = [module.KIND for module in modules.values() if hasattr(module, "KIND")]
        if not self._settings.private:
            for name in modules:
                warm_up(name)
        self._catalog = Catalog(self._settings.store, kinds)
        for name, endpoints in self._endpoints.items():
            handler = modules[name].Handler(self._catalog)
            for endpoint in endpoints:
                endpoint.bind(handler)
        self._gate.is_open = True
        self._set_health(health_pb2.HealthCheckResponse.SERVING)

    def stop(self) -> None:
        """Refuses new calls, lets running ones finish for a while, and closes the store."""
        self._health.enter_graceful_shutdown()
        self._server.stop(self._settings.drain_seconds).wait()
        self._threads.shutdown()  # A handler may outlive its call.
        if self._catalog:
            self._catalog.close()

    def _add_service(self, name: str) -> list[Endpoint]:
        service = descriptor_of(name)
        endpoints = {method.name: Endpoint(method, self._gate) for method in service.methods}
        handlers = {name: endpoint.rpc_handler() for name, endpoint in endpoints.items()}
        self._server.add_registered_method_handlers(service.full_name, handlers)
        return list(endpoints.values())

    def _set_health(self, status: int) -> None:
        for name in ["", *self._full_names]:
            self._health.set(name, status)

    def _listen(self) -> str:
        listen = self._settings.listen
        try:
            port = self._server.add_insecure_port(listen)
        except RuntimeError:
            raise CannotStart(f"cannot listen on {listen}: is the port in use?") from None
        return f"{listen.rpartition(':')[0]}:{port}"


def serve(settings: ServerSettings) -> None:
    """Runs a server as the whole job of this process, until it is told to stop."""
    logging.basicConfig(level=logging.WARNING if settings.private else logging.INFO)
    # A small call needs the interpreter several times, and would wait 5 ms for each.
    sys.setswitchinterval(0.001)
    try:
        with ExitStack() as stack:
            server = Server(settings)
            stack.callback(server.stop)
            server.load()
            gc.freeze()  # Spares every later collection a walk over the libraries.
            stopping = _stop_signal(settings.private)
            print(f"listening on {server.address}", flush=True)
            stopping.wait()
            _log.info("draining")
    except CannotStart as error:
        sys.exit(f"nearwise: {error}")


def _stop_signal(private: bool) -> threading.Event:
    stopping = threading.Event()

    def watch_stdin() -> None:
        while os.read(0, 4096):
            pass
        stopping.set()

    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    # Ctrl-C at a terminal is meant for the parent of a private server.
    signal.signal(signal.SIGINT, signal.SIG_IGN if private else lambda *_: stopping.set())
    if private:
        threading.Thread(target=watch_stdin, daemon=True).start()
    return stopping
