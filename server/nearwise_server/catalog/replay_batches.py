"""Cuts a log into runs of chunks that can be replayed within the memory limit."""

from collections.abc import Iterable, Iterator

from nearwise_server.catalog.state import Chunk
from nearwise_server.core.evicting_cache import footprint
from nearwise_server.core.memory import budget

# Applying a run takes several times its size.
_RUNS_A_LIMIT = 32


def in_runs(log: Iterable[Chunk]) -> Iterator[list[Chunk]]:
    """A run may end within a write. Under an ample limit there is only one, which is quickest."""
    run: list[Chunk] = []
    size = 0
    for chunk in log:
        run.append(chunk)
        size += footprint(list(chunk.values()))
        if size > budget.data_limit // _RUNS_A_LIMIT:
            yield run
            run, size = [], 0
    yield run
