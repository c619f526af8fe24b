"""Servers for tests to start, on loopback, and raw calls to them."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import grpc
from google.protobuf.message_factory import GetMessageClass

from nearwise_server.api import services
from nearwise_server.app.server import Server
from nearwise_server.core.settings import ServerSettings
from tests.support.postgres import store_for

NEARWISE = [sys.executable, "-c", "from nearwise_cli.main import main; main()"]
METHODS = [method.descriptor for method in services.METHODS]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return result


def unloaded(store, listen="127.0.0.1:0", drain_seconds=0, **settings):
    settings = ServerSettings(
        listen, store_for(store), drain_seconds=drain_seconds, private=True, **settings
    )
    return closing(Server(settings))


@contextmanager
def in_process(store, **settings):
    with unloaded(store, **settings) as server:
        server.load()
        yield server


class Serving:
    """`nearwise serve` as a process. It may not be ready yet."""

    def __init__(self, folder, *options, store=None, command=NEARWISE, **variables):
        self._log = folder / "log"
        address = ["--listen", "127.0.0.1:0", "--store", store or store_for(folder / "store")]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "serve", *address, *options],
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | variables,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def wait_ready(self):
        line = self.process.stdout.readline().decode()
        assert line.startswith("listening on "), self.log_text()
        return line.split()[-1]

    def log_text(self):
        return self._log.read_text()

    def logged(self, message):
        lines = [json.loads(line) for line in self.log_text().split("\n")[:-1] if line[:1] == "{"]
        return [line for line in lines if line["message"] == message]


def open_channel(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


def method_of(request):
    return next(method for method in METHODS if method.input_type is request.DESCRIPTOR)


def start_call(channel, method, parts, key=None, timeout=60):
    """Starts any RPC with a stream of messages or bytes, and returns the stream of its replies."""
    call = channel.stream_stream(
        f"/{method.containing_service.full_name}/{method.name}",
        lambda part: part if isinstance(part, bytes) else part.SerializeToString(),
        GetMessageClass(method.output_type).FromString,
    )
    return call(iter(parts), timeout, [("authorization", f"Bearer {key}")] if key else None)


def outcome(call):
    """Reads a call to its end, and returns "OK" or "STATUS/REASON"."""
    try:
        for _ in call:
            pass
    except grpc.RpcError as error:
        return f"{error.code().name}/{dict(error.trailing_metadata() or ()).get('nearwise-reason')}"
    return "OK"
