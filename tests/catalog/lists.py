"""The simplest kind of resource that a catalog can keep, a list of numbers, for its tests."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.state import Edit, Kind
from nearwise_server.core.errors import InvalidInput
from tests.support.postgres import ON_POSTGRES, execute, store_for


@dataclass(frozen=True)
class Numbers:
    values: tuple = ()

    @property
    def stored_bytes(self):
        return 8 * len(self.values)

    memory_bytes = stored_bytes

    def checkpoint(self):
        yield {"values": np.array(self.values, np.int64)}

    def advanced(self, chunks):
        return Numbers(self.values + tuple(v for c in chunks for v in c["values"].tolist()))


LIST = Kind("list", lambda _, chunks: Numbers().advanced(chunks))


def append(*values, padding=0):
    chunks = [{"values": np.array([value]), "padding": bytes(padding)} for value in values]
    return lambda state: Edit(Numbers(state.values + values), chunks, len(values))


def append_each(state, numbers):
    """For `write_each`. It refuses a negative number, and counts a write as its number."""
    if min(numbers) < 0:
        raise InvalidInput(f"{min(numbers)} is negative")
    return append(*numbers)(state), numbers


def opened(folder):
    return closing(Catalog(store_for(folder), [LIST]))


def values(catalog, name="a"):
    return catalog.read(LIST, name).state.values


def sql(folder, statement):
    if ON_POSTGRES:
        return execute(store_for(folder), statement)
    with closing(sqlite3.connect(folder / "nearwise.db")) as connection, connection:
        return connection.execute(statement).fetchall()


def disk_bytes(folder):
    if ON_POSTGRES:  # Giving the room back is up to its autovacuum.
        return sql(folder, "SELECT sum(length(data)) FROM nearwise_chunks")[0][0]
    return sum(path.stat().st_size for path in folder.glob("nearwise.db*"))
