"""One process's copy of a store in memory, with the writers and threads that keep it current."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from nearwise_server.catalog.commit_queue import CommitQueue, Key, Version
from nearwise_server.catalog.loading import load
from nearwise_server.catalog.maintenance import Maintenance
from nearwise_server.catalog.replication.follower import Follower
from nearwise_server.catalog.replication.shared_writer import SharedWriter
from nearwise_server.catalog.state import Kind
from nearwise_server.catalog.writer import Writer
from nearwise_server.core.errors import UnknownRevision
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.store.shared import SharedStore
from nearwise_server.store.store import Store


class Replica:
    """Knows nothing of scopes or kinds of write: callers go through `Catalog`."""

    def __init__(self, store: Store, kinds: Mapping[str, Kind[Any]], cache_root: Path) -> None:
        """Loads all that the store holds. It owns the store from here on."""
        self.store, self._kinds = store, kinds
        try:
            self.commits = CommitQueue(store)
            self.maintenance = Maintenance(store, self.commits, cache_root)
            self._load()
        except BaseException:
            store.close()
            raise
        self.writer = Writer(store, self.commits, self.maintenance)
        self.writes: Writer | SharedWriter = self.writer
        self._follower: Follower | None = None
        if isinstance(store, SharedStore):
            self._follower = Follower(store, self.commits, self.writer, kinds)
            self.writes = SharedWriter(store, self.writer, self._follower)

    def start(self, on_divergence: Callable[[], None]) -> None:
        self.maintenance.start()
        if self._follower:
            self._follower.start(on_divergence)

    def close(self) -> None:
        if self._follower:
            self._follower.stop()
        self.maintenance.stop()
        self.store.close()

    @property
    def is_cut_off(self) -> bool:
        return bool(self._follower and self._follower.is_cut_off)

    def is_current(self, key: Key, min_revision: int) -> bool:
        """Says, without I/O, whether a name shows that revision and all workers' writes."""
        wanted = max(min_revision, self.store.acknowledged())
        if wanted <= self.commits.revision:
            return True
        return bool(self._follower and wanted <= self._follower.current_through(key))

    def refresh(self, key: Key, min_revision: int = 0) -> None:
        """Brings a name up to the store's revision, which must be at least the given one."""
        follower = self._follower
        revision = follower.refresh(key, min_revision) if follower else self.commits.revision
        _require_revision(min_revision, revision)

    def versions_since(self, min_revision: int) -> dict[Key, Version[Any]]:
        """Returns everything, each no older than that revision or any worker's writes."""
        if self._follower and max(min_revision, self.store.acknowledged()) > self.commits.revision:
            self._follower.catch_up()
        revision, versions = self.commits.snapshot()
        _require_revision(min_revision, revision)
        return versions

    def moment(self) -> dict[Key, Version[Any]]:
        """Returns everything as of one revision that has every write so far."""
        return self._follower.moment() if self._follower else self.commits.snapshot()[1]

    def reload(self, key: Key) -> None:
        if self._follower:
            self._follower.reload(key)
            return
        with self.writer.paused(key):
            if old := self.commits.versions.get(key):
                with closing(self.store.histories(old.uid)) as histories:
                    state = load(self._kinds, next(histories)).state
                self.commits.adopt(key, replace(old, state=state))

    def _load(self) -> None:
        self.store.find_garbage()
        with closing(self.store.histories()) as histories:
            for history in histories:
                check_cancelled()
                key = history.resource.kind, history.resource.name
                self.commits.adopt(key, load(self._kinds, history))
                self.maintenance.notice(key)


def _require_revision(wanted: int, revision: int) -> None:
    if wanted > revision:
        raise UnknownRevision(
            f"min_revision is {wanted}, but the store is at {revision}; has it been replaced?"
        )
