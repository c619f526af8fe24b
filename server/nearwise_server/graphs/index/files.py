"""What a restart would be slow to build again, kept on disk. Any of these files may be deleted.

A tree index keeps only its dissection, which suits any later weights. Landmark labels are kept
whole, under a digest of the arcs that they were built for, which tells revisions apart even after
a store is restored from a backup. Each file is a NumPy zip, whose checksums guard the contents.
Kernels check no bounds, so every number that leads to another is also checked here.
"""

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nearwise_server.core import memory
from nearwise_server.core.arrays import Array
from nearwise_server.core.errors import Refusal
from nearwise_server.graphs.index.dissection import Dissection, is_permutation
from nearwise_server.graphs.index.landmark_index import LandmarkIndex
from nearwise_server.graphs.index.landmark_lists import lists_of_sizes
from nearwise_server.graphs.index.landmark_searches import Ranking
from nearwise_server.graphs.structure.network import Network

_Read = TypeVar("_Read")

_DISSECTION = "labels-2-dissection.npz"
# Smaller indexes are built about as fast as they are read.
_LEAST_NODES = 1000

_log = logging.getLogger(__name__)


def load_dissection(folder: Path, network: Network, budget: int) -> Dissection | None:
    def read(stored: Any) -> Dissection:
        order, lows, highs = (_column(stored, name, np.uint32) for name in Dissection._fields)
        if not is_permutation(order) or len(lows) != len(highs):
            raise ValueError("its order is impossible")
        if (lows >= highs).any() or (highs >= len(order)).any():
            raise ValueError("its edges are impossible")
        return Dissection(order, lows, highs)

    found = _load(folder / _DISSECTION, budget, read)
    return found if found and len(found.order) <= network.node_count else None


def save_dissection(folder: Path, dissection: Dissection) -> None:
    _save(folder / _DISSECTION, len(dissection.order), dissection._asdict())


def load_landmarks(folder: Path, network: Network, budget: int) -> LandmarkIndex | None:
    def read(stored: Any) -> LandmarkIndex:
        count = network.node_count
        ranked, sizes = _column(stored, "ranked", np.uint32), _column(stored, "sizes", np.int32)
        hubs = _column(stored, "hubs", np.uint32)
        distances = _column(stored, "distances", np.float32, np.float64)
        if len(ranked) != count or not is_permutation(ranked):
            raise ValueError("its ranks are impossible")
        if len(sizes) != count * len(network.sides) or sizes.min() < 0:
            raise ValueError("its sizes are impossible")
        if not sizes.sum(dtype=np.int64) == len(hubs) == len(distances) < 2**31:
            raise ValueError("its sizes do not add up")
        if hubs.max() >= count or not distances.min() >= 0:
            raise ValueError("its entries are impossible")
        lists = lists_of_sizes(count if network.directed else 0, sizes, distances.dtype, 0)
        lists = lists._replace(hubs=hubs, distances=distances)
        return LandmarkIndex(network, budget, Ranking.of(ranked), lists, len(hubs))

    if not any(folder.glob("labels-2-landmarks-*")):
        return None
    return _load(_landmarks_path(folder, network), budget, read)


def save_landmarks(folder: Path, index: LandmarkIndex) -> None:
    """The index must be as it was built, with its lists back to back."""
    lists, count = index.lists, index.built_entry_count
    entries = {"hubs": lists.hubs[:count], "distances": lists.distances[:count]}
    arrays = {"ranked": index.ranking.nodes, "sizes": lists.sizes, **entries}
    _save(_landmarks_path(folder, index.network), index.network.node_count, arrays)


def _landmarks_path(folder: Path, network: Network) -> Path:
    digest = hashlib.sha256(f"{network.directed} {network.node_count}".encode())
    for column in network.forward.listed():
        digest.update(column.data)
    return folder / f"labels-2-landmarks-{digest.hexdigest()[:32]}.npz"


def _column(stored: Any, name: str, *types: Any) -> Array:
    column: Array = stored[name]
    if column.ndim != 1 or column.dtype not in types:
        raise ValueError(f"its {name} have the wrong type")
    return column


def _load(path: Path, budget: int, read: Callable[[Any], _Read]) -> _Read | None:
    try:
        with np.load(path) as stored:
            size = sum(member.file_size for member in stored.zip.infolist())
            if size > budget:
                return None
            memory.budget.require(size)
            if member := stored.zip.testzip():
                raise ValueError(f"the checksum of {member} is wrong")
            return read(stored)
    except FileNotFoundError:
        return None
    except Refusal:
        raise
    except Exception as error:  # Damage shows as any of a dozen errors of zipfile and numpy.
        _log.warning("%s is damaged, so its index will be built again: %s", path, error)
        return None


def _save(path: Path, node_count: int, arrays: dict[str, Any]) -> None:
    """Puts a file in place of any earlier ones. Other workers may be doing the same."""
    try:
        for earlier in path.parent.glob("labels-*"):
            earlier.unlink(missing_ok=True)
        if node_count >= _LEAST_NODES:
            partial = path.with_name(f"labels-partial-{os.getpid()}.npz")
            np.savez(partial, **arrays)
            partial.replace(path)
    except FileNotFoundError:
        pass  # The graph was dropped, or another worker has cleared the folder for its own file.
    except OSError as error:
        _log.warning("an index could not be cached: %s", error)
