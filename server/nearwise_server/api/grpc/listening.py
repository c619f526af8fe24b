"""Where the server listens, and with what protection."""

import ipaddress
import re

import grpc

from nearwise_server.core.errors import CannotStart
from nearwise_server.core.settings import ServerSettings


def split_address(address: str) -> tuple[str, int]:
    """Returns the host, without the brackets of an IPv6 address, and the port."""
    parts = re.fullmatch(r"(?:([\w.-]+)|\[([\w:.%]+)\]):([0-9]{1,5})", address)
    if not parts or int(parts[3]) > 65535:
        raise CannotStart(f"{address!r} is not an address such as 127.0.0.1:50051")
    return parts[1] or parts[2], int(parts[3])


def check_exposure(settings: ServerSettings, has_keys: bool) -> None:
    for address in [settings.listen, settings.http] if settings.http else [settings.listen]:
        host, _ = split_address(address)
        if not (has_keys or settings.allow_anonymous or is_loopback(host)):
            raise CannotStart(
                f"{address} can be reached from other machines; "
                "set NEARWISE_API_KEY or --keys-file, or pass --allow-anonymous"
            )


def listen(server: grpc.aio.Server, settings: ServerSettings) -> str:
    """Binds the port, and returns the address with the port that was chosen."""
    address, credentials = settings.listen, _credentials(settings)
    try:
        if credentials:
            port = server.add_secure_port(address, credentials)
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        tls = ", and do the certificate and its key match" if credentials else ""
        raise CannotStart(f"cannot listen on {address}: is the port free{tls}?") from None
    return f"{address.rpartition(':')[0]}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _credentials(settings: ServerSettings) -> grpc.ServerCredentials | None:
    files = settings.tls_key, settings.tls_cert, settings.tls_client_ca
    if not any(files):
        return None
    key, certificate, authority = (file.read_bytes() if file else None for file in files)
    if not key or not certificate:
        raise CannotStart("TLS needs both --tls-cert and --tls-key")
    if authority == b"":
        raise CannotStart(f"{settings.tls_client_ca} is empty")
    return grpc.ssl_server_credentials([(key, certificate)], authority, authority is not None)
