"""Runs the shards for a server: starts them, frees what is unused, and rebuilds what is lost."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.collections.collection import COLLECTION, Collection, restore
from nearwise_server.catalog.state import Kind
from nearwise_server.core.background import BackgroundLoop
from nearwise_server.core.errors import CannotStart, Refusal
from nearwise_server.core.machine import return_freed_memory
from nearwise_server.core.parallel import caller_is_waiting
from nearwise_server.search.warm_up import warm_up
from nearwise_server.shards import merging
from nearwise_server.shards.cluster import Cluster
from nearwise_server.shards.snapshot import ShardedSnapshot, replay

_START_SECONDS = 120
_PAUSE_SECONDS = 0.5

_log = logging.getLogger(__name__)


class ShardSupervisor:
    def __init__(self, shards: int, memory_limit: int | None) -> None:
        self._cluster = Cluster(shards, memory_limit)
        copy_context().run(self._await_shards)

    def kinds(self, kinds: Iterable[Kind[Any]]) -> list[Kind[Any]]:
        """Returns the kinds, with collections that keep their rows on the shards."""
        ours = Kind(COLLECTION.noun, partial(restore, replay=partial(replay, self._cluster)))
        return [ours if kind is COLLECTION else kind for kind in kinds]

    @contextmanager
    def watching(self, catalog: Catalog, warm: bool) -> Iterator[None]:
        if warm:
            merging.warm_up()
            self._cluster.ask_all(warm_up)
        loop = BackgroundLoop("keep the shards whole")
        loop.start(partial(self._watch, catalog), _PAUSE_SECONDS)
        try:
            yield
        finally:
            loop.stop()

    def _await_shards(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        caller_is_waiting.set(lambda: time.monotonic() < deadline)
        try:
            self._cluster.tidy()
        except Refusal as error:
            raise CannotStart(
                "the shards did not start. Ray must have a free CPU for each, and every node needs "
                f"this version of nearwise: {error.__cause__ or 'none had room in time'}"
            ) from error

    def _watch(self, catalog: Catalog) -> float:
        cluster = self._cluster
        try:
            cluster.tidy()
            return_freed_memory()  # Every write passes through the front whole.
            if cluster.in_doubt.is_set():
                cluster.in_doubt.clear()
                _rebuild_lost(catalog)
        except Exception:
            cluster.in_doubt.set()
            raise
        return _PAUSE_SECONDS


def _rebuild_lost(catalog: Catalog) -> None:
    """Loads afresh on every shard, as the whole log must be read for even one of them."""
    lost = [key for key, version in catalog.snapshot()[1].items() if _is_lost(version.state)]
    for key in lost:
        catalog.reload(key)
        _log.info("rebuilt", extra={"fields": {"collection": key[1]}})


def _is_lost(state: object) -> bool:
    snapshot = state.snapshot if isinstance(state, Collection) else None
    return isinstance(snapshot, ShardedSnapshot) and snapshot.remote.are_lost
