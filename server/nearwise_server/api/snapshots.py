"""Snapshots that let several calls read one revision."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nearwise_server.catalog.catalog import Catalog, Version
from nearwise_server.catalog.state import Kind, S
from nearwise_server.core.errors import Overloaded, Unavailable

_MOST_HELD = 64


class _PinnedCatalog(Catalog):
    """Gives the same version of a name every time."""

    def __init__(self, catalog: Catalog) -> None:
        vars(self).update(vars(catalog))
        self._pinned: dict[tuple[str, str], Version[Any]] = {}

    def read(self, kind: Kind[S], name: str, min_revision: int = 0) -> Version[S]:
        if pinned := self._pinned.get((kind.noun, name)):
            return pinned
        return self._pinned.setdefault((kind.noun, name), super().read(kind, name, min_revision))


class Snapshots:
    """Those of one API key."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._held: dict[str, Catalog] = {}

    @contextmanager
    def hold(self) -> Iterator[str]:
        if len(self._held) >= _MOST_HELD:
            raise Overloaded(f"this API key already holds {_MOST_HELD} snapshots")
        name = secrets.token_hex(16)
        self._held[name] = _PinnedCatalog(self._catalog)
        try:
            yield name
        finally:
            del self._held[name]

    def catalog(self, name: str) -> Catalog:
        if name not in self._held:
            raise Unavailable("the snapshot is no longer held; start the read again")
        return self._held[name]
