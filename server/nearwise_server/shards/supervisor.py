"""Runs the shards for a server: starts them, frees what is unused, and rebuilds what is lost."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.collections.collection import COLLECTION, Collection, restore
from nearwise_server.catalog.state import Kind
from nearwise_server.core.errors import Cancelled, CannotStart, Refusal
from nearwise_server.core.memory import return_freed_memory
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
        self._stopping = threading.Event()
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
        thread = threading.Thread(target=self._watch, args=[catalog], name="shards", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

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

    def _watch(self, catalog: Catalog) -> None:
        caller_is_waiting.set(lambda: not self._stopping.is_set())
        cluster = self._cluster
        while not self._stopping.wait(_PAUSE_SECONDS):
            try:
                cluster.tidy()
                return_freed_memory()  # Every write passes through the front whole.
                if cluster.in_doubt.is_set():
                    cluster.in_doubt.clear()
                    _rebuild_lost(catalog)
            except Cancelled:
                return
            except Exception as error:
                cluster.in_doubt.set()
                _log.warning("shards: %s", error, exc_info=not isinstance(error, Refusal))


def _rebuild_lost(catalog: Catalog) -> None:
    """Loads afresh on every shard, as the whole log must be read for even one of them."""
    lost = [key for key, version in catalog.snapshot()[1].items() if _is_lost(version.state)]
    for key in lost:
        catalog.reload(key)
        _log.info("rebuilt", extra={"fields": {"collection": key[1]}})


def _is_lost(state: object) -> bool:
    snapshot = state.snapshot if isinstance(state, Collection) else None
    return isinstance(snapshot, ShardedSnapshot) and snapshot.remote.are_lost
