"""Builds the graphs' distance indexes, one at a time, on a thread of its own."""

import logging
import threading
import time

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.graphs.stored_graph import GRAPH
from nearwise_server.core.errors import Cancelled, LimitExceeded, Refusal
from nearwise_server.core.parallel import caller_is_waiting
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.index import label_cache
from nearwise_server.graphs.index.labeling import build_labels
from nearwise_server.graphs.index.lists import OverBudget
from nearwise_server.graphs.index.slot import IndexState

# A graph must be left alone for twice as long as its last build ran, within these bounds. So a
# stream of edits soon stops causing builds that it would only cut short.
_QUIET_FACTOR = 2
_LEAST_QUIET_SECONDS, _MOST_QUIET_SECONDS = 0.1, 30.0

_log = logging.getLogger(__name__)


class Indexer:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._changed = threading.Condition()
        self._noticed: dict[str, float] = {}  # When each graph that needs an index last changed.
        self._quiet: dict[str, float] = {}  # How long it must then be left alone, if at all.
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="indexer", daemon=True)
        self._thread.start()

    def notice(self, name: str, graph: Graph) -> None:
        """Asks for an index of a version that was just written or read, if that is still to do."""
        if not graph.index.requested and graph.index.state is IndexState.PENDING:
            with self._changed:
                graph.index.requested, self._noticed[name] = True, time.monotonic()
                self._changed.notify()

    def forget(self, name: str) -> None:
        """Says that a graph is gone or is new, so that the old one's builds do not count."""
        with self._changed:
            self._quiet.pop(name, None)

    def close(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while (name := self._next()) is not None:
            self._attend(name)

    def _next(self) -> str | None:
        """Waits until some graph has been quiet for long enough, or until it is time to stop."""
        with self._changed:
            while not self._stopping:
                name = min(self._noticed, key=self._due, default=None)
                wait = None if name is None else self._due(name) - time.monotonic()
                if name is not None and wait is not None and wait <= 0:
                    del self._noticed[name]
                    return name
                self._changed.wait(wait)
        return None

    def _due(self, name: str) -> float:
        return self._noticed[name] + self._quiet.get(name, 0.0)

    def _current(self, name: str) -> tuple[Graph, str] | tuple[None, None]:
        try:
            version = self._catalog.read(GRAPH, name)
        except Refusal:
            return None, None
        return version.state.graph, version.uid

    def _attend(self, name: str) -> None:
        graph, uid = self._current(name)
        if graph is None or uid is None or graph.index.state is not IndexState.PENDING:
            return
        caller_is_waiting.set(lambda: not self._stopping and self._current(name)[0] is graph)
        graph.index.state, started = IndexState.BUILDING, time.monotonic()
        try:
            self._index(graph, uid)
        except Cancelled:
            pass
        except (OverBudget, MemoryError, LimitExceeded):
            graph.index.state = IndexState.OVER_BUDGET
        except Exception:
            _log.exception("the index of graph %r could not be built", name)
            graph.index.state = IndexState.OVER_BUDGET
        quiet = _QUIET_FACTOR * (time.monotonic() - started)
        with self._changed:
            if self._current(name)[1] == uid:
                self._quiet[name] = min(max(quiet, _LEAST_QUIET_SECONDS), _MOST_QUIET_SECONDS)

    def _index(self, graph: Graph, uid: str) -> None:
        # Half the room under the server's limit is left for calls.
        budget = min(graph.index.budget, self._catalog.memory.require() // 2)
        path = self._catalog.cache_folder(uid) / label_cache.file_name(graph.network)
        if cached := label_cache.load(path, budget):
            graph.index.fill(*cached)
            return
        started = time.monotonic()
        labels = build_labels(graph.network, budget)
        graph.index.fill(labels, time.monotonic() - started)
        label_cache.save(path, labels, graph.index.build_seconds)
