"""Picks the kind of store for a location."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from nearwise_server.core.errors import Unavailable
from nearwise_server.store.lineage import ReplicatedStore
from nearwise_server.store.location import Location
from nearwise_server.store.sqlite import Sqlite
from nearwise_server.store.sqlite_workers import WorkerSqlite, WorkerStore
from nearwise_server.store.store import Store


def open_store(location: Location, is_worker: bool) -> Store:
    """A worker may open a folder only while its supervisor has it `held_for_workers`."""
    if not isinstance(location, Path):
        return ReplicatedStore(location)
    return WorkerStore(location) if is_worker else Store(Sqlite(location))


@contextmanager
def held_for_workers(location: Location) -> Iterator[None]:
    """Does for a folder what only a lone process may, and then keeps other servers out of it."""
    if not isinstance(location, Path):
        yield
        return
    with closing(Store(Sqlite(location))) as store, suppress(Unavailable):
        store.find_garbage()
        while store.sweep():
            pass
    with closing(WorkerSqlite(location)):
        yield
