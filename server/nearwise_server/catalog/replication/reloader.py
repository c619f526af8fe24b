"""Replaces a replica whose database has lost commits, as after a restore or a failover.

The old replica is given up whole, and its store refuses every commit and checkpoint for good. So no
write or checkpoint that was under way, however slow, can carry its data into the new history.
"""

import logging
from collections.abc import Callable

from nearwise_server.catalog.replica import Replica
from nearwise_server.core.background import BackgroundLoop
from nearwise_server.store.records import Diverged
from nearwise_server.store.shared import SharedStore

_log = logging.getLogger(__name__)


class Reloader:
    def __init__(self, load: Callable[[], Replica], on_health: Callable[[bool], None]) -> None:
        self._load, self._on_health = load, on_health
        self._loop = BackgroundLoop("reload the store")
        self.replica: Replica | None = load()  # None while it is being replaced.
        self.replica.start(self._loop.wake)
        if isinstance(self.replica.store, SharedStore):
            self._loop.start(self._reload, first_pause=None)

    def require(self) -> Replica:
        if not (replica := self.replica):
            raise Diverged
        return replica

    def close(self) -> None:
        self._loop.stop()
        if self.replica:
            self.replica.close()

    def _reload(self) -> None:
        if self.replica:
            self._retire(self.replica)
        self.replica = self._load()
        self.replica.start(self._loop.wake)
        self._on_health(True)
        _log.info("reloaded", extra={"fields": {"revision": self.replica.commits.revision}})

    def _retire(self, old: Replica) -> None:
        """Frees the old data first, as there may be no room for both."""
        self.replica = None
        self._on_health(False)
        _log.error("%s", Diverged(), extra={"fields": {"revision": old.commits.revision}})
        old.close()
