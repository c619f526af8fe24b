"""How to reach a server, in the terms that gRPC takes."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import grpc

from nearwise._errors import InvalidInput

DEFAULT_ADDRESS = "localhost:50051"
DEFAULT_TIMEOUT = 30.0
DEFAULT_RETRY_FOR = 15.0
Pem: TypeAlias = str | os.PathLike[str] | bytes

_CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": 128 << 20,
    # gRPC's own retries skip requests above 256 KiB, so the drivers do them all.
    "grpc.enable_retries": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    # Otherwise a new client inherits the backoff of an older one's connection.
    "grpc.use_local_subchannel_pool": 1,
    "grpc.keepalive_time_ms": 60_000,
    "grpc.http2.max_pings_without_data": 0,
    # Reads a blocking stream on the caller's thread instead of starting one for each call.
    "SingleThreadedUnaryStream": 1,
}
_ROUND_ROBIN = json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})
# Only where another server can take over is a quick verdict worth a wrong one now and then.
_QUICK_TO_NOTICE_SILENCE = {
    "grpc.keepalive_time_ms": 1000,
    "grpc.keepalive_timeout_ms": 2000,
    "grpc.http2.ping_timeout_ms": 2000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.min_reconnect_backoff_ms": 2000,  # Despite its name, the time that connecting may take.
}


@dataclass(frozen=True)
class Tls:
    """TLS settings. Each file is given as a path, or as its PEM bytes.

    `ca` verifies the server; the default is the public roots. `certificate` and `key` identify
    this client, for mutual TLS. `server_name` is the name in the server's certificate, if the
    address does not show it.
    """

    ca: Pem | None = None
    certificate: Pem | None = None
    key: Pem | None = field(default=None, repr=False)
    server_name: str | None = None

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise InvalidInput("mutual TLS needs both certificate and key")


class Settings:
    def __init__(
        self,
        address: str | Sequence[str],
        api_key: str | None,
        tls: Tls | bool,
        retry_for: float,
    ) -> None:
        addresses = [address] if isinstance(address, str) else list(address)
        if not addresses or not all(addresses):
            raise InvalidInput("address is empty; write it as 'host:port'")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InvalidInput("api_key must be printable ASCII; look for a stray line break")
        for each in addresses if len(addresses) > 1 else ():
            if not (_host(each) and each.rpartition(":")[2].isdecimal()):
                raise InvalidInput(f"address {each!r} is not 'host:port'")
        self.addresses = list(dict.fromkeys(addresses))
        self.address = ", ".join(addresses)
        self.headers = (("authorization", f"Bearer {api_key}"),) if api_key else ()
        self.retry_for = retry_for
        self._options: dict[str, object] = dict(_CHANNEL_OPTIONS)
        self._credentials = self._secure(Tls() if tls is True else tls) if tls else None

    def _secure(self, tls: Tls) -> grpc.ChannelCredentials:
        if tls.server_name:
            self._options["grpc.default_authority"] = tls.server_name
        return grpc.ssl_channel_credentials(_read(tls.ca), _read(tls.key), _read(tls.certificate))

    def open_channel(self, api: ModuleType, address: str, *, one_server: bool) -> Any:
        """Opens a channel with `grpc` or `grpc.aio`, to one server or to all that a name has."""
        options = dict(self._options)
        if not one_server:
            options["grpc.service_config"] = _ROUND_ROBIN
        if len(self.addresses) > 1:
            options |= _QUICK_TO_NOTICE_SILENCE
        if _host(address) in ("localhost", "127.0.0.1", "::1"):
            options["grpc.enable_http_proxy"] = 0
        if self._credentials is None:
            return api.insecure_channel(address, list(options.items()))
        return api.secure_channel(address, self._credentials, list(options.items()))


def _read(pem: Pem | None) -> bytes | None:
    return pem if pem is None or isinstance(pem, bytes) else Path(pem).read_bytes()


def _host(address: str) -> str:
    return address.rpartition(":")[0].strip("[]")
