"""The whole client under asyncio: await each call, and use `async for` on each iterator.

async with nw.aio.connect("localhost:50051") as client:
    docs = await client.collection("docs")
    hits = await docs.search("sparse vectors")
"""

import os
from collections.abc import Generator, Sequence
from typing import Any, Self, TypeAlias

from nearwise._client import BaseClient, private_driver
from nearwise._services import collections, graphs, recommenders
from nearwise._transport.asynchronous import Asyncio
from nearwise._transport.settings import (
    DEFAULT_ADDRESS,
    DEFAULT_RETRY_FOR,
    DEFAULT_TIMEOUT,
    Settings,
    Tls,
)

__all__ = ["Client", "Collection", "Graph", "Recommender", "connect", "local"]

Collection: TypeAlias = collections.Collection[Asyncio]
Graph: TypeAlias = graphs.Graph[Asyncio]
Recommender: TypeAlias = recommenders.Recommender[Asyncio]


class Client(BaseClient[Asyncio]):
    """A connection to Nearwise, for the tasks of one event loop. Awaiting it gives itself."""

    async def close(self) -> None:
        """Closes the connection, and stops the server if it is a private one."""
        await self._driver.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()


def connect(
    address: str | Sequence[str] = DEFAULT_ADDRESS,
    api_key: str | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    *,
    tls: Tls | bool = False,
    retry_for: float = DEFAULT_RETRY_FOR,
) -> Client:
    """Returns an asyncio client. It takes what `nw.connect` does."""
    return Client(Asyncio(Settings(address, api_key, tls, retry_for)), timeout)


def local(path: str | os.PathLike[str] | None = None, timeout: float | None = None) -> Client:
    """Starts a private server as `nw.local` does, blocking until it is up."""
    return Client(private_driver(Asyncio, path), timeout)
