"""The client, and the two ways to get one."""

import os
from collections.abc import Sequence
from typing import Self, TypeVar

from nearwise._operation import D
from nearwise._private_server import PrivateServer
from nearwise._services.admin import Admin
from nearwise._services.collections import Collections
from nearwise._services.compare import InlineComparisons
from nearwise._services.drift import Drift
from nearwise._services.duplicates import InlineDuplicates
from nearwise._services.graphs import Graphs
from nearwise._services.information import Information
from nearwise._services.recommenders import Recommenders
from nearwise._transport.blocking import Blocking, close_channels
from nearwise._transport.driver import GrpcDriver
from nearwise._transport.settings import (
    DEFAULT_ADDRESS,
    DEFAULT_RETRY_FOR,
    DEFAULT_TIMEOUT,
    Settings,
    Tls,
)

_Kind = TypeVar("_Kind", bound=GrpcDriver)


class BaseClient(
    InlineComparisons[D],
    Information[D],
    Drift[D],
    InlineDuplicates[D],
    Collections[D],
    Graphs[D],
    Recommenders[D],
    Admin[D],
):
    @property
    def address(self) -> str:
        return self._driver.settings.address

    @property
    def min_revision(self) -> int:
        """The revision of this client's latest write, which its reads wait for on any replica.

        Set it to another client's value to read that client's writes too.
        """
        return self._driver.min_revision

    @min_revision.setter
    def min_revision(self, revision: int) -> None:
        self._driver.min_revision = revision

    def __repr__(self) -> str:
        return f"<Client of {self.address}>"


class Client(BaseClient[Blocking]):
    """A connection to Nearwise, safe to share between threads. See `connect` and `local`."""

    def close(self) -> None:
        """Closes the connection, and stops the server if it is a private one."""
        self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    address: str | Sequence[str] = DEFAULT_ADDRESS,
    api_key: str | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    *,
    tls: Tls | bool = False,
    retry_for: float = DEFAULT_RETRY_FOR,
) -> Client:
    """Returns a client of the server at "host:port", or of a list of replicas, used in turn.

    `timeout` is the longest wait in seconds for an answer, or for the next part of a streamed one.
    A call that finds the server unavailable is repeated for up to `retry_for` seconds, and a
    repeated write is applied once. `tls` is True, or a `Tls` for private or mutual TLS.
    """
    return Client(Blocking(Settings(address, api_key, tls, retry_for)), timeout)


def local(path: str | os.PathLike[str] | None = None, timeout: float | None = None) -> Client:
    """Starts a private server for this process, and returns its client.

    The server keeps its data in the folder `path`, or in a temporary one. It stops when the
    client is closed or this process ends.
    """
    return Client(private_driver(Blocking, path), timeout)


def private_driver(kind: type[_Kind], path: str | os.PathLike[str] | None) -> _Kind:
    server = PrivateServer(path)
    driver = kind(Settings(server.address, server.api_key, tls=False, retry_for=DEFAULT_RETRY_FOR))
    driver.on_close = server.close
    if isinstance(driver, Blocking):
        server.channels.callback(close_channels, driver.pool)
    return driver
