"""Builds the graphs' distance indexes, one at a time, on a thread of its own.

Edits do not stop a build. The finished index catches up with them, and is handed to the latest
version while writes are held back. From then on each write repairs it.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.graphs.stored_graph import GRAPH
from nearwise_server.core.background import BackgroundLoop
from nearwise_server.core.errors import (
    Cancelled,
    Damaged,
    NotFound,
    Refusal,
    Unavailable,
)
from nearwise_server.core.machine import return_freed_memory
from nearwise_server.core.memory import budget
from nearwise_server.core.parallel import caller_is_waiting
from nearwise_server.graphs.graph import Graph
from nearwise_server.graphs.index.build import DistanceIndex, build_index
from nearwise_server.graphs.index.build_state import (
    MOST_LANDMARK_EDGES,
    OUT_OF_MEMORY,
    reason_for,
    repaired,
)
from nearwise_server.graphs.index.errors import Outdated, OverBudget
from nearwise_server.graphs.index.tree_index import TreeIndex
from nearwise_server.graphs.structure.network import Network

_LEAST_REST_SECONDS, _MOST_REST_SECONDS = 0.1, 30.0
# After so long without an edit, the pages that repairs had been reusing go back to the system.
_IDLE_SECONDS = 120.0
_CATCH_UP_ROUNDS = 4

_log = logging.getLogger(__name__)


@dataclass
class _Pace:
    """Keeps a graph's builds from taking all of a core.

    After a build comes a rest as long as it took, and each fruitless one doubles the rest. A
    pause in the edits that is as long as the build cuts the rest short.
    """

    build_seconds: float = 0.0
    rest_seconds: float = 0.0
    rest_end: float = 0.0

    def due(self, edited: float) -> float:
        return min(self.rest_end, edited + self.build_seconds)

    def record(self, seconds: float, was_fruitful: bool) -> None:
        self.build_seconds = min(max(seconds, _LEAST_REST_SECONDS), _MOST_REST_SECONDS)
        doubled = 0 if was_fruitful else min(2 * self.rest_seconds, _MOST_REST_SECONDS)
        self.rest_seconds = max(self.build_seconds, doubled)
        self.rest_end = time.monotonic() + self.rest_seconds


class Indexer:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lock = threading.Lock()
        self._edited: dict[str, float] = {}  # When each graph that wants a build last changed.
        self._idle_at: dict[str, float] = {}  # When each of the others will count as idle.
        self._paces: dict[str, _Pace] = {}
        self._loop = BackgroundLoop("index the graphs")
        self._loop.start(self._step, None)

    def notice(self, name: str, graph: Graph) -> None:
        """Tells of a version that was just written or read. Repeats cost next to nothing."""
        slot = graph.index
        if slot.is_noticed:
            return
        slot.is_noticed = True
        if slot.reason and not slot.is_over_budget:
            _log.info("the index of graph %r is given up, to be built again: %s", name, slot.reason)
        with self._lock:
            if slot.wants_build:
                self._edited[name] = time.monotonic()
                self._loop.wake()
            elif slot.current:
                if name not in self._idle_at:
                    self._loop.wake()
                self._idle_at[name] = time.monotonic() + _IDLE_SECONDS

    def forget(self, name: str) -> None:
        """Says that a graph is gone or is new, so that the old one's builds do not count."""
        with self._lock:
            self._paces.pop(name, None)

    def close(self) -> None:
        self._loop.stop()

    def _step(self) -> float | None:
        """Attends to the graph that is due first, or returns how long it is until then."""
        with self._lock:
            due = self._idle_at | {
                name: self._paces[name].due(edited) if name in self._paces else 0.0
                for name, edited in self._edited.items()
            }
            name = min(due, key=due.__getitem__, default=None)
            if name is None or due[name] > time.monotonic():
                return None if name is None else due[name] - time.monotonic()
            self._edited.pop(name, None)
            self._idle_at.pop(name, None)
        try:
            self._attend(name)
        except (NotFound, Damaged):
            self.forget(name)
        except (Cancelled, Unavailable):  # The next attempt finds out what became of the graph.
            with self._lock:
                self._edited.setdefault(name, time.monotonic())
            return _LEAST_REST_SECONDS
        return 0

    def _attend(self, name: str) -> None:
        uid, latest = self._follow(name)
        if not latest().index.wants_build:
            if index := latest().index.current:
                index.release_old_versions()
            return
        builds, started, was_fruitful = latest().index.builds, time.monotonic(), False
        builds.is_running = True
        try:
            index = self._build(uid, latest)
            builds.last_seconds = time.monotonic() - started
            self._hand_over(name, index, latest)
            was_fruitful = True
        except Cancelled:
            raise
        except (Outdated, Unavailable) as error:
            _log.info("a build of the index of graph %r is given up: %s", name, error)
        except (OverBudget, *OUT_OF_MEMORY) as error:
            self._give_up(name, latest(), reason_for(error))
        except Exception:
            _log.exception("the index of graph %r could not be built", name)
            self._give_up(name, latest(), "the build failed; the server's log says why")
        finally:
            builds.is_running = False
        return_freed_memory()
        with self._lock:
            if latest().index.wants_build:
                self._edited.setdefault(name, time.monotonic())
            self._paces.setdefault(name, _Pace()).record(time.monotonic() - started, was_fruitful)

    def _follow(self, name: str) -> tuple[str, Callable[[], Graph]]:
        """Returns a graph's uid, and a way to read it that cancels once its codes mean others."""
        first = self._catalog.read(GRAPH, name)
        uid, builds = first.uid, first.state.graph.index.builds

        def same_graph() -> Graph | None:
            try:
                graph = self._catalog.read(GRAPH, name).state.graph
            except Refusal:
                return None
            return graph if graph.index.builds is builds and not self._loop.is_stopping else None

        def latest() -> Graph:
            if graph := same_graph():
                return graph
            raise Cancelled("the graph was dropped, replaced or renumbered")

        caller_is_waiting.set(lambda: same_graph() is not None)
        return uid, latest

    def _build(self, uid: str, latest: Callable[[], Graph]) -> DistanceIndex:
        slot = latest().index
        earlier = slot.current.dissection if isinstance(slot.current, TreeIndex) else None
        # An index counts as data, and must not take so much of data's share that writes stop.
        allowed = min(slot.budget, budget.data_limit // 2)
        del slot  # Or the old index's pages could not be reused until the build ends.
        folder = self._catalog.cache_folder(uid)
        index = build_index(lambda: latest().network, allowed, folder, earlier)
        if not budget.make_room(index.memory_bytes):  # As much again, for repairs and for calls.
            raise MemoryError
        return index

    def _hand_over(self, name: str, index: DistanceIndex, latest: Callable[[], Graph]) -> None:
        """Most of the catching up is done first, so that writes are held back only briefly."""
        with suppress(Outdated):
            for _ in range(_CATCH_UP_ROUNDS):
                if (network := latest().network) is index.network:
                    break
                edit = network.changes_since(index.network)
                index = index.updated(network, edit)
                if isinstance(index, TreeIndex) or len(edit.sources) < MOST_LANDMARK_EDGES // 2:
                    break
        with self._catalog.paused(GRAPH, name):
            graph = latest()
            graph.index.current, graph.index.reason = _caught_up(index, graph.network), ""

    def _give_up(self, name: str, graph: Graph, reason: str) -> None:
        """An index that is only worn stays in use."""
        _log.warning("the index of graph %r is not built: %s", name, reason)
        graph.index.reason, graph.index.is_over_budget = reason, True


def _caught_up(index: DistanceIndex, network: Network) -> DistanceIndex:
    if network is index.network:
        return index
    try:
        return repaired(index, network, network.changes_since(index.network))
    except Outdated:
        if isinstance(index, TreeIndex):  # Or a stream of new edges would outrun every build.
            return index.stretched(network)
        raise
